#include <utility>

#include "balancer/candidates/blocks.h"
#include "balancer/rewrites/node_names.h"
#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "ir/ops/model.h"
#include "ir/tm_algebra.h"

namespace tw {
namespace {

/// Twice this many 16-bit tiles take half of a Grayskull's usable L1.
constexpr int kLongestAxis = 96;

bool is_long_splice(const Node& node) {
  const auto* splice =
      node.compute() != nullptr ? node.compute()->kind.as<chip::Splice>() : nullptr;
  return splice != nullptr && splice->axis != Axis::z &&
         node.shape.along(splice->axis) > kLongestAxis;
}

/// Returns the TMs that give the result its former shape. The slices that it had before stand side
/// by side meanwhile, across the joined axis.
Tms slice(Dataflow& dataflow, NodeId id) {
  Node& node = dataflow.nodes[id];
  Compute& op = *node.compute();
  auto& splice = op.kind.get<chip::Splice>();
  const bool by_rows = splice.axis == Axis::r;
  const Extent bound = op.kind->ublock_bound(dataflow, op, {});
  const int unit = by_rows ? bound.rows : bound.cols;
  const int t = node.shape.t;
  const auto cut = [&](TileShape shape) {
    return by_rows ? Tms{Tm::hstack(t), Tm::vslice(shape.rows / unit)}
                   : Tms{Tm::vstack(t), Tm::hslice(shape.cols / unit)};
  };
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
    Tms& tms = op.operands[operand].tms;
    tms = composed(tms, cut(operand_shape(dataflow, op, operand)));
    splice.ranges[operand].begin /= unit;
    splice.ranges[operand].length /= unit;
  }
  splice.axis = Axis::z;
  node.shape = *shape_after(node.shape, cut(node.shape));
  return by_rows ? Tms{Tm::vstack(node.shape.t), Tm::hslice(t)}
                 : Tms{Tm::hstack(node.shape.t), Tm::vslice(t)};
}

}  // namespace

Dataflow with_long_splices_sliced(Dataflow dataflow, const RewriteContext& /*context*/) {
  NodeNames names(dataflow);
  const std::vector<Readers> readers = readers_of(dataflow);
  for (NodeId id = 0; std::cmp_less(id, readers.size()); ++id) {
    if (!is_long_splice(dataflow.nodes[id])) continue;
    const Tms rejoin = simplified(slice(dataflow, id));
    read_instead(dataflow, readers[id], {id, rejoin});
    for (const int output : readers[id].outputs) {
      const Node& splice = dataflow.nodes[id];
      Node nop =
          nop_on(dataflow, {id, rejoin}, *splice.compute(), names.claim(splice.name + ".join"));
      dataflow.outputs[output].from = static_cast<NodeId>(dataflow.nodes.size());
      dataflow.nodes.push_back(std::move(nop));
    }
  }
  return compacted(std::move(dataflow));
}

}  // namespace tw
