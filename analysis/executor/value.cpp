#include "analysis/executor/value.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/executor/tile_math.h"
#include "support/arithmetic.h"
#include "support/parallel.h"

namespace tw::executor {
namespace {

// In tile products, of about a third of a microsecond each.
constexpr std::int64_t kWorthThreads = 1024;
constexpr std::int64_t kTaskCost = 64;

}  // namespace

Value Value::generate(TileShape shape, const Workers& workers, std::int64_t cost,
                      const Filler& fill) {
  const std::int64_t count = shape.tiles();
  const std::shared_ptr<Tile[]> storage = workers.pool->take(count);
  Value value;
  value.shape_ = shape;
  value.tiles_.resize(count);
  value.storage_ = {storage};
  const std::int64_t task_tiles = ceil_div(kTaskCost, cost);
  parallel_for(ceil_div(count, task_tiles), count * cost < kWorthThreads ? 1 : workers.threads,
               [&](std::size_t task, int worker) {
                 if (worker == 0) workers.monitor->poll();
                 const auto first = static_cast<std::int64_t>(task) * task_tiles;
                 for (auto index = first; index < std::min(first + task_tiles, count); ++index) {
                   fill(tile_at(shape, index), storage[index]);
                   value.tiles_[index] = &storage[index];
                 }
               });
  return value;
}

Value Value::select(TileShape shape, std::span<const Value> sources,
                    const std::function<const Tile&(TileIndex)>& pick) {
  Value value;
  value.shape_ = shape;
  value.tiles_.reserve(shape.tiles());
  for (TileIndex at; at.t < shape.t; ++at.t) {
    for (at.row = 0; at.row < shape.rows; ++at.row) {
      for (at.col = 0; at.col < shape.cols; ++at.col) value.tiles_.push_back(&pick(at));
    }
  }
  auto& storage = value.storage_;
  for (const Value& source : sources) {
    storage.insert(storage.end(), source.storage_.begin(), source.storage_.end());
  }
  std::sort(storage.begin(), storage.end());
  storage.erase(std::unique(storage.begin(), storage.end()), storage.end());
  return value;
}

Value Value::zeros(TileShape shape) {
  return select(shape, {}, [](TileIndex) -> const Tile& { return kZeroTile; });
}

Value Value::changed(const Workers& workers, const std::function<void(Tile&)>& change) const {
  std::vector<const Tile*> distinct;
  std::unordered_map<const Tile*, int> position;
  for (const Tile* tile : tiles_) {
    if (position.try_emplace(tile, distinct.size()).second) distinct.push_back(tile);
  }
  const Value copies =
      generate({1, 1, static_cast<int>(distinct.size())}, workers, 1,
               [&](TileIndex at, Tile& tile) { change(tile = *distinct[at.col]); });
  return select(shape_, {&copies, 1}, [&](TileIndex at) -> const Tile& {
    return copies[{0, 0, position[&(*this)[at]]}];
  });
}

Value Value::after(std::span<const Tm> tms, const Workers& workers) const {
  Value value = *this;
  for (const Tm& tm : tms) value = value.after(tm, workers);
  return value;
}

Value Value::after(const Tm& tm, const Workers& workers) const {
  if (tm.kind == TmKind::tile_broadcast) {
    return changed(workers, [&](Tile& tile) { spread(tile, tm.axis); });
  }
  const auto padding = [&](TileIndex, Tile& tile) { tile.fill(tm.value); };
  const std::array sources{tm.kind == TmKind::transpose ? changed(workers, transpose) : *this,
                           tm.kind == TmKind::pad ? generate({}, workers, 1, padding) : Value()};
  const TileOrigins origins(shape_, {&tm, 1});
  return select(origins.shape(), sources, [&](TileIndex at) -> const Tile& {
    const std::optional<TileIndex> origin = origins.origin_of(at);
    return origin ? sources[0][*origin] : sources[1][{}];
  });
}

}  // namespace tw::executor
