#include "cost/kernel_buffers.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "netlist/routing/backend_limits.h"
#include "cost/traffic/edge.h"
#include "netlist/routing/operand_scan.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

bool has_source(const EpochOp& op, int operand) {
  return std::cmp_less(operand, op.sources.size()) &&
         (op.sources[operand].op != nullptr || op.sources[operand].queue != nullptr);
}

Extent tile_of(const EpochOp& op, int operand) {
  return has_source(op, operand) ? op.sources[operand].tile() : op.op->tile;
}

/// A flat queue that is not known yet is taken to have its reader's ublocks.
Extent source_ublock(const EpochOp& op, int operand) {
  return has_source(op, operand) ? op.sources[operand].blocking().ublock : op.op->blocking.ublock;
}

bool is_product(const Op& op) { return op.kind == OpKind::matmul || op.kind == OpKind::depthwise; }

bool contracts(const SubOp& step) {
  return step.kind == OpKind::matmul || step.kind == OpKind::reduce;
}

std::int64_t reduction_granule(Extent ublock, const Attributes& attributes) {
  if (attributes.dim == Axis::z) return ublock.area();
  return std::int64_t{attributes.u_kt} * (attributes.dim == Axis::r ? ublock.cols : ublock.rows);
}

std::int64_t product_granule(const Op& op, int operand) {
  const Attributes& attributes = op.attributes;
  const Blocking& out = op.blocking;
  if (op.is_sparse() && operand == 0) return attributes.sparse.num_sparse_tiles;
  if (op.is_sparse() && operand == 2) return 1;
  if (operand > 1) return out.ublock.area();
  const Extent strip =
      !op.is_sparse() && attributes.min_buffer_input == operand ? out.ublock : out.block();
  if (operand == 1) return std::int64_t{strip.cols} * attributes.u_kt;
  return std::int64_t{strip.rows} *
         (op.kind == OpKind::depthwise ? out.ublock.cols : attributes.u_kt);
}

/// An input that is read again after a matmul or reduce is kept for all of that step's passes.
int passes_kept(const FusedOp& fused, int operand) {
  int readers = 0;
  int passes = 1;
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    const SubOp* contraction = nullptr;
    for (const SubOp& step : schedule) {
      readers += reads(step, operand) ? 1 : 0;
      if (contracts(step)) contraction = &step;
    }
    if (readers == 1 && contraction != nullptr) passes = contraction->attributes.m_k;
  }
  return readers > 1 ? passes : 1;
}

std::int64_t fused_granule(const EpochOp& op, int operand) {
  const SubOp* step = first_reader(op, operand);
  if (step == nullptr) return op.op->blocking.ublock.area();
  std::int64_t tiles = step->ublock.area();
  if (step->kind == OpKind::reduce) tiles = reduction_granule(step->ublock, step->attributes);
  if (step->kind == OpKind::matmul) {
    tiles = std::int64_t{step->attributes.u_kt} *
            (is_left_operand(*step, operand) ? step->ublock.rows : step->ublock.cols);
  }
  return tiles * passes_kept(*op.fused, operand);
}

std::int64_t granule_by_kind(const EpochOp& op, int operand) {
  const Extent ublock = op.op->blocking.ublock;
  switch (op.op->kind) {
    case OpKind::matmul:
    case OpKind::depthwise:
      return product_granule(*op.op, operand);
    case OpKind::reduce:
      return reduction_granule(ublock, op.op->attributes);
    case OpKind::topk:
      return std::int64_t{ublock.rows} * op.op->attributes.u_kt;
    case OpKind::embedding:
      return operand == 0 ? tile_of(op, 0).rows : 1;
    case OpKind::tilizer:
      return std::int64_t{source_ublock(op, 0).rows} * tile_of(op, 0).rows;
    case OpKind::fused_op:
      return fused_granule(op, operand);
    default:
      return ublock.area();
  }
}

/// What an input buffer holds however small its granule is.
Bytes input_floor(const EpochOp& op, int operand, Bytes tile, std::int64_t granule) {
  if (op.op->operands[operand].kernel_broadcast > 0) return {};
  if (op.op->is_sparse() && (operand == 0 || operand == 2)) return {};
  const SubOp* step = first_reader(op, operand);
  if (step != nullptr && step->kind == OpKind::matmul) {
    // A fused matmul goes over its operands once for each ublock that it makes.
    const Bytes strip = tile * (2 * granule * step->attributes.m_k);
    if (!is_left_operand(*step, operand)) return strip * step->mblock.cols;
    if (step->mblock.cols > 1) return strip;
  }
  // The count of tiles is a power of two: the floor over the power of two nearest a tile's size.
  const auto below = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(tile.count));
  const std::int64_t nearest = 2 * tile.count > 3 * below ? 2 * below : below;
  const Bytes floor = tile * (buda::kInputFloor.count / nearest);
  const std::int64_t operands = std::ssize(op.op->operands);
  const bool shared = op.op->kind == OpKind::fused_op || op.op->kind == OpKind::splice;
  return shared && operands > 3 ? floor * 3 / operands : floor;
}

std::int64_t fused_intermediate_tiles(const FusedOp& fused) {
  constexpr int kMostIntermediates = 8;
  std::array<std::int64_t, kMostIntermediates> largest{};
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    for (const SubOp& step : schedule) {
      const Register out = step.output;
      if (out.kind != Register::Kind::intermed || out.index < 0 ||
          out.index >= kMostIntermediates) {
        continue;
      }
      // A matmul that makes several ublocks of a row keeps its whole left strip.
      const SubOp& last = schedule.back();
      const bool kept = step.kind != OpKind::matmul && last.kind == OpKind::matmul &&
                        last.mblock.cols > 1 && !last.operands.empty() &&
                        last.operands.front().source == out;
      largest[out.index] =
          std::max(largest[out.index], step.ublock.area() * (kept ? last.attributes.m_k : 1));
    }
  }
  std::int64_t tiles = 0;
  for (int index = 0; index < std::min(fused.intermediates, kMostIntermediates); ++index) {
    tiles += std::max<std::int64_t>(largest[index], 1);
  }
  return tiles;
}

/// What one core reads for each input, counting a kernel broadcast's period once.
std::int64_t tiles_read(const EpochOp& op, int operand) {
  const Operand& read = op.op->operands[operand];
  const Blocking scan = operand_scan(op, operand).blocking;
  if (read.kernel_broadcast == 0) return scan.tiles_per_cell();
  return std::min(scan.tiles_per_cell(),
                  std::int64_t{read.kernel_broadcast} * (read.kernel_broadcast_per_t ? scan.t : 1));
}

bool may_hold_whole(const EpochOp& op, int operand) {
  const OpKind kind = op.op->kind;
  if (op.op->is_sparse()) return operand != 1;
  if (const SubOp* step = first_reader(op, operand)) return !contracts(*step);
  return kind != OpKind::reduce && kind != OpKind::splice && kind != OpKind::topk;
}

bool may_spread(const Op& op, int operand) {
  return is_product(op) && !op.is_sparse() && operand == 1 &&
         std::ranges::all_of(op.operands[operand].tms, [](const Tm& tm) {
           return tm.kind == TmKind::pad || tm.kind == TmKind::unpad;
         });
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

std::int64_t input_granule(const EpochOp& op, int operand) {
  const int period = op.op->operands[operand].kernel_broadcast;
  return period > 0 ? period : std::max<std::int64_t>(granule_by_kind(op, operand), 1);
}

std::int64_t input_buffer_tiles(const EpochOp& op, int operand) {
  const Operand& read = op.op->operands[operand];
  const Bytes tile = reads_flat_rows(*op.op, operand)
                         ? untilized_tile_bytes(read.format, tile_of(op, operand))
                         : tile_bytes(read.format, tile_of(op, operand));
  const std::int64_t granule = input_granule(op, operand);
  const Bytes least = std::max(input_floor(op, operand, tile, granule), tile * (2 * granule));
  if (least < tile * read.buffer_tiles) return round_up(read.buffer_tiles, granule);
  return round_up(ceil_div(least.count, tile.count), 2 * granule);
}

Bytes input_tile_bytes(const EpochOp& op, int operand) {
  const DataFormat format = op.op->operands[operand].format;
  const Extent tile = tile_of(op, operand);
  if (!reads_flat_rows(*op.op, operand)) return tile_bytes(format, tile);
  return untilized_tile_bytes(format, tile) * source_ublock(op, operand).cols / tile.rows;
}

std::int64_t output_buffer_tiles(const Op& op) {
  if (op.gradient_op || op.kind == OpKind::drainer) return 0;
  const Extent block = op.blocking.block();
  // Untilized rows leave one row of ublocks at a time.
  const int rows = op.untilize_output ? op.blocking.ublock.rows : block.rows;
  return std::int64_t{op.buf_size_mb} * rows * block.cols;
}

Bytes output_tile_bytes(const Op& op) {
  return op.untilize_output ? untilized_tile_bytes(op.out_format, op.tile)
                            : tile_bytes(op.out_format, op.tile);
}

int intermediate_count(const EpochOp& op) {
  const Attributes& attributes = op.op->attributes;
  if (op.fused != nullptr) return op.fused->intermediates;
  if (op.op->kind == OpKind::topk) return 2;
  const bool spills =
      is_product(*op.op) && (attributes.m_k > 1 || attributes.bias || attributes.identity ||
                             attributes.accumulate || attributes.requant || attributes.dequant);
  const bool sums_slices =
      op.op->kind == OpKind::reduce && attributes.dim == Axis::z && attributes.z > 1;
  return spills || sums_slices || op.op->gradient_op ? 1 : 0;
}

Bytes intermediate_bytes(const EpochOp& op) {
  if (intermediate_count(op) == 0) return {};
  const Op& fields = *op.op;
  const Bytes tile = tile_bytes(fields.intermed_format, fields.tile);
  if (op.fused != nullptr) return tile * fused_intermediate_tiles(*op.fused);
  if (fields.kind == OpKind::topk) {
    Bytes pair;
    for (const Operand& operand : fields.operands) pair += tile_bytes(operand.format, fields.tile);
    return pair * fields.blocking.block().rows * fields.attributes.m_k * fields.attributes.u_kt;
  }
  if (fields.gradient_op) return tile * fields.blocking.tiles_per_cell();
  if (!fields.untilize_output && fields.intermed_format == fields.out_format) return {};
  return tile * fields.blocking.block().area();
}

Delivery delivery_of(const EpochOp& op, int operand) {
  if (!has_source(op, operand) || op.sources[operand].op != nullptr) return Delivery::from_op;
  if (!op.sources[operand].prologue) return Delivery::from_queue;
  if (may_hold_whole(op, operand) && tiles_read(op, operand) <= input_buffer_tiles(op, operand)) {
    return Delivery::held_whole;
  }
  return may_spread(*op.op, operand) ? Delivery::held_spread : Delivery::held_by_cell;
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
  if (is_product(*op.op) && operand == (op.op->grid_transpose ? 0 : 1)) row = grid.rows - 1 - row;
  return (row * grid.cols) + (queue_cell % queue_cols % grid.cols);
}

L1Use kernel_l1(const EpochOp& op, const Target& /*target*/) {
  const Op& fields = *op.op;
  const std::int64_t epoch_tiles = input_count_of(op) * fields.blocking.tiles_per_cell();
  const bool trimmed = input_count_of(op) * fields.blocking.t <= buffered_slices(fields);
  const std::int64_t output = output_buffer_tiles(fields);
  L1Use use{
      .output = output_tile_bytes(fields) * (trimmed ? std::min(output, epoch_tiles) : output),
      .intermediates = intermediate_bytes(op)};
  for (int operand = 0; std::cmp_less(operand, fields.operands.size()); ++operand) {
    add_operand(op, operand, use);
  }
  return use;
}

}  // namespace tw
