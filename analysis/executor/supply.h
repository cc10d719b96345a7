#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "analysis/executor/tile.h"
#include "netlist/package.h"

namespace tw::executor {

/// The index for which an embedding gives a row of zeros.
inline constexpr std::uint32_t kNoRow = 0xFFFFFFFF;

/// What the host has for one queue. Entries are made a tile at a time, when they are needed.
struct Supply {
  std::int64_t entries = 1;
  bool repeats = false;  ///< After its last entry comes its first again.
  /// Unless the run is exact, the host rounds it to nearest before handing it over. The backend's
  /// conversion truncates, and weights that all shrink a little make several times the error.
  bool rounded_first = false;
  /// Writes the whole tile, unrounded. It is called from several threads.
  std::function<void(std::int64_t entry, TileIndex at, Tile& tile)> read;

  /// One tile as the host hands it to `queue`.
  void hand_over(const Queue& queue, std::int64_t entry, TileIndex at, bool exact,
                 Tile& tile) const;
};

/// By queue.
using Supplies = std::map<std::string, Supply, std::less<>>;

/// `values` holds entries of `extent`, which is `[t, rows, columns]`; zeros fill the rest of the
/// queue's shape. `owner` keeps them alive, unless the caller does.
[[nodiscard]] Supply dense_supply(std::span<const float> values, const Dims& extent, Extent tile,
                                  std::shared_ptr<const void> owner = nullptr);

/// Entries of a raw format, whose words fill one tile after another.
[[nodiscard]] Supply raw_supply(std::vector<std::uint32_t> words, TileShape shape);

/// The constants of `package`, which must outlive them.
[[nodiscard]] Supplies constant_supplies(const Package& package);

}  // namespace tw::executor
