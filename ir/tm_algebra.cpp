#include "ir/tm_algebra.h"

#include <numeric>
#include <utility>

namespace tw {
namespace {

bool moves_slices(const Tm& tm) { return tm.is_slice() || tm.is_stack(); }

/// The axis that a slice, a stack or a broadcast works on.
Axis axis_of(const Tm& tm) {
  if (!moves_slices(tm)) return tm.axis;
  return tm.kind == TmKind::vslice || tm.kind == TmKind::vstack ? Axis::r : Axis::c;
}

bool does_nothing(const Tm& tm) {
  if (tm.kind == TmKind::pad || tm.kind == TmKind::unpad) return tm.tiles == Extent{0, 0};
  return (moves_slices(tm) || tm.kind == TmKind::broadcast) && tm.factor == 1;
}

/// What does the work of `tm` on the other side of a transpose.
Tm mirrored(Tm tm) {
  if (tm.is_slice()) return slice_along(across(axis_of(tm)), tm.factor);
  if (tm.is_stack()) return stack_along(across(axis_of(tm)), tm.factor);
  if (tm.axis != Axis::z) tm.axis = across(tm.axis);
  tm.tiles = tm.tiles.transposed();
  return tm;
}

/// True when `tm` leaves the axes alone that `tiles` pads or unpads.
bool independent(const Tm& tm, Extent tiles) {
  if (!moves_slices(tm) && tm.kind != TmKind::broadcast) return false;
  const Axis axis = axis_of(tm);
  return axis == Axis::z || (axis == Axis::r ? tiles.rows : tiles.cols) == 0;
}

/// Folds `b` into `a`, or both into less. What is left with nothing to do is erased by the caller.
bool merge(Tm& a, Tm& b) {
  const Tm nothing = Tm::hslice(1);
  if (a.kind == TmKind::transpose && b.kind == TmKind::transpose) {
    a = b = nothing;
  } else if (a.kind == b.kind && a.value == b.value &&
             (a.kind == TmKind::pad || a.kind == TmKind::unpad)) {
    a.tiles = {a.tiles.rows + b.tiles.rows, a.tiles.cols + b.tiles.cols};
    b = nothing;
  } else if (a.kind == b.kind && axis_of(a) == axis_of(b) &&
             (moves_slices(a) || a.kind == TmKind::broadcast)) {
    a.factor *= std::exchange(b.factor, 1);
  } else if (moves_slices(a) && moves_slices(b) && axis_of(a) == axis_of(b)) {
    const int common = std::gcd(a.factor, b.factor);
    a.factor /= common;
    b.factor /= common;
    return common > 1;
  } else {
    return false;
  }
  return true;
}

/// Swaps neighbours that commute and stand in the wrong order.
bool reorder(Tm& a, Tm& b) {
  if (a.kind == TmKind::tile_broadcast || b.kind == TmKind::tile_broadcast) return false;
  if (b.kind == TmKind::transpose && a.kind != TmKind::unpad) {
    b = mirrored(std::exchange(a, b));
    return true;
  }
  if (a.kind == TmKind::transpose && b.kind == TmKind::unpad) {
    a = mirrored(std::exchange(b, a));
    return true;
  }
  // A z broadcast needs a single t-slice, so it must stay behind the stacks that make one.
  const bool early_broadcast =
      b.kind == TmKind::broadcast && b.axis != Axis::z &&
      (moves_slices(a) ? axis_of(a) != b.axis : a.kind == TmKind::broadcast && a.axis < b.axis);
  if (early_broadcast || (b.kind == TmKind::unpad && independent(a, b.tiles)) ||
      (a.kind == TmKind::pad && independent(b, a.tiles))) {
    std::swap(a, b);
    return true;
  }
  return false;
}

template <class Predicate>
bool for_all_tiles(TileShape shape, const Predicate& holds) {
  for (int t = 0; t < shape.t; ++t) {
    for (int row = 0; row < shape.rows; ++row) {
      for (int col = 0; col < shape.cols; ++col) {
        if (!holds(TileIndex{t, row, col})) return false;
      }
    }
  }
  return true;
}

}  // namespace

Tms simplified(Tms tms) {
  for (bool changed = true; changed;) {
    std::erase_if(tms, does_nothing);
    changed = false;
    for (std::size_t index = 1; index < tms.size() && !changed; ++index) {
      changed = merge(tms[index - 1], tms[index]) || reorder(tms[index - 1], tms[index]);
    }
  }
  return tms;
}

Tms composed(std::span<const Tm> first, std::span<const Tm> second) {
  Tms tms(first.begin(), first.end());
  tms.insert(tms.end(), second.begin(), second.end());
  return simplified(std::move(tms));
}

bool equivalent(TileShape source, std::span<const Tm> a, std::span<const Tm> b) {
  const std::optional<TileShape> shape = shape_after(source, a);
  if (!shape || shape != shape_after(source, b) || transposes(a) != transposes(b)) return false;
  const TileOrigins first(source, a);
  const TileOrigins second(source, b);
  return for_all_tiles(
      *shape, [&](TileIndex tile) { return first.origin_of(tile) == second.origin_of(tile); });
}

bool repeats_along(TileShape source, std::span<const Tm> tms, Axis axis) {
  const TileOrigins origins(source, tms);
  if (origins.shape().along(axis) == 1) return true;
  if (!contains(tms, TmKind::broadcast) || contains(tms, TmKind::pad)) return false;
  if (source.tiles() == 1) return true;
  // Each TM treats rows and columns separately, so the first row and column of every slice tell.
  const TileShape shape = origins.shape();
  const auto repeats = [&](TileIndex tile) {
    const TileIndex first{axis == Axis::z ? 0 : tile.t, axis == Axis::r ? 0 : tile.row,
                          axis == Axis::c ? 0 : tile.col};
    return origins.origin_of(tile) == origins.origin_of(first);
  };
  return for_all_tiles({shape.t, shape.rows, 1}, repeats) &&
         for_all_tiles({shape.t, 1, shape.cols}, repeats);
}

}  // namespace tw
