#include "cost/kernel_buffers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "cost/traffic/edge.h"
#include "ir/ops/model.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// What an input buffer holds however small its granule is.
Bytes input_floor(const EpochOp& op, int operand, Bytes tile) {
  if (op.op->operands[operand].kernel_broadcast > 0) return {};
  const ChipOp& kind = op.op->kind;
  if (kind.role(operand).form == OperandRole::Form::encoding) return {};
  if (const std::int64_t tiles = kind->intake(op, operand).least_tiles; tiles > 0)
    return tile * tiles;
  // The count of tiles is a power of two: the floor over the power of two nearest a tile's size.
  const auto below = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(tile.count));
  const std::int64_t nearest = 2 * tile.count > 3 * below ? 2 * below : below;
  const Bytes floor = tile * (kInputFloor.count / nearest);
  const std::int64_t operands = std::ssize(op.op->operands);
  const bool shared = kind.traits().operands == OpTraits::kAnyOperands;
  return shared && operands > 3 ? floor * 3 / operands : floor;
}

void add_operand(const EpochOp& op, int operand, L1Use& use) {
  const Bytes tile = input_tile_bytes(op, operand);
  const Extent grid = op.op->blocking.grid;
  switch (delivery_of(op, operand)) {
    case Delivery::held_whole: {
      // What a broadcast repeats may be held only once.
      const std::int64_t tiles = tiles_read(op, operand);
      const bool repeats = contains(op.op->operands[operand].tms, TmKind::broadcast);
      use.resident += tile * (repeats ? std::min(tiles, input_granule(op, operand)) : tiles);
      return;
    }
    case Delivery::held_spread: {
      const std::int64_t tiles = tiles_read(op, operand);
      const int cores = spread_cores(tiles, grid.rows);
      use.resident += tile * (tiles / cores);
      if (cores == 1) return;
      break;
    }
    case Delivery::held_by_cell: {
      const Blocking& queue = op.sources[operand].blocking();
      // Where the cells do not cover the grid, different operands may load different cores.
      const bool everywhere = queue.grid.rows >= grid.rows || use.resident == Bytes{};
      const std::int64_t cells = std::max(queue.grid.rows / grid.rows, everywhere ? 1 : 0) *
                                 std::int64_t{ceil_div(queue.grid.cols, grid.cols)};
      const bool counted = std::any_of(
          op.sources.begin(), op.sources.begin() + operand,
          [&](const Source& earlier) { return earlier.queue == op.sources[operand].queue; });
      if (!counted && !contains(op.op->operands[operand].tms, TmKind::unpad)) {
        use.resident += tile * (cells * queue.tiles_per_cell());
      }
      break;
    }
    case Delivery::from_op:
    case Delivery::from_queue:
      break;
  }
  use.inputs += tile * input_buffer_tiles(op, operand);
}

}  // namespace

std::int64_t tiles_read(const EpochOp& op, int operand) {
  const Operand& read = op.op->operands[operand];
  const Blocking scan = operand_scan(op, operand).blocking;
  if (read.kernel_broadcast == 0) return scan.tiles_per_cell();
  return std::min(scan.tiles_per_cell(),
                  std::int64_t{read.kernel_broadcast} * (read.kernel_broadcast_per_t ? scan.t : 1));
}

std::int64_t input_granule(const EpochOp& op, int operand) {
  const int period = op.op->operands[operand].kernel_broadcast;
  return period > 0 ? period : std::max<std::int64_t>(op.op->kind->intake(op, operand).granule, 1);
}

std::int64_t input_buffer_tiles(const EpochOp& op, int operand) {
  const Operand& read = op.op->operands[operand];
  const Bytes tile = reads_flat_rows(*op.op, operand)
                         ? untilized_tile_bytes(read.format, op.sources[operand].tile())
                         : tile_bytes(read.format, op.sources[operand].tile());
  const std::int64_t granule = input_granule(op, operand);
  const Bytes least = std::max(input_floor(op, operand, tile), tile * (2 * granule));
  if (least < tile * read.buffer_tiles) return round_up(read.buffer_tiles, granule);
  return round_up(ceil_div(least.count, tile.count), 2 * granule);
}

Bytes input_tile_bytes(const EpochOp& op, int operand) {
  const DataFormat format = op.op->operands[operand].format;
  const Extent tile = op.sources[operand].tile();
  if (!reads_flat_rows(*op.op, operand)) return tile_bytes(format, tile);
  return untilized_tile_bytes(format, tile) * op.sources[operand].blocking().ublock.cols /
         tile.rows;
}

std::int64_t output_buffer_tiles(const Op& op) {
  if (op.gradient_op || !op.kind.traits().has_output) return 0;
  const Extent block = op.blocking.block();
  // Untilized rows leave one row of ublocks at a time.
  const int rows = op.untilize_output ? op.blocking.ublock.rows : block.rows;
  return std::int64_t{op.buf_size_mb} * rows * block.cols;
}

Bytes output_tile_bytes(const Op& op) {
  return op.untilize_output ? untilized_tile_bytes(op.out_format, op.tile)
                            : tile_bytes(op.out_format, op.tile);
}

Delivery delivery_of(const EpochOp& op, int operand) {
  using enum OperandRole::Holding;
  if (op.sources[operand].op != nullptr) return Delivery::from_op;
  if (!op.sources[operand].prologue) return Delivery::from_queue;
  const OperandRole::Holding holding = op.op->kind->intake(op, operand).holding;
  if (holding != by_cell && tiles_read(op, operand) <= input_buffer_tiles(op, operand))
    return Delivery::held_whole;
  const auto pads = [](const Tm& tm) { return tm.kind == TmKind::pad || tm.kind == TmKind::unpad; };
  const bool spreads =
      holding == whole_or_spread && std::ranges::all_of(op.op->operands[operand].tms, pads);
  return spreads ? Delivery::held_spread : Delivery::held_by_cell;
}

int spread_cores(std::int64_t tiles, int rows) {
  while (tiles % rows != 0) --rows;
  return rows;
}

int holder_of(const EpochOp& op, int operand, int queue_cell) {
  const Extent grid = op.op->blocking.grid;
  const int queue_cols = op.sources[operand].blocking().grid.cols;
  int row = queue_cell / queue_cols % grid.rows;
  // The first cells go nearest to the core that multicasts them against y.
  if (op.op->kind.traits().multiplies && operand == (op.op->grid_transpose ? 0 : 1))
    row = grid.rows - 1 - row;
  return (row * grid.cols) + (queue_cell % queue_cols % grid.cols);
}

L1Use kernel_l1(const EpochOp& op) {
  const Op& fields = *op.op;
  const std::int64_t epoch_tiles = input_count_of(op) * fields.blocking.tiles_per_cell();
  const bool trimmed = input_count_of(op) * fields.blocking.t <= buffered_slices(fields);
  const std::int64_t output = output_buffer_tiles(fields);
  L1Use use{
      .output = output_tile_bytes(fields) * (trimmed ? std::min(output, epoch_tiles) : output),
      .intermediates = fields.kind->intermediates(op).bytes};
  for (int operand = 0; std::cmp_less(operand, fields.operands.size()); ++operand) {
    add_operand(op, operand, use);
  }
  return use;
}

std::optional<Problem> l1_problem(const Op& op, const L1Use& l1, const Target& target) {
  if (l1.total() <= target.core.l1_usable) return std::nullopt;
  std::string parts;
  for (const auto& [name, bytes] : {std::pair{"inputs", l1.inputs},
                                    {"output", l1.output},
                                    {"intermediates", l1.intermediates},
                                    {"prologues", l1.resident},
                                    {"pipes and tile headers", l1.pipes},
                                    {"overlay", l1.overlay}}) {
    if (bytes > Bytes{})
      parts += fmt::format("{}{} {}", parts.empty() ? "" : ", ", name, bytes.count);
  }
  return Problem{.rule = "l1-overflow",
                 .subject = op.name,
                 .message = fmt::format("a core needs {} bytes of L1 ({}); {} are usable",
                                        l1.total().count, parts, target.core.l1_usable.count),
                 .line = op.line.number};
}

}  // namespace tw
