#include "ir/tm.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "support/error.h"

namespace tw {
namespace {

std::optional<TileShape> checked_shape(std::int64_t t, std::int64_t rows, std::int64_t cols) {
  if (std::min({t, rows, cols}) < 1 ||
      std::max({t, rows, cols}) > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return TileShape{static_cast<int>(t), static_cast<int>(rows), static_cast<int>(cols)};
}

}  // namespace

std::optional<TileShape> shape_after(TileShape shape, const Tm& tm) {
  const std::int64_t t = shape.t;
  const std::int64_t rows = shape.rows;
  const std::int64_t cols = shape.cols;
  const std::int64_t n = tm.factor;
  if (n < 1 || tm.tiles.rows < 0 || tm.tiles.cols < 0) return std::nullopt;
  switch (tm.kind) {
    case TmKind::broadcast:
      return checked_shape(tm.axis == Axis::z ? t * n : t, tm.axis == Axis::r ? rows * n : rows,
                           tm.axis == Axis::c ? cols * n : cols);
    case TmKind::hslice:
      return cols % n == 0 ? checked_shape(t * n, rows, cols / n) : std::nullopt;
    case TmKind::vslice:
      return rows % n == 0 ? checked_shape(t * n, rows / n, cols) : std::nullopt;
    case TmKind::hstack:
      return t % n == 0 ? checked_shape(t / n, rows, cols * n) : std::nullopt;
    case TmKind::vstack:
      return t % n == 0 ? checked_shape(t / n, rows * n, cols) : std::nullopt;
    case TmKind::transpose:
      return TileShape{shape.t, shape.cols, shape.rows};
    case TmKind::pad:
      return checked_shape(t, rows + tm.tiles.rows, cols + tm.tiles.cols);
    case TmKind::unpad:
      return checked_shape(t, rows - tm.tiles.rows, cols - tm.tiles.cols);
    case TmKind::tile_broadcast:
      return shape;
  }
  return std::nullopt;
}

std::optional<TileShape> shape_after(TileShape shape, std::span<const Tm> tms) {
  for (const Tm& tm : tms) {
    const std::optional<TileShape> next = shape_after(shape, tm);
    if (!next) return std::nullopt;
    shape = *next;
  }
  return shape;
}

bool contains(std::span<const Tm> tms, TmKind kind) {
  return std::ranges::find(tms, kind, &Tm::kind) != tms.end();
}

bool transposes(std::span<const Tm> tms) {
  return std::ranges::count(tms, TmKind::transpose, &Tm::kind) % 2 == 1;
}

std::string to_string(const Tm& tm) {
  switch (tm.kind) {
    case TmKind::broadcast:
      return fmt::format("broadcast: {{{}: {}}}", word_of(tm.axis), tm.factor);
    case TmKind::hslice:
      return fmt::format("hslice: {}", tm.factor);
    case TmKind::vslice:
      return fmt::format("vslice: {}", tm.factor);
    case TmKind::hstack:
      return fmt::format("hstack: {}", tm.factor);
    case TmKind::vstack:
      return fmt::format("vstack: {}", tm.factor);
    case TmKind::transpose:
      return "transpose";
    case TmKind::pad:
      return fmt::format("pad: [{}, {}, {}]", tm.tiles.rows, tm.tiles.cols, tm.value);
    case TmKind::unpad:
      return fmt::format("unpad: [{}, {}]", tm.tiles.rows, tm.tiles.cols);
    case TmKind::tile_broadcast:
      return fmt::format("tile_broadcast: {}", word_of(tm.axis));
  }
  return {};
}

std::string to_string(std::span<const Tm> tms) {
  std::string text;
  for (const Tm& tm : tms) text += (text.empty() ? "" : ", ") + to_string(tm);
  return '[' + text + ']';
}

TileOrigins::TileOrigins(TileShape source, std::span<const Tm> tms)
    : tms_(tms.begin(), tms.end()), shapes_{source} {
  for (const Tm& tm : tms_) {
    const std::optional<TileShape> next = shape_after(shapes_.back(), tm);
    if (!next) fail_internally("a TM does not apply to its tensor");
    shapes_.push_back(*next);
  }
}

std::optional<TileIndex> TileOrigins::origin_of(TileIndex tile) const {
  for (std::size_t step = tms_.size(); step-- > 0;) {
    const TileShape before = shapes_[step];
    const TileShape after = shapes_[step + 1];
    const int n = tms_[step].factor;
    switch (tms_[step].kind) {
      case TmKind::broadcast:
        tile = {tile.t % before.t, tile.row % before.rows, tile.col % before.cols};
        break;
      case TmKind::hslice:
        tile = {tile.t / n, tile.row, (tile.t % n * after.cols) + tile.col};
        break;
      case TmKind::vslice:
        tile = {tile.t / n, (tile.t % n * after.rows) + tile.row, tile.col};
        break;
      case TmKind::hstack:
        tile = {(tile.t * n) + (tile.col / before.cols), tile.row, tile.col % before.cols};
        break;
      case TmKind::vstack:
        tile = {(tile.t * n) + (tile.row / before.rows), tile.row % before.rows, tile.col};
        break;
      case TmKind::transpose:
        std::swap(tile.row, tile.col);
        break;
      case TmKind::pad:
        if (tile.row >= before.rows || tile.col >= before.cols) return std::nullopt;
        break;
      case TmKind::unpad:
      case TmKind::tile_broadcast:
        break;
    }
  }
  return tile;
}

}  // namespace tw
