#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "analysis/executor/run.h"
#include "backends/platform.h"
#include "compiler/graph/dims.h"
#include "compiler/graph/evaluate.h"
#include "compiler/lowering/lower.h"
#include "netlist/emit/emit.h"
#include "support/rng.h"

namespace tw::test {

/// A Graph with seeded inputs and weights.
class LoweredModel {
 public:
  explicit LoweredModel(std::uint64_t seed = 0) : rng(seed) {}

  ValueId add(ops::Any op, std::vector<ValueId> operands) {
    return graph.add(next_name(), std::move(op), std::move(operands));
  }
  ValueId input(const Dims& shape, std::vector<float> values,
                const std::string& dtype = "float32") {
    const std::string name = next_name();
    inputs[name] = std::move(values);
    return graph.add(name, ops::Input{shape, dtype});
  }
  ValueId input(const Dims& shape) { return input(shape, noise(shape, 1)); }
  ValueId constant(const Dims& shape, std::vector<float> values) {
    return graph.add_constant(next_name(), shape, std::move(values));
  }
  ValueId weights(const Dims& shape, float scale = 1) {
    return constant(shape, noise(shape, scale));
  }
  ValueId binary(ops::BinaryFunction function, ValueId a, ValueId b) {
    return add(ops::Binary{function}, {a, b});
  }
  ValueId unary(ops::UnaryFunction function, ValueId x) { return add(ops::Unary{function}, {x}); }
  ValueId reshape(ValueId x, Dims shape) { return add(ops::Reshape{std::move(shape)}, {x}); }
  ValueId transpose(ValueId x, Dims order) { return add(ops::Transpose{std::move(order)}, {x}); }
  ValueId linear(ValueId x, std::int64_t width) {
    const std::int64_t inner = shape(x).back();
    const ValueId product = add(ops::MatMul{}, {x, weights({inner, width}, 2 / std::sqrt(inner))});
    return binary(ops::BinaryFunction::add, product, weights({width}));
  }
  /// An input that is already on the chip, and whose padding is not zero.
  ValueId computed(const Dims& shape) { return unary(ops::UnaryFunction::cos, input(shape)); }
  void output(ValueId value) { graph.outputs.push_back({next_name(), value}); }
  [[nodiscard]] Dims shape(ValueId value) const { return graph[value].shape; }

  Rng rng;
  Graph graph;
  NamedValues inputs;

 private:
  std::string next_name() { return fmt::format("n{}", names_++); }
  std::vector<float> noise(const Dims& shape, float scale) {
    std::vector<float> values(volume(shape));
    for (float& value : values) value = scale * static_cast<float>((2 * rng.unit()) - 1);
    return values;
  }

  int names_ = 0;
};

/// Runs `dataflow` with each op on one core. No chip could hold that, but the values are the same.
/// Every op writes a queue, so that its padding can be seen.
inline RunResult run_unbalanced(Dataflow dataflow, const LoweredModel& model, bool exact) {
  static const Platform target = load_platform("wormhole_b0");
  Schedule schedule{.epochs = {{}}};
  for (NodeId id = 0; id < std::ssize(dataflow.nodes); ++id) {
    if (const Compute* op = dataflow.nodes[id].compute()) {
      if (std::ranges::count(dataflow.outputs, id, &Output::from) == 0) {
        dataflow.outputs.push_back({dataflow.nodes[id].name + ".seen", id});
      }
      schedule.epochs[0].ops.push_back(
          {id, {.operands = std::vector<OperandConfig>(op->operands.size())}});
    }
  }
  Arrays inputs;
  for (const GraphNode& node : model.graph.nodes) {
    const auto* input = node.as<ops::Input>();
    if (input == nullptr) continue;
    const std::vector<float>& values = model.inputs.at(node.name);
    inputs[node.name] = {node.shape, input->dtype, values};
    if (input->dtype != "float32")
      inputs[node.name].values = Array::Integers(values.begin(), values.end());
  }
  return run(emit(dataflow, schedule, target), inputs,
             {.exact = exact, .keep_queues = true, .threads = 1});
}

inline std::string listing(const Graph& graph) {
  std::string text;
  for (const GraphNode& node : graph.nodes) {
    text += fmt::format("\n{} = {}", node.name, op_name(node.op));
    for (const ValueId operand : node.operands) text += " " + graph[operand].name;
    text += " : " + dims_text(node.shape);
  }
  return text;
}

/// The lowered model gives what the Graph's own evaluator does, to `tolerance` of the largest
/// value.
inline testing::AssertionResult lowers_faithfully(const LoweredModel& model,
                                                  const LoweringOptions& options = {},
                                                  bool exact = true, float tolerance = 1e-3F) try {
  const RunResult got = run_unbalanced(lower(model.graph, options), model, exact);
  for (const auto& [name, queue] : got.queues) {
    const auto* values = std::get_if<Array::Floats>(&queue.values);
    // Zero times anything else is not a number.
    if (values != nullptr && std::isnan(std::reduce(values->begin(), values->end(), 0.0) * 0)) {
      return testing::AssertionFailure() << name << " is not finite, in" << listing(model.graph);
    }
  }
  for (const auto& [name, wanted] : evaluate(model.graph, model.inputs)) {
    const std::vector<float> values = got.outputs.at(name).floats();
    if (values.size() != wanted.size())
      return testing::AssertionFailure() << name << " has the wrong size";
    float scale = 1;
    for (const float value : wanted) scale = std::max(scale, std::abs(value));
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (std::abs(values[index] - wanted[index]) <= tolerance * scale) continue;
      return testing::AssertionFailure()
             << fmt::format("{}[{}] is {}, not {}, in", name, index, values[index], wanted[index])
             << listing(model.graph);
    }
  }
  return testing::AssertionSuccess();
} catch (const std::exception& error) {
  return testing::AssertionFailure() << error.what() << ", in" << listing(model.graph);
}

}  // namespace tw::test
