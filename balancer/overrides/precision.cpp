#include <fmt/core.h>

#include <algorithm>

#include "balancer/overrides.h"

namespace tw {
namespace {

constexpr DataFormat kWide = DataFormat::Float32;

/// Widens the inputs and constants that `op` reads. Returns one that must stay as it is, if any.
const Node* widen_host_operands(Dataflow& dataflow, const std::vector<Readers>& readers,
                                const Compute& op) {
  const Node* kept = nullptr;
  for (const Edge& edge : op.operands) {
    Node& source = dataflow.nodes[edge.from];
    if (source.host() == nullptr || exponent_bits(source.format) == 0) continue;
    const auto objects = [&](Readers::Operand read) {
      const Node& reader = dataflow.nodes[read.consumer];
      return reader.compute()->kind.traits().one_format && reader.format != kWide;
    };
    if (std::ranges::any_of(readers[edge.from].operands, objects)) {
      kept = &source;
    } else {
      source.format = kWide;
    }
  }
  return kept;
}

void hold_float32(Dataflow& dataflow, const std::vector<NodeId>& pinned, bool wide_accumulation,
                  Problems& warnings) {
  if (pinned.empty()) return;
  const std::vector<Readers> readers = readers_of(dataflow);
  for (const NodeId id : pinned) {
    Node& node = dataflow.nodes[id];
    Compute& op = *node.compute();
    if (const Node* kept = widen_host_operands(dataflow, readers, op)) {
      warnings.push_back(
          {.rule = "narrow-operand",
           .subject = node.name,
           .message = fmt::format("it is pinned to Float32, but reads {} in {}, as an op that "
                                  "cannot convert it does too",
                                  kept->name, name_of(kept->format)),
           .remedy = fmt::format("pin every op that reads {} to Float32", kept->name)});
    }
    // The weights of a picker are 0 and 1, which any format holds.
    auto* sparse = op.kind.as<chip::SparseMatmul>();
    if (sparse != nullptr && sparse->matrix && !is_block_float(sparse->format))
      sparse->format = kWide;
    if (wide_accumulation) op.acc_format = kWide;
    if (wide_accumulation || op.kind.traits().one_format) op.intermed_format = kWide;
  }
  if (wide_accumulation) return;
  warnings.push_back({.rule = "narrow-accumulator",
                      .subject = dataflow.nodes[pinned.front()].name,
                      .message = "it is pinned to Float32, but this chip computes every op in 16 "
                                 "bits, and only stores the result in 32. If it reads only "
                                 "Float32, its range is that of Float16",
                      .remedy = "compile for a Wormhole board, such as n150"});
}

/// The constant that a dense or depthwise matmul multiplies by.
std::optional<NodeId> weights_of(const Dataflow& dataflow, const Compute& op) {
  if (!op.kind.is<chip::Matmul>() && !op.kind.is<chip::Depthwise>()) return std::nullopt;
  const NodeId factor = op.operands[1].from;
  return dataflow.nodes[factor].is_constant() ? std::optional(factor) : std::nullopt;
}

bool is_real_input(const Node& node) {
  return node.host() != nullptr && !node.is_constant() && exponent_bits(node.format) > 0;
}

bool computes_any(const Compute& op, std::initializer_list<OpKind> functions) {
  return std::ranges::any_of(functions, [&](OpKind function) {
    return op.kind == function ||
           (op.kind.product() != nullptr && op.kind.product()->sfpu_op == function) ||
           std::ranges::any_of(op.steps, [=](const Step& step) { return step.kind == function; });
  });
}

bool uses_table(const Compute& op) {
  return computes_any(op, {OpKind::gelu, OpKind::tanh, OpKind::sigmoid, OpKind::gelu_derivative});
}

void set_approximate_mode(Compute& op, bool approximate) {
  // For GELU the mode says which function is meant, and a fused op has one mode for all its steps.
  if (computes_any(op, {OpKind::gelu, OpKind::gelu_derivative})) return;
  if (approximate && !computes_any(op, {OpKind::exp})) return;
  op.attributes.approximate_mode = approximate && op.steps.empty();
  for (Step& step : op.steps) step.attributes.approximate_mode = approximate && is_sfpu(step.kind);
}

}  // namespace

void PrecisionPins::refine(const PrecisionPins& later) {
  const auto take = [&](auto setting) {
    if (later.*setting) this->*setting = later.*setting;
  };
  take(&PrecisionPins::format);
  take(&PrecisionPins::weight_format);
  take(&PrecisionPins::fidelity);
  take(&PrecisionPins::input_format);
  take(&PrecisionPins::accumulator);
  take(&PrecisionPins::approximate);
}

PrecisionPins precision_of(const Dataflow& dataflow, NodeId id) {
  const Compute& op = *dataflow.nodes[id].compute();
  PrecisionPins all{
      .format = dataflow.nodes[id].format, .fidelity = op.fidelity, .accumulator = op.acc_format};
  if (const auto weights = weights_of(dataflow, op))
    all.weight_format = dataflow.nodes[*weights].format;
  for (const Edge& edge : op.operands) {
    if (is_real_input(dataflow.nodes[edge.from]))
      all.input_format = dataflow.nodes[edge.from].format;
  }
  if (op.kind == OpKind::exp) all.approximate = op.attributes.approximate_mode;
  if (uses_table(op)) all.approximate = true;
  return all;
}

void pin_precision(Dataflow& dataflow, NodeId id, const PrecisionPins& pins) {
  Node& node = dataflow.nodes[id];
  Compute& op = *node.compute();
  node.format = pins.format.value_or(node.format);
  op.fidelity = pins.fidelity.value_or(op.fidelity);
  if (pins.accumulator && !is_integer(op.acc_format)) {
    op.acc_format = *pins.accumulator;
    if (op.intermed_format == kWide && !op.kind.traits().one_format)
      op.intermed_format = op.acc_format;
  }
  if (pins.format && op.kind.traits().one_format) op.intermed_format = node.format;
  if (pins.approximate) set_approximate_mode(op, *pins.approximate);
  if (const auto weights = weights_of(dataflow, op); weights && pins.weight_format)
    dataflow.nodes[*weights].format = *pins.weight_format;
  for (const Edge& edge : op.operands) {
    Node& source = dataflow.nodes[edge.from];
    if (is_real_input(source)) source.format = pins.input_format.value_or(source.format);
  }
}

Dataflow with_pinned_precision(Dataflow dataflow, const Overrides& overrides,
                               bool wide_accumulation, Problems& warnings) {
  std::vector<NodeId> wide;
  std::vector<std::pair<NodeId, PrecisionPins>> pinned;
  for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
    Node& node = dataflow.nodes[id];
    if (node.compute() == nullptr) continue;
    const PrecisionPins& pins = pinned.emplace_back(id, precision_pins(overrides, node)).second;
    node.format = pins.format.value_or(node.format);
    if (pins.format == kWide && !is_integer(node.compute()->acc_format)) wide.push_back(id);
  }
  // What is pinned by name comes last, and wins over what Float32 brings with it.
  hold_float32(dataflow, wide, wide_accumulation, warnings);
  for (const auto& [id, pins] : pinned) pin_precision(dataflow, id, pins);
  return dataflow;
}

void warn_of_idle_pins(const Dataflow& dataflow, const Overrides& overrides,
                       const Numerics& numerics, Problems& warnings) {
  const auto warn = [&](std::string subject, std::string message) {
    warnings.push_back({.rule = "override-no-effect",
                        .subject = std::move(subject),
                        .message = std::move(message),
                        .remedy = "compile the model with this file",
                        .file = overrides.file});
  };
  if (overrides.defaults != PrecisionPins{})
    warn("defaults", "rebalancing keeps the netlist's own");
  for (const Node& node : dataflow.nodes) {
    if (numerics.has_tables() && node.compute() != nullptr && uses_table(*node.compute()) &&
        precision_pins(overrides, node).approximate == false)
      warn(node.name, "it is pinned to `approximate: false`, but rebalancing keeps its table");
  }
}

}  // namespace tw
