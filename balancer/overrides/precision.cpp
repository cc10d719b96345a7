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
                                 "bits, and only stores the result in 32",
                      .remedy = "compile for a Wormhole board, such as n150"});
}

}  // namespace

Dataflow with_pinned_precision(Dataflow dataflow, const Overrides& overrides,
                               bool wide_accumulation, Problems& warnings) {
  std::vector<NodeId> wide;
  std::vector<std::pair<NodeId, DataFormat>> weights;
  for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
    Node& node = dataflow.nodes[id];
    Compute* op = node.compute();
    if (op == nullptr) continue;
    const PrecisionPins pins = precision_pins(overrides, node);
    node.format = pins.format.value_or(node.format);
    op->fidelity = pins.fidelity.value_or(op->fidelity);
    if (pins.format == kWide && !is_integer(op->acc_format)) wide.push_back(id);
    if (pins.weight_format && op->kind.is<chip::Matmul>() &&
        dataflow.nodes[op->operands[1].from].is_constant()) {
      weights.emplace_back(op->operands[1].from, *pins.weight_format);
    }
  }
  hold_float32(dataflow, wide, wide_accumulation, warnings);
  for (const auto& [id, format] : weights) dataflow.nodes[id].format = format;
  return dataflow;
}

}  // namespace tw
