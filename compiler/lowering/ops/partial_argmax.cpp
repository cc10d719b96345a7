#include "compiler/lowering/ops/partial_argmax.h"

#include <algorithm>
#include <utility>

#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

/// Takes any gap to the greatest beyond the longest lane.
constexpr float kSteep = 0x1p60F;
/// For padding. Times the slope, it is still finite.
constexpr float kBelowAll = -0x1p50F;

/// A row of tiles, with `first - i` throughout tile i, repeated to `shape`.
Edge counting_down(Builder& builder, float first, int tiles, TileShape shape) {
  Tensor tensor = builder.blank({1, 1, tiles});
  for (std::int64_t at = 0; at < std::ssize(tensor.values); ++at) {
    const std::int64_t tile = at % tensor.cols() / kTileSide;
    tensor.values[at] = first - static_cast<float>(tile);
  }
  return then(builder.constant(std::move(tensor)), broadcasts({1, 1, tiles}, shape));
}

}  // namespace

// Each run gets tile rows of its own, so a core can take one run from the core that made it.
Value partial_argmax(Builder& builder, const ops::PartialArgMax& op, const Value& x) {
  Tiling tiling = matrix_tiling(x.shape);
  const auto length = static_cast<int>(op.length / kTileSide);
  const int runs = ceil_div(tiling.shape.cols, length);
  tiling.shape.cols = runs * length;
  Edge all = placed(builder, x, tiling).edge;
  builder.keep_plain(all.from, all.from + 1);
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  if (has_padding(tiling, Axis::c)) {
    all = combined(builder, OpKind::add, all,
                   padding_mask(builder, tiling, std::array{Axis::c}, 0, kBelowAll));
  }
  all = then(all, {Tm::hslice(runs), Tm::vstack(runs)});

  const TileShape wide = builder.shape_of(all);
  const TileShape narrow = with_tiles(wide, Axis::c, 1);
  const Edge greatest = builder.op({.kind = chip::Reduce{Axis::c}, .operands = {all}}, narrow);
  Edge gaps =
      combined(builder, OpKind::subtract, all, then(greatest, broadcasts(narrow, wide)), Axis::c);
  // With five exponent bits the slope saturates, and once is too little.
  for (int times = builder.range().saturates ? 2 : 1; times > 0; --times)
    gaps = combined(builder, OpKind::multiply, gaps, counting_down(builder, kSteep, 1, wide));
  const Edge numbers = counting_down(builder, ops::PartialArgMax::kLongestLane, length, wide);
  Edge places = builder.op({.kind = OpKind::add,
                            .attributes = {.relu_mode = ReluMode::min},
                            .operands = {gaps, numbers}},
                           wide);
  if (length > 1) {
    places = builder.op({.kind = chip::Reduce{.dim = Axis::z, .z = length},
                         .operands = {then(places, {Tm::hslice(length)})}},
                        narrow);
  }

  const Dims shape{x.shape[0], ceil_div(x.shape[1], op.length), ops::PartialArgMax::kLanes + 1};
  const Tiling result{.digits = {Digit::strided(Axis::r, shape[0]),
                                 Digit::strided(Axis::r, shape[1], tiling.shape.rows * kTileSide),
                                 Digit::strided(Axis::c, shape[2])},
                      .shape = with_tiles(narrow, Axis::c, 2)};
  const Edge both =
      builder.op({.kind = chip::Splice{Axis::c, {{0, 1}, {0, 1}}}, .operands = {places, greatest}},
                 result.shape);
  builder.keep_plain(first_new, both.from + 1);
  return {shape, Tiled{both, result}};
}

}  // namespace tw::lowering
