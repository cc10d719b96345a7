#pragma once

#include <array>
#include <vector>

#include "ir/blocking.h"

namespace tw {

/// A constant matrix of which few tiles are not zero, and fewer still distinct.
struct SparseMatrix {
  using Tile = std::array<float, kFullTile.area()>;  ///< Row-major.
  struct Entry {
    int row = 0;  ///< In tiles.
    int col = 0;
    int tile = 0;  ///< An index into `tiles`.

    friend constexpr auto operator<=>(Entry, Entry) = default;
  };

  Extent size;  ///< In tiles.
  std::vector<Tile> tiles;
  std::vector<Entry> entries;  ///< Sorted.

  bool operator==(const SparseMatrix&) const = default;
};

}  // namespace tw
