#pragma once

#include "compiler/lowering/builder.h"
#include "compiler/lowering/tiles/tiled.h"

namespace tw::lowering {

/// The same tensor, laid out as `to` says. TMs do what they can; the rest takes pickers, which are
/// matrices of 0 and 1. Elements may share a position in `to` only where they already do.
[[nodiscard]] Tiled relayout(Builder& builder, Tiled from, const Tiling& to);

/// The same tensor with its rows as columns, by a TM.
[[nodiscard]] Tiled turned(Tiled tensor);

/// The same tensor with its slices one below the other, by a TM.
[[nodiscard]] Tiled in_one_slice(Tiled tensor);

}  // namespace tw::lowering
