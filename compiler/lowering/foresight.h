#pragma once

#include <cstdint>
#include <vector>

#include "compiler/graph/graph.h"

namespace tw::lowering {

/// What lies ahead of a value, where its producer is free to choose a tiling that suits it.
struct Foresight {
  bool image = false;          ///< A convolution or a pool, which wants a column for each channel.
  std::int64_t head_size = 0;  ///< Its last axis will be cut into heads of this size.
  bool returned = false;  ///< It is an output, but for a change of layout or an added constant.
  bool wrapped = false;   ///< See `wrapped_values`.
  /// A product between two GELUs. Drift scales a sum, which a norm would undo, but along such a
  /// chain it compounds and bends.
  bool compounds = false;
};

/// For each node.
[[nodiscard]] std::vector<Foresight> look_ahead(const Graph& graph);

}  // namespace tw::lowering
