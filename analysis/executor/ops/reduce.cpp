#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/executor/ops/ops.h"
#include "analysis/executor/tile_math.h"
#include "support/arithmetic.h"

namespace tw::executor {
namespace {

/// Combines all rows into row 0, and clears the rest.
void fold_rows(Tile& tile, OpKind op) {
  for (int row = 1; row < kTileSide; ++row) {
    std::transform(tile.row(0), tile.row(1), tile.row(row), tile.row(0), [op](float a, float b) {
      return op == OpKind::maximum ? std::max(a, b) : a + b;
    });
  }
  keep_corner(tile, {1, kTileSide});
}

struct Ranked {
  float value;
  float index;
  std::size_t position;
};

/// The elements of one row of the tiles [first.col, first.col + cols), largest first.
std::vector<Ranked> ranked_row(const OpCall& call, TileIndex first, int cols, int row) {
  std::vector<Ranked> ranked;
  for (TileIndex at = first; at.col < first.col + cols; ++at.col) {
    for (int col = 0; col < kTileSide; ++col) {
      ranked.push_back(
          {call.operands[0][at].row(row)[col], call.operands[1][at].row(row)[col], ranked.size()});
    }
  }
  std::ranges::sort(ranked, {}, [](Ranked element) {
    const float value =
        std::isnan(element.value) ? std::numeric_limits<float>::infinity() : element.value;
    return std::pair(-value, element.position);
  });
  return ranked;
}

}  // namespace

Value compute_reduce(const OpCall& call) {
  call.expect_operands(1);
  const Value& input = call.operands[0];
  const Axis axis = call.kind.get<chip::Reduce>().dim;
  TileShape expected = call.shape();
  const int count = std::max(1, input.shape().along(axis) / expected.along(axis));
  (axis == Axis::z ? expected.t : axis == Axis::r ? expected.rows : expected.cols) *= count;
  call.expect_shape(0, expected);

  const OpKind op =
      call.kind.get<chip::Reduce>().type == chip::ReduceKind::max ? OpKind::maximum : OpKind::add;
  const float terms = static_cast<float>(count) * (axis == Axis::z ? 1 : kTileSide);
  return call.produce(count, [&](TileIndex at, Tile& tile) {
    int& along = axis == Axis::z ? at.t : axis == Axis::r ? at.row : at.col;
    along *= count;
    tile = call.unpacked(0, at);
    for (int left = count - 1; left > 0; --left) {
      ++along;
      combine(tile, call.unpacked(0, at), op);
    }
    if (axis == Axis::c) transpose(tile);
    if (axis != Axis::z) fold_rows(tile, op);
    if (axis == Axis::c) transpose(tile);
    if (call.kind.get<chip::Reduce>().type != chip::ReduceKind::avg) return;
    for (float& value : tile) value /= terms;
  });
}

Value compute_topk(const OpCall& call) {
  call.expect_operands(2);
  const int cores = call.blocking.grid.cols;
  const int cols = std::max(1, call.operands[0].shape().cols / cores);
  call.expect_shape(0, {call.shape().t, call.shape().rows, cols * cores});
  call.expect_shape(1, call.operands[0].shape());
  const int k = call.kind.get<chip::Topk>().k;
  const int result_cols = call.blocking.block().cols;
  if (k < 1 || k > cols * kTileSide || ceil_div(k, kTileSide) != result_cols) {
    call.refuse(fmt::format("k is {}, but each core takes {} columns and gives {}", k,
                            cols * kTileSide, result_cols * kTileSide));
  }
  constexpr std::int64_t kSortingCost = 128;
  return call.produce(kSortingCost * cols, [&](TileIndex at, Tile& tile) {
    tile = kZeroTile;
    const int first_rank = at.col % result_cols * kTileSide;
    for (int row = 0; row < kTileSide; ++row) {
      const auto ranked = ranked_row(call, {at.t, at.row, at.col / result_cols * cols}, cols, row);
      for (int col = 0; col < std::min(kTileSide, k - first_rank); ++col) {
        const Ranked element = ranked[first_rank + col];
        tile.row(row)[col] =
            call.kind.get<chip::Topk>().sort == chip::TopkSort::max ? element.value : element.index;
      }
    }
  });
}

}  // namespace tw::executor
