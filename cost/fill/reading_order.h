#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "cost/flows.h"
#include "cost/traffic/edge.h"

namespace tw {

/// Shares that differ by less are equal but for rounding.
inline constexpr double kShareRounding = 1e-9;

/// Of `parts` equal parts, those that `share` reaches into.
[[nodiscard]] inline double parts_begun(double share, double parts) {
  return std::ceil((share * parts) - kShareRounding);
}

/// How far a kernel has got in one operand.
struct Reading {
  double granules = 0;  ///< Those that it has taken.
  double since = 0;     ///< The share of its work that was done when it needed the last of them.
};

/// For a core that has done `share` of its work, on an operand of `granules`. `last_strips` are
/// those of that core, if it is a sparse matmul's and they are known.
[[nodiscard]] Reading reading_at(const Flow& flow, double granules, double share,
                                 std::span<const int> last_strips);

/// Answers where the tiles that a core reads were made, or lie in their queue.
class TileMakers {
 public:
  struct Maker {
    int core = 0;         ///< Or the buffer of a queue.
    double produced = 1;  ///< The share of that core's output that ends with the tile's ublock.
  };

  explicit TileMakers(const Flow& flow);

  /// Of the tile that cell `cell` of the operand's scan takes at `position`. Nothing for padding.
  [[nodiscard]] std::optional<Maker> of(int cell, std::int64_t position) const;

 private:
  RoutedEdge edge_;
  std::optional<TileOrigins> origins_;  // Empty if the TMs do not lead to the scan's shape.
};

}  // namespace tw
