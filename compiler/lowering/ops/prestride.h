#pragma once

#include <optional>

#include "compiler/lowering/ops/window.h"

namespace tw::lowering {

/// An ungrouped convolution, restated over blocks of pixels. The host makes each block one pixel
/// with more channels, which fill the tiles better and leave fewer taps to pick.
struct Prestrided {
  Value x;
  Value weights;
  Sliding sliding;  ///< Its strides are 1.
  /// Each block gives this many neighbours in a row of the result, one after another along the
  /// channels. Each starts a tile.
  std::int64_t neighbours = 1;
};

/// Nothing unless that is less work. `x` is on the host.
[[nodiscard]] std::optional<Prestrided> prestrided(Builder& builder, const Value& x,
                                                   const Value& weights, const Sliding& sliding);

/// The original convolution's result, of `shape`, as a view of the prestrided one's.
[[nodiscard]] Value from_blocks(Builder& builder, const Value& blocks, std::int64_t neighbours,
                                const Dims& shape);

}  // namespace tw::lowering
