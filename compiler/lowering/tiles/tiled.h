#pragma once

#include "compiler/lowering/tiles/tiling.h"
#include "ir/dataflow.h"

namespace tw::lowering {

/// A tensor on the chip. Its padding is always finite, so that multiplying by zero removes it.
struct Tiled {
  Edge edge;
  Tiling tiling;  ///< Of what the edge delivers.
  /// The rows (or columns) that hold no element are zero, in every slice that holds one.
  PerAxis<bool> zeroed;

  /// True when nothing but zeros lies beside the elements along `axis`.
  [[nodiscard]] bool is_clean(Axis axis) const {
    return zeroed[axis] || !has_padding(tiling, axis);
  }
};

/// Of rows and columns both.
inline constexpr PerAxis<bool> kZeroed{{false, true, true}};

}  // namespace tw::lowering
