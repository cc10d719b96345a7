#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "balancer/rewrites/node_names.h"
#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "balancer/search/op_orders.h"
#include "placer/chips/stages.h"

namespace tw {
namespace {

/// What a cut just before one op of an order would leave behind it, and carry across.
struct Gap {
  Bytes constants;
  std::int64_t tensors = 0;
  std::int64_t tiles = 0;
};

/// For each node, the position in `order` of its last reader; 0 if no op reads it.
std::vector<std::size_t> last_reads(const Dataflow& dataflow, const OpOrder& order) {
  std::vector<std::size_t> last(dataflow.nodes.size());
  for (std::size_t position = 0; position < order.size(); ++position) {
    for (const Edge& edge : dataflow.nodes[order[position]].compute()->operands)
      last[edge.from] = position;
  }
  return last;
}

/// One for each op of `order`, and one for its end.
std::vector<Gap> gaps_of(const Dataflow& dataflow, const OpOrder& order,
                         std::span<const std::size_t> last_read) {
  std::vector<Gap> gaps(1);
  std::set<NodeId> counted;
  for (std::size_t position = 0; position < order.size(); ++position) {
    Gap gap = gaps.back();
    const Node& node = dataflow.nodes[order[position]];
    for (const Edge& edge : node.compute()->operands) {
      const Node& source = dataflow.nodes[edge.from];
      if (source.is_constant() && counted.insert(edge.from).second) {
        gap.constants += tile_bytes(source.format) * source.shape.tiles();
      } else if (source.compute() != nullptr && last_read[edge.from] == position &&
                 counted.insert(edge.from).second) {
        --gap.tensors;
        gap.tiles -= source.shape.tiles();
      }
    }
    if (last_read[order[position]] > position) {
      ++gap.tensors;
      gap.tiles += node.shape.tiles();
    }
    gaps.push_back(gap);
  }
  return gaps;
}

/// The positions that begin a stage: nearest to an even share of the constants, and then narrowest.
std::set<std::size_t> choose_cuts(std::span<const Gap> gaps, std::size_t stages,
                                  std::int64_t streams) {
  std::vector<std::size_t> possible;
  for (std::size_t position = 0; position < gaps.size(); ++position) {
    if (gaps[position].tensors > 0 && gaps[position].tensors <= streams)
      possible.push_back(position);
  }
  std::set<std::size_t> cuts;
  const double share = gaps.back().constants.real() / static_cast<double>(stages);
  for (std::size_t stage = 1; stage < stages && !possible.empty(); ++stage) {
    cuts.insert(*std::ranges::min_element(possible, {}, [&](std::size_t position) {
      const Gap& gap = gaps[position];
      return std::pair(std::abs(gap.constants.real() - (share * static_cast<double>(stage))),
                       gap.tiles);
    }));
  }
  return cuts;
}

}  // namespace

Dataflow with_relays(Dataflow dataflow, const RewriteContext& context) {
  const Platform& target = context.target;
  // Ops that run once all do so on the first chip, and their results would have to cross too.
  for (Node& node : dataflow.nodes) {
    if (Compute* op = node.compute()) op->once = false;
  }
  const OpOrder order = op_orders(MappingProblem(dataflow, target, 1)).front();
  const std::vector<std::size_t> last_read = last_reads(dataflow, order);
  const std::int64_t streams = ethernet_streams(target, 0, 1);
  const std::set<std::size_t> cuts =
      choose_cuts(gaps_of(dataflow, order, last_read), target.chips.size(), streams);

  NodeNames names(dataflow);
  Dataflow staged{.outputs = dataflow.outputs, .host = dataflow.host};
  std::vector<NodeId> moved(dataflow.nodes.size());
  std::vector<NodeId> nearest(dataflow.nodes.size());  // The node itself, or its latest relay.
  const auto add = [&](Node node) {
    staged.nodes.push_back(std::move(node));
    return static_cast<NodeId>(staged.nodes.size()) - 1;
  };
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    if (dataflow.nodes[id].host() != nullptr) nearest[id] = add(dataflow.nodes[id]);
  }
  for (std::size_t position = 0; position < order.size(); ++position) {
    std::vector<NodeId> crossing;
    if (cuts.contains(position)) {
      std::ranges::copy_if(std::span(order).first(position), std::back_inserter(crossing),
                           [&](NodeId id) { return last_read[id] >= position; });
    }
    for (const NodeId id : crossing) {
      const Node& source = dataflow.nodes[id];
      Node relay =
          nop_on(staged, {nearest[id]}, *source.compute(), names.claim(source.name + ".relay"));
      relay.compute()->relay_streams = streams / std::ssize(crossing);
      nearest[id] = add(std::move(relay));
    }
    Node node = dataflow.nodes[order[position]];
    for (Edge& edge : node.compute()->operands) edge.from = nearest[edge.from];
    moved[order[position]] = nearest[order[position]] = add(std::move(node));
  }
  for (Output& output : staged.outputs) output.from = moved[output.from];
  return staged;
}

}  // namespace tw
