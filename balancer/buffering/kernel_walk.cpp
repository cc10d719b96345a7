#include "balancer/buffering/kernel_walk.h"

#include <algorithm>
#include <utility>

#include "support/arithmetic.h"

namespace tw {
namespace {

using Counts = std::span<const std::int64_t>;

/// Appends `count` holds that share `span` evenly.
void spread(std::vector<Hold>& holds, std::int64_t count, Hold span) {
  const Tick length = span.until - span.from;
  for (std::int64_t index = 0; index < count; ++index) {
    holds.push_back(
        {span.from + (index * length / count), span.from + ceil_div((index + 1) * length, count)});
  }
}

/// Completes a walk whose holds so far describe its first t-slice, of `slice_ticks`.
void repeat_for_slices(KernelWalk& walk, int slices, Tick slice_ticks) {
  walk.length = slice_ticks * slices;
  spread(walk.slices, slices, {0, walk.length});
  for (std::vector<Hold>& holds : walk.granules) {
    const std::size_t per_slice = holds.size();
    holds.resize(per_slice * slices);
    for (std::size_t index = per_slice; index < holds.size(); ++index) {
      const Hold earlier = holds[index - per_slice];
      holds[index] = {earlier.from + slice_ticks, earlier.until + slice_ticks};
    }
  }
}

/// Elementwise ops, matmuls and reductions advance through all operands at one pace. Only a bias
/// comes apart, in a pass of its own at the end of each slice.
void walk_evenly(KernelWalk& walk, const Op& op, Counts counts) {
  const int slices = op.blocking.t;
  const std::size_t summed = op.attributes.bias ? 2 : counts.size();
  Tick ticks = 1;
  for (const std::int64_t count : counts) ticks = std::max(ticks, count / slices);
  Tick end = ticks;
  for (std::size_t operand = 0; operand < counts.size(); ++operand) {
    if (counts[operand] == 0) continue;
    const Hold span = operand < summed ? Hold{0, ticks} : Hold{ticks, 2 * ticks};
    spread(walk.granules[operand], counts[operand] / slices, span);
    end = std::max(end, span.until);
  }
  repeat_for_slices(walk, slices, end);
}

/// A fused op makes one row of ublocks at a time: first each schedule that reduces runs over the
/// whole row, then the rest run for each ublock.
void walk_fused(KernelWalk& walk, const EpochOp& op, Counts counts) {
  const Blocking& blocking = op.op->blocking;
  const auto [rows, cols] = blocking.mblock;
  std::vector<Hold> reducing(counts.size());  // Within a row; empty for the other operands.
  std::vector<bool> held_whole(counts.size());
  Tick row_ticks = 0;
  for (const std::vector<SubOp>& schedule : op.fused->schedules) {
    const SubOp& last = schedule.back();
    if (last.kind != OpKind::matmul && last.kind != OpKind::reduce) continue;
    const Hold phase{row_ticks, row_ticks + std::max(1, last.attributes.m_k)};
    row_ticks = phase.until;
    for (const SubOp& step : schedule) {
      for (const SubOperand& operand : step.operands) {
        if (operand.source.kind != Register::Kind::input) continue;
        reducing[operand.source.index] = phase;
        if (step.kind == OpKind::matmul && &operand == &step.operands.back()) {
          held_whole[operand.source.index] = true;
        }
      }
    }
  }
  const Hold elementwise{row_ticks, row_ticks + cols};
  row_ticks = elementwise.until;

  for (std::size_t operand = 0; operand < counts.size(); ++operand) {
    std::vector<Hold>& holds = walk.granules[operand];
    const std::int64_t count = counts[operand] / blocking.t;
    if (held_whole[operand] || count % rows != 0) {
      holds.assign(count, {0, rows * row_ticks});
      continue;
    }
    Hold phase = reducing[operand].until > 0 ? reducing[operand] : elementwise;
    const bool narrow = count == rows;
    if (narrow) phase = {0, row_ticks};
    for (int row = 0; row < rows; ++row) {
      const Tick start = row * row_ticks;
      spread(holds, count / rows, {start + phase.from, start + phase.until});
      // Going by columns, the first column needs all of a narrow operand.
      if (narrow && blocking.order == UblockOrder::c) holds.back().from = row;
    }
  }
  repeat_for_slices(walk, blocking.t, rows * row_ticks);
}

/// A splice serves one operand at a time, and reads even the ublocks that it drops.
void walk_splice(KernelWalk& walk, const Op& op, Counts counts) {
  const bool by_slices = op.attributes.granularity == SpliceGranularity::t;
  const std::int64_t slice_ublocks = op.blocking.mblock.area();
  const std::int64_t unit = by_slices ? slice_ublocks : 1;
  std::int64_t written = 0;
  const auto read = [&](std::size_t operand, std::int64_t ublocks, bool copied) {
    for (std::int64_t ublock = 0; ublock < ublocks; ++ublock) {
      const Hold hold{walk.length, walk.length + 1};
      ++walk.length;
      if (counts[operand] > 0) walk.granules[operand].push_back(hold);
      if (!copied) continue;
      if (written++ % slice_ublocks == 0) walk.slices.push_back(hold);
      walk.slices.back().until = hold.until;
    }
  };
  while (written < slice_ublocks * op.blocking.t) {
    for (std::size_t operand = 0; operand < counts.size(); ++operand) {
      const auto [index, length, stride] = op.attributes.splice[operand];
      read(operand, index * unit, false);
      read(operand, length * unit, true);
      read(operand, (stride - length) * unit, false);
    }
  }
  for (std::size_t operand = 0; operand < counts.size(); ++operand) {
    walk.granules[operand].resize(counts[operand], {0, walk.length});
  }
}

/// The strips of the activation during which some core works on one output slice.
struct StripRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

/// A core may begin a slice on the very strip that ended the one before.
std::vector<StripRange> strips_by_slice(int slices, std::int64_t strips, const SparseLoad* sparse) {
  std::vector<StripRange> ranges;
  std::int64_t first = 0;
  for (int slice = 0; slice < slices; ++slice) {
    std::int64_t earliest = ceil_div((slice + 1) * strips, slices) - 1;
    std::int64_t latest = earliest;
    if (sparse != nullptr && !sparse->last_strips.empty()) {
      earliest = latest = sparse->last_strips.front()[slice];
      for (const std::vector<int>& core_row : sparse->last_strips) {
        earliest = std::min<std::int64_t>(earliest, core_row[slice]);
        latest = std::max<std::int64_t>(latest, core_row[slice]);
      }
    }
    ranges.push_back({std::exchange(first, std::min(earliest, strips - 1)), latest});
  }
  return ranges;
}

/// Strips stream by once. One row of cores may begin a slice while another is still finishing the
/// one before, so two slices can be open at once.
void walk_sparse(KernelWalk& walk, const Op& op, Counts counts, const SparseLoad* sparse) {
  const int slices = op.blocking.t;
  const std::int64_t strips = std::max<std::int64_t>(1, counts[1]);
  const std::vector<StripRange> ranges = strips_by_slice(slices, strips, sparse);
  const int most_open = std::min(2, op.buf_size_mb);
  std::vector<Hold> holds(strips);
  walk.slices.resize(slices);
  Tick& now = walk.length;
  int begun = 0;
  int ended = 0;
  std::int64_t freed = 0;
  // Reading a strip and writing a slice each take time. Claiming room takes next to none.
  constexpr Tick kStep = 16;
  for (std::int64_t strip = 0; strip < strips; ++strip) {
    holds[strip].from = now;
    now += kStep;
    while (true) {
      if (ended < begun && (ranges[ended].last <= strip || strip + 1 == strips)) {
        walk.slices[ended++].until = now += kStep;
      } else if (begun < std::min(slices, ended + most_open) && ranges[begun].first <= strip) {
        walk.slices[begun++].from = now++;
      } else {
        break;
      }
    }
    for (; freed <= strip && (begun == slices || freed < ranges[begun].first); ++freed) {
      holds[freed].until = now;
    }
  }
  for (std::size_t operand = 0; operand < counts.size(); ++operand) {
    walk.granules[operand].assign(counts[operand], {0, now});
  }
  if (counts[1] > 0) walk.granules[1] = std::move(holds);
}

}  // namespace

KernelWalk walk_kernel(const EpochOp& op, Counts granule_counts, const SparseLoad* sparse) {
  const std::vector<Operand>& operands = op.op->operands;
  std::vector<std::int64_t> streamed(granule_counts.begin(), granule_counts.end());
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (operands[operand].kernel_broadcast > 0) streamed[operand] = 0;
  }

  KernelWalk walk;
  walk.granules.resize(operands.size());
  if (op.op->is_sparse()) {
    walk_sparse(walk, *op.op, streamed, sparse);
  } else if (op.op->kind == OpKind::splice) {
    walk_splice(walk, *op.op, streamed);
  } else if (op.fused != nullptr) {
    walk_fused(walk, op, streamed);
  } else {
    walk_evenly(walk, *op.op, streamed);
  }

  // A kernel broadcast is held for a whole input, or a whole slice.
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (operands[operand].kernel_broadcast == 0) continue;
    spread(walk.granules[operand], granule_counts[operand], {0, walk.length});
  }
  return walk;
}

}  // namespace tw
