#include "compiler/lowering/ops/state.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/ops/attention.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/tiles/host_steps.h"
#include "compiler/lowering/tiles/tile_moves.h"

namespace tw::lowering {
namespace {

using Part = StateView::Part;

Edge new_store(Builder& builder, const StateView& view, const Dims& shape, const std::string& dtype,
               const Tiling& tiling) {
  HostRoute route = host_writes(tiling).value();
  return builder.store({.name = view.store,
                        .shape = shape,
                        .dtype = dtype,
                        .steps = std::move(route.steps),
                        .extent = std::move(route.extent)},
                       view, tiling.shape);
}

/// A tile row for each row of the batch, which holds its first `positions`.
Tiling block_tiling(std::int64_t batch, std::int64_t positions, const Dims& rows) {
  return with_heads_on_columns(
      {Digit::strided(Axis::r, batch, kTileSide), Digit::strided(Axis::r, positions)},
      {1, static_cast<int>(batch), 1}, rows[2], rows[3]);
}

/// The block as it was, with one position of each row changed.
Edge merged_block(Builder& builder, const Edge& old, std::span<const Value> operands) {
  const Dims& shape = operands[0].shape;
  const Tiling tiling = block_tiling(shape[0], 1, shape);
  const auto factor = [&](const Value& value) {
    const Tiled one = placed(builder, value, block_tiling(1, ops::kBlockPositions, shape));
    return then(one.edge, broadcasts(one.tiling.shape, tiling.shape));
  };
  const Edge rows = placed(builder, operands[0], tiling).edge;
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  const Edge put = combined(builder, OpKind::multiply, factor(operands[3]), rows, Axis::r);
  const Edge kept = combined(builder, OpKind::multiply, old, factor(operands[2]));
  Edge block = combined(builder, OpKind::add, kept, put);
  builder.keep_plain(first_new, block.from);
  return block;
}

}  // namespace

Value previous_state(Builder& builder, const GraphNode& node, bool is_image) {
  const Tiling tiling = is_image ? image_tiling(node.shape) : matrix_tiling(node.shape);
  const Edge edge = new_store(builder, {node.name, Part::previous}, node.shape,
                              node.as<ops::State>()->dtype, tiling);
  return {node.shape, Tiled{edge, tiling, kZeroed}};
}

void write_state(Builder& builder, const GraphNode& node, const Value& previous,
                 const Value& value) {
  // Padding that went round from call to call could grow without bound.
  const Tiled next = cleaned(builder, placed(builder, value, previous.on_chip()->tiling), kAxes);
  builder.output({.name = node.as<ops::State>()->next}, with_own_writer(builder, next).edge,
                 StateView{node.name, Part::next});
}

Value cache(Builder& builder, const GraphNode& node, std::span<const Value> operands,
            const std::string& parameter) {
  const ops::Cache& op = *node.as<ops::Cache>();
  const Dims& shape = operands[0].shape;
  const auto blocks = static_cast<int>(op.blocks);
  const StateView block{op.store, Part::block, blocks, parameter};
  Tiling tiling = block_tiling(shape[0], ops::kBlockPositions, shape);
  const Tiled written =
      shape[1] == 1
          ? Tiled{merged_block(builder, builder.view(block, tiling.shape), operands), tiling}
          : placed(builder, operands[0], tiling);
  builder.output({.name = node.name + ".written"}, with_own_writer(builder, written).edge, block);

  tiling.digits.insert(tiling.digits.begin() + 1, Digit::strided(Axis::z, blocks));
  tiling.shape.t = blocks;
  const Edge whole =
      new_store(builder, {op.store, Part::whole, blocks}, node.shape, "float32", tiling);
  return {node.shape, Tiled{whole, std::move(tiling)}};
}

Tiled with_own_writer(Builder& builder, const Tiled& tensor) {
  const Dataflow& dataflow = builder.dataflow();
  const bool has_one = dataflow.nodes[tensor.edge.from].compute() != nullptr &&
                       tensor.edge.tms.empty() &&
                       std::ranges::count(dataflow.outputs, tensor.edge.from, &Output::from) == 0;
  return has_one ? tensor : applied(builder, OpKind::nop, tensor);
}

}  // namespace tw::lowering
