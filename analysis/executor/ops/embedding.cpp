#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/executor/ops/ops.h"
#include "analysis/executor/supply.h"

namespace tw::executor {
namespace {

/// The table row that each output row takes.
std::vector<std::uint32_t> looked_up_rows(const OpCall& call, std::int64_t table_rows) {
  const Value& indices = call.operands[1];
  const int cores = call.blocking.grid.rows;
  const TileShape share{1, indices.shape().rows / cores, indices.shape().cols};
  const int rows = call.blocking.block().rows * kTileSide;
  const int count = std::min(rows, call.kind.get<chip::Embedding>().num_indices);
  if (share.tiles() * kFullTile.area() < count) {
    call.refuse(fmt::format("{} index tiles do not hold {} indices for each of {} core rows",
                            tiles_text(indices.shape()), count, cores));
  }
  std::vector<std::uint32_t> found(static_cast<std::size_t>(cores) * rows, kNoRow);
  for (int core = 0; core < cores; ++core) {
    for (int position = 0; position < count; ++position) {
      TileIndex at = tile_at(share, position / kFullTile.area());
      at.row += core * share.rows;
      const auto row = std::bit_cast<std::uint32_t>(indices[at][position % kFullTile.area()]);
      if (row != kNoRow && row >= table_rows) {
        call.refuse(fmt::format("index {} is beyond the table's {} rows", row, table_rows));
      }
      found[(core * rows) + position] = row;
    }
  }
  return found;
}

}  // namespace

Value compute_embedding(const OpCall& call, const Table& table) {
  call.expect_operands(2);
  if (table.shape.cols != call.shape().cols) {
    call.refuse(fmt::format("its table is {} tiles wide, but its output {}", table.shape.cols,
                            call.shape().cols));
  }
  const int slice_rows = table.shape.rows * kTileSide;
  const auto rows = looked_up_rows(call, std::int64_t{table.shape.t} * slice_rows);
  const auto gather = [&](TileIndex at, Tile& tile) {
    tile = kZeroTile;
    Tile source;
    std::optional<TileIndex> held;
    for (int row = 0; row < kTileSide; ++row) {
      const std::uint32_t wanted = rows[(at.row * kTileSide) + row];
      if (wanted == kNoRow) continue;
      const TileIndex home{static_cast<int>(wanted / slice_rows),
                           static_cast<int>(wanted % slice_rows / kTileSide), at.col};
      if (held != home) table.read(held.emplace(home), source);
      std::copy_n(source.row(static_cast<int>(wanted % kTileSide)), kTileSide, tile.row(row));
    }
  };
  return call.pass_on(Value::generate(call.shape(), call.workers, kTileSide, gather));
}

}  // namespace tw::executor
