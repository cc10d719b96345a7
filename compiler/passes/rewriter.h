#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/graph/graph.h"
#include "support/monitor.h"

namespace tw {

class Rewriter;

/// The value that replaces a node, or nothing to leave the node alone.
using Replacement = std::optional<ValueId>;

/// Looks at `node`, whose operands are already rewritten, and may build its replacement. It only
/// ever appends, so no other reader of those operands is affected.
using RewriteRule = Replacement (*)(Rewriter& graph, const GraphNode& node);

/// Applies the first rule that matches to each node, until none matches. Equal nodes are merged
/// and unused ones dropped on the way.
[[nodiscard]] Graph rewritten(Graph graph, std::span<const RewriteRule> rules,
                              const Monitor& monitor);

/// The graph that one sweep of rules is building. Appending to it invalidates references to nodes.
class Rewriter {
 public:
  [[nodiscard]] const GraphNode& operator[](ValueId id) const { return graph_[id]; }
  [[nodiscard]] const ops::Constant* constant(ValueId id) const {
    return graph_[id].as<ops::Constant>();
  }
  /// The value of a constant with one element.
  [[nodiscard]] std::optional<float> scalar(ValueId id) const;
  /// Whether replacing the reader of `id` leaves it dead. It may err towards no.
  [[nodiscard]] bool has_one_use(ValueId id) const { return uses_[id] == 1; }

  /// Appends an op that takes over the name of `like`.
  ValueId emit(const GraphNode& like, ops::Any op, std::vector<ValueId> operands = {});
  /// Appends an op that is a lesser part of `like`. It is folded if its operands are constants.
  ValueId emit_part(const GraphNode& like, ops::Any op, std::vector<ValueId> operands = {});
  ValueId emit_scalar(const GraphNode& like, float value);
  /// `value`, repeated to the shape of `like` if it is smaller.
  ValueId broadcast_like(const GraphNode& like, ValueId value);

 private:
  friend Graph rewritten(Graph graph, std::span<const RewriteRule> rules, const Monitor& monitor);

  /// Rebuilds `graph` in place, and tells whether any node was replaced.
  bool sweep(Graph& graph, std::span<const RewriteRule> rules, const Monitor& monitor);
  [[nodiscard]] Replacement replace(const GraphNode& node, std::span<const RewriteRule> rules);
  ValueId append(GraphNode node);

  Graph graph_;
  std::vector<int> uses_;
  std::unordered_multimap<std::uint64_t, ValueId> by_digest_;
};

}  // namespace tw
