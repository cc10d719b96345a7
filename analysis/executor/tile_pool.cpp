#include "analysis/executor/tile_pool.h"

#include <utility>

namespace tw::executor {
namespace {

constexpr std::int64_t kMaxSpareTiles = 1 << 15;  // 128 MiB.

}  // namespace

std::shared_ptr<Tile[]> TilePool::take(std::int64_t count) {
  std::unique_ptr<Tile[]> tiles;
  // The latest of its size is the likeliest to be in a cache still.
  if (const auto [first, end] = spare_.equal_range(count); first != end) {
    tiles = std::move(spare_.extract(std::prev(end)).mapped());
    spare_tiles_ -= count;
  } else {
    tiles = std::make_unique_for_overwrite<Tile[]>(count);
  }
  return {tiles.release(),
          [this, count](Tile* dropped) { give_back(std::unique_ptr<Tile[]>(dropped), count); }};
}

void TilePool::give_back(std::unique_ptr<Tile[]> tiles, std::int64_t count) {
  if (count > kMaxSpareTiles) return;
  if (spare_tiles_ + count > kMaxSpareTiles) {
    spare_.clear();
    spare_tiles_ = 0;
  }
  spare_.emplace(count, std::move(tiles));
  spare_tiles_ += count;
}

}  // namespace tw::executor
