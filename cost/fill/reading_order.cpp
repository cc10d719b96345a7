#include "cost/fill/reading_order.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/fused_steps.h"

namespace tw {
namespace {

/// A slice begins on the strip that ended the one before, and spends as long on each of its strips.
Reading sparse_reading(double strips, double share, int slices, std::span<const int> last_strips) {
  const auto last_strip = [&](int slice) {
    if (slice < 0) return 0.0;
    if (std::cmp_less(slice, last_strips.size()))
      return std::min(strips - 1, 1.0 * last_strips[slice]);
    return parts_begun((slice + 1.0) / slices, strips) - 1;
  };
  const int slice = static_cast<int>(parts_begun(share, slices)) - 1;
  const double first = last_strip(slice - 1);
  const double visited = std::max(1.0, last_strip(slice) - first + 1);
  const double reached = std::max(1.0, parts_begun((share * slices) - slice, visited));
  return {first + reached, (slice + ((reached - 1) / visited)) / slices};
}

/// A splice serves one operand at a time, and waits even for the ublocks that it drops.
Reading splice_reading(const Op& op, int operand, double share) {
  const auto& splice = op.kind.get<chip::Splice>();
  const std::vector<chip::SpliceTurn>& turns = splice.turns;
  const auto slice_ublocks = static_cast<double>(op.blocking.mblock.area());
  const auto unit = static_cast<double>(splice.unit_ublocks(op.blocking));
  double lap = 0;
  double turn_begins = 0;
  for (int index = 0; std::cmp_less(index, turns.size()); ++index) {
    if (index == operand) turn_begins = lap;
    lap += unit * std::max(1, turns[index].length);
  }
  const double ublocks = slice_ublocks * op.blocking.t;
  const double made = parts_begun(share, ublocks);
  if (made <= turn_begins) return {};
  const auto [index, length, stride] = turns[operand];
  const double laps = std::floor((made - 1 - turn_begins) / lap);
  const double began = turn_begins + (laps * lap);
  const double skipped = ((laps * (index + stride)) + index) * unit;
  if (made - began <= length * unit) return {skipped + made - began, (made - 1) / ublocks};
  return {skipped + (stride * unit), (began + (length * unit)) / ublocks};
}

/// The share of a ublock's work that a fused op does before it first reads `operand`.
double work_before_reading(const EpochOp& op, int operand) {
  const SubOp* reader = op.fused != nullptr ? first_reader(*op.fused, operand) : nullptr;
  if (reader == nullptr || reader->mblock != op.op->blocking.mblock) return 0;
  double before = 0;
  double all = 0;
  for (const std::vector<SubOp>& schedule : op.fused->schedules) {
    for (const SubOp& step : schedule) {
      if (sweeps(step)) return 0;
      if (&step == reader) before = all;
      all += static_cast<double>((step.mblock * step.ublock).area());
    }
  }
  return before / all;
}

/// The ublock of an mblock that comes at `index`.
Extent ublock_at(const Blocking& blocking, std::int64_t index) {
  const auto [rows, cols] = blocking.mblock;
  const auto place = static_cast<int>(index);
  return blocking.order == UblockOrder::r ? Extent{place / cols, place % cols}
                                          : Extent{place % rows, place / rows};
}

}  // namespace

Reading reading_at(const Flow& flow, double granules, double share,
                   std::span<const int> last_strips) {
  const Op& op = *flow.op->op;
  const int operand = flow.operand;
  if (op.kind.is<chip::SparseMatmul>() && operand == 1)
    return sparse_reading(granules, share, op.blocking.t, last_strips);
  if (op.kind.is<chip::Splice>() && op.operands[operand].kernel_broadcast == 0) {
    const Reading reading = splice_reading(op, operand, share);
    return {std::min(reading.granules, granules), reading.since};
  }
  const double taken = parts_begun(share, granules);
  const auto ublocks = static_cast<double>(op.blocking.mblock.area() * op.blocking.t);
  return {taken, ((taken - 1) / granules) +
                     (work_before_reading(*flow.op, operand) / std::max(ublocks, granules))};
}

TileMakers::TileMakers(const Flow& flow) : edge_(operand_edge(*flow.op, flow.operand)) {
  if (shape_after(edge_.source.shape(), edge_.tms) == edge_.scan.shape())
    origins_.emplace(edge_.source.shape(), edge_.tms);
}

std::optional<TileMakers::Maker> TileMakers::of(int cell, std::int64_t position) const {
  if (!origins_) return Maker{};
  const Blocking& scan = edge_.scan;
  const std::int64_t slice_tiles =
      edge_.kernel_broadcast > 0 && edge_.kernel_broadcast_per_t
          ? std::min<std::int64_t>(edge_.kernel_broadcast, scan.block().area())
          : scan.block().area();
  const std::int64_t in_slice = position % slice_tiles;
  const Extent corner = ublock_at(scan, in_slice / scan.ublock.area()) * scan.ublock;
  const auto in_ublock = static_cast<int>(in_slice % scan.ublock.area());
  const std::optional<TileIndex> origin = origins_->origin_of(
      {static_cast<int>(position / slice_tiles % scan.t),
       (cell / scan.grid.cols * scan.block().rows) + corner.rows + (in_ublock / scan.ublock.cols),
       (cell % scan.grid.cols * scan.block().cols) + corner.cols + (in_ublock % scan.ublock.cols)});
  if (!origin) return std::nullopt;

  const Blocking& made = edge_.source;
  const Extent block = made.block();
  const std::int64_t down = origin->row % block.rows / made.ublock.rows;
  const std::int64_t across = origin->col % block.cols / made.ublock.cols;
  const auto earlier =
      static_cast<double>(made.order == UblockOrder::r ? (down * made.mblock.cols) + across
                                                       : (across * made.mblock.rows) + down);
  return Maker{(origin->row / block.rows * made.grid.cols) + (origin->col / block.cols),
               (origin->t + ((earlier + 1) / static_cast<double>(made.mblock.area()))) / made.t};
}

}  // namespace tw
