#pragma once

#include <cstdint>
#include <unordered_map>

#include "cost/traffic/route_cache.h"
#include "cost/traffic/tile_map.h"
#include "cost/traffic/traffic.h"

namespace tw {

/// Keyed by digests. Entries are never dropped, so references to them stay good.
struct RouteCache::Tables {
  std::unordered_map<std::uint64_t, TileMap> maps;
  std::unordered_map<std::uint64_t, OperandTraffic> traffic;
  std::unordered_map<std::uint64_t, std::int64_t> read_lists;

  template <class Value, class Make>
  static const Value& remembered(std::unordered_map<std::uint64_t, Value>& table, std::uint64_t key,
                                 const Make& make) {
    const auto found = table.find(key);
    return found != table.end() ? found->second : table.emplace(key, make()).first->second;
  }

  const TileMap& map_of(const RoutedEdge& edge) {
    return remembered(maps, edge.digest(), [&] { return map_tiles(edge); });
  }
};

}  // namespace tw
