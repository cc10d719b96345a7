#include "compiler/lowering/ops/lane_max.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

/// Takes any gap to a lane's greatest beyond the longest lane.
constexpr float kSteep = 0x1p60F;
/// For padding. Times the slope, it is still finite.
constexpr float kBelowAll = -0x1p50F;

/// `value_of(t)` throughout slice t.
template <class ValueOf>
Edge by_slice(Builder& builder, int slices, TileShape shape, const ValueOf& value_of) {
  Tensor tensor = builder.blank({slices, 1, 1});
  for (int t = 0; t < slices; ++t) std::fill_n(&tensor.at(t, 0, 0), kFullTile.area(), value_of(t));
  return then(builder.constant(std::move(tensor)), broadcasts({slices, 1, 1}, shape));
}

}  // namespace

Value lane_max(Builder& builder, const ops::LaneMax& op, const Value& x) {
  Tiling tiling = matrix_tiling(x.shape);
  const auto width = static_cast<int>(op.lanes / kTileSide);
  const int slices = ceil_div(tiling.shape.cols, width);
  tiling.shape.cols = slices * width;
  Edge all = placed(builder, x, tiling).edge;
  builder.keep_plain(all.from, all.from + 1);
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  if (has_padding(tiling, Axis::c)) {
    all = combined(builder, OpKind::add, all,
                   padding_mask(builder, tiling, std::array{Axis::c}, 0, kBelowAll));
  }
  all = then(all, {Tm::hslice(slices)});

  const TileShape sliced{slices, tiling.shape.rows, width};
  const TileShape one = with_tiles(sliced, Axis::z, 1);
  const auto greatest = [&](const Edge& edge) {
    if (slices == 1) return edge;
    return builder.op({.kind = chip::Reduce{.dim = Axis::z, .z = slices}, .operands = {edge}}, one);
  };
  const Edge best = greatest(all);
  Edge gaps = combined(builder, OpKind::subtract, all, then(best, broadcasts(one, sliced)));
  // With five exponent bits the slope saturates, and once is too little.
  for (int times = builder.range().saturates ? 2 : 1; times > 0; --times)
    gaps = combined(builder, OpKind::multiply, gaps,
                    by_slice(builder, 1, sliced, [](int) { return kSteep; }));
  const Edge places =
      by_slice(builder, slices, sliced, [](int t) { return static_cast<float>(-t); });
  const Edge first = greatest(combined(builder, OpKind::add, gaps, places));

  const Tiling result{.digits = {Digit::strided(Axis::z, 2), Digit::strided(Axis::r, x.shape[0]),
                                 Digit::strided(Axis::c, op.lanes)},
                      .shape = with_tiles(one, Axis::z, 2)};
  const Edge both = builder.op(
      {.kind = chip::Splice{Axis::z, {{0, 1}, {0, 1}}}, .operands = {best, first}}, result.shape);
  builder.keep_plain(first_new, both.from + 1);
  return {{2, x.shape[0], op.lanes}, Tiled{both, result}};
}

}  // namespace tw::lowering
