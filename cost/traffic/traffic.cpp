#include "cost/traffic/traffic.h"

#include <algorithm>
#include <map>
#include <utility>

#include "cost/kernel_buffers.h"
#include "cost/traffic/flat_rows.h"
#include "cost/traffic/route_tables.h"
#include "support/arithmetic.h"
#include "support/hash.h"

namespace tw {
namespace {

/// Calls `visit(cell)` for each cell of `op` that takes `scan_cell`.
template <class Visit>
void for_each_sharer(const Op& op, const OperandScan& scan, int scan_cell, const Visit& visit) {
  const Extent grid = op.blocking.grid;
  if (scan.multicast == Multicast::along_row) {
    for (int col = 0; col < grid.cols; ++col) visit((scan_cell * grid.cols) + col);
  } else if (scan.multicast == Multicast::along_column) {
    for (int row = 0; row < grid.rows; ++row) visit((row * grid.cols) + scan_cell);
  } else {
    visit(scan_cell);
  }
}

OperandTraffic flat_traffic(const EpochOp& op) {
  const Queue& queue = *op.sources.front().queue;
  const std::int64_t tiles =
      ceil_div(flat_rows(op).units() * queue.blocking.ublock.cols, queue.tile.rows);
  OperandTraffic traffic{.tiles_into_core = tiles};
  for (int cell = 0; cell < op.op->blocking.grid.area(); ++cell) {
    traffic.transfers.push_back({flat_source_cell(op, cell), cell, tiles});
  }
  return traffic;
}

/// From the source's cells to the scan's, for each input.
OperandTraffic mapped_traffic(const RoutedEdge& edge, const TileMap& map) {
  OperandTraffic traffic;
  const bool cut_short = edge.kernel_broadcast > 0 && edge.window > edge.source.t;
  const std::int64_t window = cut_short ? edge.source.t : edge.window;
  std::int64_t tiles = 0;
  std::int64_t runs = 0;
  std::vector<int> streams(edge.source.grid.area());
  for (const TilePipe& pipe : map.pipes) {
    traffic.fan_in = std::max(traffic.fan_in, static_cast<int>(pipe.feeds.size()));
    traffic.repeats = std::max(traffic.repeats, pipe.tiles / pipe.period);
    std::map<int, std::int64_t> passes;
    for (const Stop stop : pipe.stops) passes[stop.cell] += stop.padding ? 0 : 1;
    const auto all_passes = std::ranges::count(pipe.stops, false, &Stop::padding);
    for (const Feed& feed : pipe.feeds) {
      if (feed.cell < 0) continue;
      tiles += feed.tiles;
      runs += feed.runs;
      traffic.fan_out = std::max(traffic.fan_out, ++streams[feed.cell]);
      const double last_pass = (feed.end - feed.first) / static_cast<double>(pipe.tiles);
      traffic.hold =
          std::max(traffic.hold, (pipe.passes_per_stop - 1 + last_pass) / pipe.passes_per_stop);
      for (const auto& [cell, count] : passes) {
        if (count == 0) continue;
        traffic.transfers.push_back(
            {feed.cell, cell, ceil_div(count * feed.tiles * edge.source.t, window * all_passes)});
      }
    }
  }
  traffic.run_tiles = runs > 0 ? tiles / runs : 1;
  const std::int64_t periods = edge.kernel_broadcast_per_t ? edge.scan.t : 1;
  traffic.tiles_into_core = edge.scan.tiles_per_cell();
  if (edge.kernel_broadcast > 0) {
    traffic.tiles_into_core = std::min(traffic.tiles_into_core, periods * edge.kernel_broadcast);
  }
  return traffic;
}

void count_sent_tiles(OperandTraffic& traffic) {
  std::map<int, std::int64_t> sent;
  for (const Transfer& transfer : traffic.transfers)
    traffic.tiles_from_core =
        std::max(traffic.tiles_from_core, sent[transfer.from] += transfer.tiles);
}

void hold_whole(const Op& op, const OperandScan& scan, OperandTraffic& traffic) {
  std::vector<Transfer> loads;
  for (const Transfer& transfer : traffic.transfers) {
    for_each_sharer(op, scan, transfer.to,
                    [&](int cell) { loads.push_back({transfer.from, cell, transfer.tiles}); });
  }
  traffic.transfers = std::move(loads);
  traffic.once = true;
}

void spread(Extent grid, int holders, OperandTraffic& traffic) {
  traffic.run_tiles = traffic.tiles_into_core / holders;
  traffic.fan_in = holders;
  traffic.fan_out = 1;
  traffic.transfers.clear();
  for (int col = 0; col < grid.cols; ++col) {
    for (int row = 0; row < holders; ++row) {
      traffic.transfers.push_back({(row * grid.cols) + col, col, traffic.run_tiles});
    }
  }
}

OperandTraffic traffic_of(const EpochOp& op, int operand, const RoutedEdge& edge,
                          const OperandScan& scan, Delivery delivery, const TileMap& map) {
  OperandTraffic traffic = mapped_traffic(edge, map);
  const Extent grid = op.op->blocking.grid;
  const int holders = spread_cores(traffic.tiles_into_core, grid.rows);
  if (delivery == Delivery::held_whole || (delivery == Delivery::held_spread && holders == 1)) {
    hold_whole(*op.op, scan, traffic);
    return traffic;
  }
  if (delivery == Delivery::held_spread) spread(grid, holders, traffic);
  for (Transfer& transfer : traffic.transfers) {
    if (delivery == Delivery::held_by_cell) transfer.from = holder_of(op, operand, transfer.from);
    transfer.to = receiving_cell(*op.op, scan, transfer.to);
  }
  traffic.from_own_cores = delivery == Delivery::held_spread || delivery == Delivery::held_by_cell;
  if (grid != scan.blocking.grid) traffic.multicast = scan.multicast;
  count_sent_tiles(traffic);
  return traffic;
}

}  // namespace

bool scatters(const Epoch& epoch, const EpochOp& op, RouteCache& cache) {
  const auto reorders = [&](const RoutedEdge& edge) {
    const TileMap& map = cache.tables().map_of(edge);
    return !map.in_order || map.piece != edge.window_tiles();
  };
  if (op.op->untilize_output) return false;
  return std::ranges::any_of(op.uses,
                             [&](Use use) {
                               return reorders(operand_edge(epoch.ops[use.op_index], use.operand));
                             }) ||
         std::ranges::any_of(op.sinks,
                             [&](const Queue* queue) { return reorders(sink_edge(op, *queue)); });
}

int receiving_cell(const Op& op, const OperandScan& scan, int scan_cell) {
  const Extent grid = op.blocking.grid;
  if (scan.multicast == Multicast::along_row) {
    return (scan_cell * grid.cols) + (scan.sent_from_end ? grid.cols - 1 : 0);
  }
  if (scan.multicast == Multicast::along_column && scan.sent_from_end) {
    return ((grid.rows - 1) * grid.cols) + scan_cell;
  }
  return scan_cell;
}

const OperandTraffic& operand_traffic(const EpochOp& consumer, int operand,
                                      const Target& /*target*/, RouteCache& cache) {
  const Op& op = *consumer.op;
  RouteCache::Tables& tables = cache.tables();
  const RoutedEdge edge = operand_edge(consumer, operand);
  Hasher key;
  key.add(edge.digest(), op.kind.type(), operand, op.grid_transpose, op.blocking.grid.rows,
          op.blocking.grid.cols);
  if (reads_flat_rows(op, operand)) {
    if (flat_rows_fault(consumer)) return tables.traffic[0];
    key.add(flat_rows(consumer).rows, consumer.sources.front().tile().rows);
    return RouteCache::Tables::remembered(tables.traffic, key.digest(),
                                          [&] { return flat_traffic(consumer); });
  }
  const OperandScan scan = operand_scan(consumer, operand);
  const Delivery delivery = delivery_of(consumer, operand);
  key.add(scan.multicast, scan.sent_from_end, delivery);
  return RouteCache::Tables::remembered(tables.traffic, key.digest(), [&] {
    const TileMap& map = tables.map_of(edge);
    return map.fault ? OperandTraffic{} : traffic_of(consumer, operand, edge, scan, delivery, map);
  });
}

const OperandTraffic& sink_traffic(const EpochOp& producer, const Queue& queue, RouteCache& cache) {
  RouteCache::Tables& tables = cache.tables();
  if (producer.op->untilize_output) return tables.traffic[0];
  const RoutedEdge edge = sink_edge(producer, queue);
  return RouteCache::Tables::remembered(tables.traffic, edge.digest(), [&] {
    const TileMap& map = tables.map_of(edge);
    OperandTraffic traffic = map.fault ? OperandTraffic{} : mapped_traffic(edge, map);
    count_sent_tiles(traffic);
    return traffic;
  });
}

}  // namespace tw
