#pragma once

#include <span>

#include "ir/tm.h"

namespace tw {

/// TMs that move every tile as `tms` does, and are usually fewer. Inverse slices and stacks cancel,
/// and the rest tend to the order that the backend likes best: unpad, transpose, broadcasts,
/// slices, stacks, pad.
[[nodiscard]] Tms simplified(Tms tms);

/// `first` and then `second`, simplified.
[[nodiscard]] Tms composed(std::span<const Tm> first, std::span<const Tm> second);

/// True when both lists take every tile of the result from the same place in `source`.
[[nodiscard]] bool equivalent(TileShape source, std::span<const Tm> a, std::span<const Tm> b);

/// True when stepping along `axis` of the result never reaches a different tile of `source`.
[[nodiscard]] bool repeats_along(TileShape source, std::span<const Tm> tms, Axis axis);

/// Cuts each t-slice into `factor` along `axis` (`r` or `c`), and the inverse.
[[nodiscard]] constexpr Tm slice_along(Axis axis, int factor) {
  return axis == Axis::r ? Tm::vslice(factor) : Tm::hslice(factor);
}
[[nodiscard]] constexpr Tm stack_along(Axis axis, int factor) {
  return axis == Axis::r ? Tm::vstack(factor) : Tm::hstack(factor);
}
[[nodiscard]] constexpr Axis across(Axis axis) { return axis == Axis::r ? Axis::c : Axis::r; }

}  // namespace tw
