#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "analysis/executor/tile_pool.h"
#include "ir/tm.h"
#include "support/monitor.h"

namespace tw::executor {

/// The most tiles that one tensor may have here: 4 GiB of float32.
inline constexpr std::int64_t kMaxValueTiles = std::int64_t{1} << 20;
/// The most that TMs may spread a tensor to. Each costs only a pointer.
inline constexpr std::int64_t kMaxViewTiles = std::int64_t{1} << 24;

/// Who does the work, and in what memory.
struct Workers {
  int threads = 1;
  const Monitor* monitor = nullptr;
  TilePool* pool = nullptr;
};

/// An immutable tensor, as a table of pointers to shared tiles. Moving tiles copies none.
class Value {
 public:
  using Filler = std::function<void(TileIndex, Tile&)>;

  Value() = default;

  /// New tiles, each wholly written by `fill`, on several threads when that pays. `cost` is the
  /// work for one tile, in tile products.
  static Value generate(TileShape shape, const Workers& workers, std::int64_t cost,
                        const Filler& fill);
  /// Tiles that `pick` chooses from `sources`, or that outlive the run.
  static Value select(TileShape shape, std::span<const Value> sources,
                      const std::function<const Tile&(TileIndex)>& pick);
  static Value zeros(TileShape shape);

  /// With `change` made to a copy of each tile. A tile that repeats is changed once.
  [[nodiscard]] Value changed(const Workers& workers,
                              const std::function<void(Tile&)>& change) const;
  /// `tms` must apply to its shape.
  [[nodiscard]] Value after(std::span<const Tm> tms, const Workers& workers) const;

  [[nodiscard]] TileShape shape() const { return shape_; }
  [[nodiscard]] bool empty() const { return tiles_.empty(); }
  [[nodiscard]] std::span<const Tile* const> tiles() const { return tiles_; }
  [[nodiscard]] const Tile& operator[](TileIndex at) const {
    return *tiles_[(((std::int64_t{at.t} * shape_.rows) + at.row) * shape_.cols) + at.col];
  }

 private:
  [[nodiscard]] Value after(const Tm& tm, const Workers& workers) const;

  TileShape shape_;
  std::vector<const Tile*> tiles_;
  std::vector<std::shared_ptr<const Tile[]>> storage_;
};

/// Tile `index` of `shape`, counted row by row through its t-slices.
[[nodiscard]] constexpr TileIndex tile_at(TileShape shape, std::int64_t index) {
  return {static_cast<int>(index / shape.slice().area()),
          static_cast<int>(index / shape.cols % shape.rows), static_cast<int>(index % shape.cols)};
}

}  // namespace tw::executor
