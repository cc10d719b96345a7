#include "compiler/passes/rewriter.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "compiler/graph/op_schema.h"
#include "compiler/passes/prune.h"
#include "compiler/passes/rules.h"
#include "support/hash.h"

namespace tw {
namespace {

/// A sweep carries a change forward through the whole graph, so models settle in three or four.
/// Stopping early costs only a missed simplification.
constexpr int kMaxSweeps = 16;

/// Only small constants are merged. Equal weights are rare, and each reader gets its own anyway.
constexpr std::size_t kMaxMergedElements = 16;

bool is_mergeable(const GraphNode& node) {
  if (const auto* constant = node.as<ops::Constant>()) {
    return constant->values->size() <= kMaxMergedElements;
  }
  return node.as<ops::Input>() == nullptr && node.as<ops::Unsupported>() == nullptr;
}

template <class Field>
void mix(Hasher& hasher, const Field& field) {
  if constexpr (std::is_same_v<Field, float>) {
    hasher.add(std::bit_cast<std::uint32_t>(field));
  } else if constexpr (std::is_same_v<Field, double>) {
    hasher.add(std::bit_cast<std::uint64_t>(field));
  } else if constexpr (std::is_integral_v<Field>) {
    hasher.add(field);
  } else if constexpr (std::ranges::range<Field>) {
    for (const auto& element : field) mix(hasher, element);
  } else {
    ops::for_each_field(field, [&](const char* /*key*/, const auto& inner) { mix(hasher, inner); });
  }
}

std::uint64_t digest(const GraphNode& node) {
  Hasher hasher;
  hasher.add(node.op.index());
  mix(hasher, node.operands);
  std::visit([&](const auto& op) { mix(hasher, op); }, node.op);
  if (const auto* constant = node.as<ops::Constant>()) mix(hasher, *constant->values);
  return hasher.digest();
}

}  // namespace

std::optional<float> Rewriter::scalar(ValueId id) const {
  const ops::Constant* value = constant(id);
  if (value == nullptr || value->values->size() != 1) return std::nullopt;
  return value->values->front();
}

ValueId Rewriter::emit(const GraphNode& like, ops::Any op, std::vector<ValueId> operands) {
  for (const ValueId operand : operands) ++uses_[operand];
  uses_.push_back(0);
  return graph_.add(like.name, std::move(op), std::move(operands), like.source);
}

ValueId Rewriter::emit_part(const GraphNode& like, ops::Any op, std::vector<ValueId> operands) {
  const GraphNode part{.name = like.source + "." + op_name(op), .source = like.source};
  const ValueId id = emit(part, std::move(op), std::move(operands));
  return rules::fold_constants(*this, GraphNode(graph_[id])).value_or(id);
}

ValueId Rewriter::emit_scalar(const GraphNode& like, float value) {
  return emit_part(like, ops::Constant{{}, std::make_shared<const std::vector<float>>(1, value)});
}

ValueId Rewriter::broadcast_like(const GraphNode& like, ValueId value) {
  if (graph_[value].shape == like.shape) return value;
  return emit_part(like, ops::Broadcast{like.shape}, {value});
}

Replacement Rewriter::replace(const GraphNode& node, std::span<const RewriteRule> rules) {
  if (is_mergeable(node)) {
    const auto [first, last] = by_digest_.equal_range(digest(node));
    for (const ValueId id : std::ranges::subrange(first, last) | std::views::values) {
      if (graph_[id].op == node.op && graph_[id].operands == node.operands) return id;
    }
  }
  for (const RewriteRule rule : rules) {
    if (const Replacement replacement = rule(*this, node)) return replacement;
  }
  return std::nullopt;
}

ValueId Rewriter::append(GraphNode node) {
  if (is_mergeable(node)) by_digest_.emplace(digest(node), graph_.size());
  graph_.nodes.push_back(std::move(node));
  uses_.push_back(0);
  return graph_.size() - 1;
}

bool Rewriter::sweep(Graph& graph, std::span<const RewriteRule> rules, const Monitor& monitor) {
  const std::vector<int> old_uses = use_counts(graph);
  std::vector<ValueId> new_ids;
  bool changed = false;
  for (GraphNode& node : graph.nodes) {
    monitor.poll();
    for (ValueId& operand : node.operands) operand = new_ids[operand];
    const Replacement replacement = replace(node, rules);
    changed = changed || replacement.has_value();
    const ValueId id = replacement ? *replacement : append(std::move(node));
    uses_[id] += old_uses[new_ids.size()];
    new_ids.push_back(id);
  }
  for (GraphOutput& output : graph.outputs) output.value = new_ids[output.value];
  graph.nodes = std::move(graph_.nodes);
  return changed;
}

Graph rewritten(Graph graph, std::span<const RewriteRule> rules, const Monitor& monitor) {
  graph = pruned(std::move(graph));
  for (int sweep = 0; sweep < kMaxSweeps && Rewriter().sweep(graph, rules, monitor); ++sweep) {
    graph = pruned(std::move(graph));
  }
  return with_unique_names(std::move(graph));
}

}  // namespace tw
