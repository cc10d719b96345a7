#include "compiler/host/split.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/graph/bounds.h"
#include "compiler/graph/patterns.h"
#include "compiler/graph/state.h"
#include "compiler/passes/prune.h"

namespace tw {
namespace {

/// What a value is computed from. A value takes the latest of its operands' origins.
enum class Origin : std::uint8_t {
  constants,
  samples,  ///< 8- and 16-bit inputs, such as pixels and audio, which may be rounded like floats.
  indices,  ///< Wider integer inputs, and truth values.
  activations,
};

Origin origin_of(const std::string& dtype) {
  if (!bounds_of(dtype).whole) return Origin::activations;
  return dtype.ends_with('8') || dtype.ends_with("16") ? Origin::samples : Origin::indices;
}

/// Decides which nodes the host computes.
class Division {
 public:
  explicit Division(const Graph& graph)
      : graph_(graph), bounds_(bounds_of(graph)), on_host_(graph.nodes.size()) {
    for (ValueId id = 0; id < graph.size(); ++id) {
      const GraphNode& node = graph[id];
      origins_.push_back(origin(node));
      on_host_[id] = is_from_integers(id) && chip_would_spoil(id);
      // The host is the one to feed an `embedding` its indices.
      if (is_any<ops::Embedding>(node) && is_from_integers(node.operands[1]))
        on_host_[node.operands[1]] = true;
    }
    for (const GraphOutput& output : graph.outputs)
      on_host_[output.value] = on_host_[output.value] || is_large_integer(output);
    for (ValueId id = graph.size(); id-- > 0;) {
      for (const ValueId operand : graph[id].operands)
        on_host_[operand] = on_host_[operand] || on_host_[id];
    }
  }

  /// True when the chip, if it reads the value, gets it from the host's ops.
  [[nodiscard]] bool is_computed(ValueId id) const {
    return on_host_[id] && origins_[id] != Origin::constants && !is_on_host(graph_, id);
  }
  [[nodiscard]] bool is_computed(const GraphOutput& output) const {
    return is_computed(output.value) || is_large_integer(output);
  }

  /// The narrowest dtype that holds the value, which tells lowering its range.
  [[nodiscard]] std::string dtype_of(ValueId id) const {
    if (!bounds_[id].whole) return "float32";
    for (const char* dtype : {"bool", "uint8", "int8"}) {
      const Bounds room = bounds_of(dtype);
      if (bounds_[id].least >= room.least && bounds_[id].most <= room.most) return dtype;
    }
    return "int64";
  }

 private:
  [[nodiscard]] Origin origin(const GraphNode& node) const {
    if (const auto* input = node.as<ops::Input>()) return origin_of(input->dtype);
    const bool is_outer_product =
        is_any<ops::MatMul>(node) && graph_[node.operands[0]].shape.back() == 1;
    const bool looks_up_integers = is_any<ops::Embedding>(node) && bounds_[node.operands[0]].whole;
    if (!is_pointwise(node) && !is_layout(node) && !is_outer_product && !looks_up_integers &&
        !is_any<ops::Constant, ops::Integers, ops::Reduce, ops::Resample>(node)) {
      return Origin::activations;
    }
    Origin latest = Origin::constants;
    for (const ValueId operand : node.operands) latest = std::max(latest, origins_[operand]);
    return latest;
  }

  [[nodiscard]] bool is_from_integers(ValueId id) const {
    return origins_[id] == Origin::samples || origins_[id] == Origin::indices;
  }

  [[nodiscard]] bool chip_would_spoil(ValueId id) const {
    const GraphNode& node = graph_[id];
    // A rounded angle is off by whole turns, and the chip cannot round a quotient.
    if (is(node, ops::Unary{ops::UnaryFunction::sin}) ||
        is(node, ops::Unary{ops::UnaryFunction::cos}) ||
        is(node, ops::Binary{ops::BinaryFunction::quotient})) {
      return true;
    }
    if (node.operands.empty() || is_layout(node) || !bounds_[id].whole) return false;
    const auto is_small = [this](ValueId value) { return bounds_[value].is_small_integer(); };
    if (is_any<ops::Embedding>(node)) return !is_small(id);
    if (is_small(id)) {
      return !std::ranges::all_of(node.operands, is_small) &&
             !compares_input_safely(graph_, node, bounds_);
    }
    return origins_[id] == Origin::indices && may_cancel(node);
  }

  /// True when the result may be far smaller than its operands, and so than their rounding. Any
  /// other large integer can be rounded like a float, unless a reader needs it exact.
  [[nodiscard]] bool may_cancel(const GraphNode& node) const {
    using enum ops::BinaryFunction;
    if (!is(node, ops::Binary{add}) && !is(node, ops::Binary{subtract}))
      return is_any<ops::Resample, ops::Reduce>(node);
    return std::ranges::none_of(node.operands,
                                [this](ValueId id) { return bounds_[id].magnitude() <= 1; });
  }

  [[nodiscard]] bool is_large_integer(const GraphOutput& output) const {
    const Bounds& bounds = bounds_[output.value];
    const Origin origin = origins_[output.value];
    return origin != Origin::activations && bounds.whole && !bounds.is_small_integer() &&
           (origin == Origin::indices || bounds_of(output.dtype).whole);
  }

  const Graph& graph_;
  std::vector<Bounds> bounds_;
  std::vector<Origin> origins_;
  std::vector<bool> on_host_;
};

bool has_output(const Graph& graph, const std::string& name) {
  return std::ranges::count(graph.outputs, name, &GraphOutput::name) > 0;
}

/// The computed values that the chip's nodes read.
std::set<ValueId> fed_values(const Graph& chip, const Division& division) {
  std::vector<bool> needed(chip.nodes.size());
  for (const GraphOutput& output : chip.outputs) needed[output.value] = true;
  std::set<ValueId> fed;
  for (ValueId id = chip.size(); id-- > 0;) {
    if (!needed[id]) continue;
    if (division.is_computed(id)) {
      fed.insert(id);
    } else {
      for (const ValueId operand : chip[id].operands) needed[operand] = true;
    }
  }
  return fed;
}

}  // namespace

HostSplit split_off_host_ops(const Graph& graph) {
  const Division division(graph);
  HostSplit split{.chip = {.nodes = graph.nodes}};
  Graph host{.nodes = graph.nodes};
  std::set<std::string> taken;
  for (const GraphNode& node : graph.nodes) taken.insert(node.name);
  for (const GraphOutput& output : graph.outputs) {
    taken.insert(output.name);
    const bool stays = stays_on_chip(graph, output);
    (!stays && division.is_computed(output) ? host : split.chip).outputs.push_back(output);
    if (!stays) split.output_names.push_back(output.name);
  }
  const auto new_name = [&](std::string name) {
    while (!taken.insert(name).second) name += ".host";
    return name;
  };

  for (const ValueId id : fed_values(split.chip, division)) {
    GraphNode& node = split.chip.nodes[id];
    node.name = new_name(node.name);
    node.op = ops::Input{node.shape, division.dtype_of(id)};
    node.operands.clear();
    host.outputs.push_back({node.name, id, division.dtype_of(id)});
  }
  split.chip_is_idle = split.chip.outputs.empty();
  if (split.chip_is_idle) {
    const std::string name = new_name("idle");
    split.chip.outputs.push_back({name, split.chip.add_constant(name, {1}, {0})});
  }
  split.chip = pruned(std::move(split.chip));
  if (!host.outputs.empty())
    split.host = std::make_shared<const Graph>(pruned(std::move(host), IdleInputs::go));
  return split;
}

HostInterface with_computed_arrays(HostInterface chip, const HostSplit& split) {
  if (!split.host) return chip;
  const Graph& host = *split.host;
  for (HostBinding& binding : chip.inputs) {
    binding.computed =
        has_output(host, binding.name) && std::ranges::count(split.output_names, binding.name) == 0;
  }
  std::vector<HostBinding> outputs;
  for (const std::string& name : split.output_names) {
    if (has_output(host, name)) {
      const GraphOutput& output = *std::ranges::find(host.outputs, name, &GraphOutput::name);
      outputs.push_back({.name = name,
                         .shape = host[output.value].shape,
                         .dtype = output.dtype,
                         .computed = true});
    } else {
      outputs.push_back(*std::ranges::find(chip.outputs, name, &HostBinding::name));
    }
  }
  chip.outputs = std::move(outputs);
  return chip;
}

std::vector<std::string> names_of_host_ops(const Graph& host) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const GraphNode& node : host.nodes) {
    if (!node.operands.empty() && !is_any<ops::Reshape>(node) && seen.insert(node.source).second)
      names.push_back(node.source);
  }
  return names;
}

}  // namespace tw
