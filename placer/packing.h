#pragma once

#include <optional>
#include <span>
#include <vector>

#include "arch/units.h"

namespace tw {

struct Spot {
  CoreIndex corner;
  bool transposed = false;

  bool operator==(const Spot&) const = default;
};

/// An op's grid, and where the user pinned it, if anywhere.
struct Piece {
  Extent grid;
  std::optional<Spot> pinned;
};

/// A spot for each piece such that none overlap, or nothing if a bounded search finds none. Whether
/// it succeeds does not depend on the order of `pieces`, so what the search packed, the placer can.
[[nodiscard]] std::optional<std::vector<Spot>> pack(std::span<const Piece> pieces, Extent chip);

}  // namespace tw
