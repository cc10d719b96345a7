#include "compiler/decoder/factors.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"
#include "compiler/passes/prune.h"

namespace tw {
namespace {

constexpr ops::Binary kTimes{ops::BinaryFunction::multiply};

/// Gives each of `factors` an equal run of the constant's values.
void scale_runs(GraphNode& node, std::span<const float> factors) {
  auto& constant = std::get<ops::Constant>(node.op);
  std::vector<float> values = *constant.values;
  const std::size_t length = values.size() / factors.size();
  for (std::size_t run = 0; run < factors.size(); ++run) {
    for (float& value : std::span(values).subspan(run * length, length)) value *= factors[run];
  }
  constant.values = std::make_shared<const std::vector<float>>(std::move(values));
}

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph), uses_(use_counts(graph)), readers_(graph.size()) {
    for (ValueId id = 0; id < graph.size(); ++id) {
      bool varies = is_any<ops::Input>(graph[id]) && graph[id].name != "position";
      for (const ValueId operand : graph[id].operands) {
        readers_[operand].push_back(id);
        varies = varies || from_token_[operand];
      }
      from_token_.push_back(varies);
    }
  }

  /// If `id` multiplies by a vector and only matmuls read it, their weights take the vector.
  void fold_forward(ValueId id) {
    GraphNode& node = graph_.nodes[id];
    if (!is(node, kTimes) || node.shape.empty()) return;
    for (const int side : {0, 1}) {
      const auto* factor = behind<ops::Reshape>(graph_, node.operands[side]).as<ops::Constant>();
      const Dims& lies = graph_[node.operands[side]].shape;
      const ValueId other = node.operands[1 - side];
      const std::int64_t width = node.shape.back();
      std::vector<ValueId> weights;
      if (factor == nullptr || volume(lies) != width || lies.empty() || lies.back() != width ||
          graph_[other].shape != node.shape || !find_weights_after(id, weights))
        continue;
      for (const ValueId each : weights) scale_runs(graph_.nodes[each], *factor->values);
      node.op = ops::Reshape{node.shape};
      node.operands = {other};
      return;
    }
  }

  /// Scales the constants that `id` is linear in, if nothing else would change.
  bool fold_back(ValueId id, float factor) {
    std::map<ValueId, int> reached;
    const auto is_enclosed = [&](const auto& entry) { return entry.second == uses_[entry.first]; };
    if (!reach(id, reached) || !std::ranges::all_of(reached, is_enclosed)) return false;
    for (const auto& [each, times] : reached) {
      if (is_any<ops::Constant>(graph_[each])) scale_runs(graph_.nodes[each], {&factor, 1});
    }
    return true;
  }

 private:
  bool find_weights_after(ValueId id, std::vector<ValueId>& weights) const {
    if (std::cmp_not_equal(readers_[id].size(), uses_[id])) return false;
    return std::ranges::all_of(readers_[id], [&](ValueId reader) {
      const GraphNode& node = graph_[reader];
      if (is_any<ops::Reshape>(node))
        return !node.shape.empty() && node.shape.back() == graph_[id].shape.back() &&
               find_weights_after(reader, weights);
      if (!is_any<ops::MatMul>(node)) return false;
      const ValueId own = weights.emplace_back(node.operands[1]);
      return is_any<ops::Constant>(graph_[own]) && graph_[own].shape.size() == 2 && uses_[own] == 1;
    });
  }

  /// Counts the edges by which the factor comes to each node. False if one cannot pass it on.
  bool reach(ValueId id, std::map<ValueId, int>& reached) const {
    const GraphNode& node = graph_[id];
    if (++reached[id] > 1 || is_any<ops::Constant>(node)) return true;
    const auto pass = [&](ValueId operand) { return reach(operand, reached); };
    if (is_any<ops::Reshape, ops::Transpose, ops::Slice, ops::Concat>(node) ||
        is(node, ops::Binary{ops::BinaryFunction::add}) ||
        is(node, ops::Binary{ops::BinaryFunction::subtract}))
      return std::ranges::all_of(node.operands, pass);
    if (is_any<ops::MatMul>(node))
      return is_known(graph_, node.operands[1]) && pass(node.operands[1]);
    if (!is(node, kTimes) || from_token_[node.operands[0]] == from_token_[node.operands[1]])
      return false;
    const int varying = from_token_[node.operands[0]] ? 0 : 1;
    // A sign or a rotary angle lets it through, and a norm's weights take it.
    const ValueId fixed = node.operands[1 - varying];
    return pass(is_known(graph_, fixed) && volume(graph_[fixed].shape) > 1
                    ? fixed
                    : node.operands[varying]);
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::vector<std::vector<ValueId>> readers_;
  std::vector<bool> from_token_;
};

}  // namespace

TokenModel with_factors_in_weights(TokenModel model) {
  Graph& graph = model.graph;
  Folder folder(graph);
  for (std::size_t layer = 0; layer < model.layers.size(); ++layer) {
    const auto query = std::ranges::find(
        graph.outputs, decoder_names::numbered("query", static_cast<std::int64_t>(layer)),
        &GraphOutput::name);
    float& scale = model.layers[layer].scale;
    if (query != graph.outputs.end() && folder.fold_back(query->value, scale)) scale = 1;
  }
  for (ValueId id = 0; id < graph.size(); ++id) folder.fold_forward(id);
  graph = pruned(std::move(graph));
  return model;
}

}  // namespace tw
