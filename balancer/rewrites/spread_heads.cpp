#include <algorithm>
#include <utility>

#include "balancer/rewrites/expressions.h"
#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "balancer/rewrites/work.h"
#include "ir/tm_algebra.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

bool is_spreadable(const Dataflow& dataflow, const Node& node, const Readers& readers) {
  if (node.shape.t == 1 || !is_fusable(node) || node.compute()->has_sweeps() ||
      !readers.outputs.empty())
    return false;
  // A stack may not follow a pad.
  const auto is_padded = [](const Edge& edge) { return contains(edge.tms, TmKind::pad); };
  return std::ranges::none_of(node.compute()->operands, is_padded) &&
         may_read_instead(dataflow, readers);
}

Node with_slices_stacked(Node node, int slices) {
  node.shape = {node.shape.t / slices, node.shape.rows * slices, node.shape.cols};
  for (Step& step : node.compute()->steps) step.size.rows *= slices;
  for (Edge& edge : node.compute()->operands)
    edge.tms = composed(edge.tms, Tms{Tm::vstack(slices)});
  return node;
}

/// The fewest slices in a stack that give `node` the cores to keep to its period, or else the most.
int slices_wanted(const Dataflow& dataflow, NodeId id, const RewriteContext& context) {
  const Node& node = dataflow.nodes[id];
  const double needed =
      work_of(dataflow, id, context.target).value_or(Cycles{}).real() / context.period_of(node);
  int best = 1;
  double cores = most_cores(node, context.target);
  for (const int slices : divisors(node.shape.t)) {
    if (cores >= needed) break;
    const double more = most_cores(with_slices_stacked(node, slices), context.target);
    if (more > cores) std::tie(best, cores) = std::pair(slices, more);
  }
  return best;
}

}  // namespace

Dataflow with_heads_spread(Dataflow dataflow, const RewriteContext& context) {
  const std::vector<Readers> readers = readers_of(dataflow);
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    Node& node = dataflow.nodes[id];
    if (context.period_of(node) == 0 || context.is_named(node) ||
        !is_spreadable(dataflow, node, readers[id]))
      continue;
    const int slices = slices_wanted(dataflow, id, context);
    if (slices == 1) continue;
    node = with_slices_stacked(std::move(node), slices);
    read_instead(dataflow, readers[id], {id, {Tm::vslice(slices)}});
  }
  return dataflow;
}

}  // namespace tw
