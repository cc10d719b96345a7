#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "analysis/executor/tile.h"

namespace tw::executor {

/// Reuses the memory of dropped tensors. The allocator would hand blocks this large back to the
/// system, and faulting them in again costs more than an elementwise op. For one thread only; it
/// must outlive what it gave out.
class TilePool {
 public:
  /// `count` tiles with any contents.
  [[nodiscard]] std::shared_ptr<Tile[]> take(std::int64_t count);

 private:
  void give_back(std::unique_ptr<Tile[]> tiles, std::int64_t count);

  std::multimap<std::int64_t, std::unique_ptr<Tile[]>> spare_;  // By count.
  std::int64_t spare_tiles_ = 0;
};

}  // namespace tw::executor
