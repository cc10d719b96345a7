#include <algorithm>
#include <array>
#include <utility>

#include "balancer/rewrites/pieces.h"
#include "balancer/rewrites/rewrites.h"
#include "ir/tm_algebra.h"

namespace tw {
namespace {

/// A product of a tensor and one factor for each of its rows.
bool scales_rows(const Node& node) {
  const Compute* op = node.compute();
  if (op == nullptr || op->frozen || op->steps.size() != 1 || op->attributes.has_relu())
    return false;
  const Step& step = op->steps.front();
  return step.kind == OpKind::multiply && !step.attributes.has_relu() &&
         step.operands ==
             std::vector<StepOperand>{{.index = 0}, {.index = 1, .tile_broadcast = Axis::c}} &&
         op->operands[1].tms == Tms{Tm::broadcast(Axis::c, node.shape.cols)};
}

/// Without its scale a product is larger, which only the widest exponent is sure to hold.
bool has_full_range(const Node& node) {
  return std::ranges::all_of(
      std::array{node.format, node.compute()->acc_format, node.compute()->intermed_format},
      [](DataFormat format) {
        return exponent_bits(format) == exponent_bits(DataFormat::Float32);
      });
}

}  // namespace

Dataflow with_scales_after_products(Dataflow dataflow, const RewriteContext& context) {
  std::vector<Readers> readers = readers_of(dataflow);
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    Node& product = dataflow.nodes[id];
    Compute* op = product.compute();
    if (op == nullptr || op->kind != ChipOp(chip::Matmul{}) || op->frozen ||
        op->attributes.has_relu() || !op->operands[0].tms.empty() || !readers[id].outputs.empty())
      continue;
    const NodeId from = op->operands[0].from;
    Node& scaling = dataflow.nodes[from];
    if (!scales_rows(scaling) || scaling.shape.cols <= product.shape.cols ||
        readers[from].operands.size() + readers[from].outputs.size() > 1 ||
        scaling.compute()->once != op->once || !has_full_range(product) ||
        context.is_named(scaling) || context.kept.contains(product.name))
      continue;
    Compute& scale = *scaling.compute();
    op->operands[0] = std::exchange(scale.operands[0], {id});
    scale.operands[1].tms = simplified({Tm::broadcast(Axis::c, product.shape.cols)});
    scale.steps.front().size = product.shape.slice();
    scaling.shape = product.shape;
    scaling.format = product.format;
    read_instead(dataflow, readers[id], {from});
    readers = readers_of(dataflow);
  }
  return compacted(std::move(dataflow));
}

}  // namespace tw
