#include "balancer/candidates/blocks.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/mapping/queue_blocking.h"
#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// At most `count` of the ascending `values`, evenly spaced, with the first and the last.
std::vector<int> thinned(std::vector<int> values, std::size_t count) {
  if (values.size() <= count) return values;
  std::vector<int> kept;
  for (std::size_t index = 0; index < count; ++index)
    kept.push_back(values[index * (values.size() - 1) / (count - 1)]);
  return kept;
}

/// Cores along one axis, each with the padding that makes it divide `tiles`.
std::vector<std::pair<int, int>> cuts_of(int tiles, int most, bool may_pad) {
  std::vector<std::pair<int, int>> cuts;
  for (int cores = 1; cores <= std::min(tiles, most); ++cores) {
    if (tiles % cores == 0) cuts.emplace_back(cores, 0);
  }
  // Padding costs pipes of its own, so it is kept for counts that leave most of the chip unusable.
  const int widest = cuts.back().first;
  if (!may_pad || 2 * widest >= std::min(tiles, most)) return cuts;
  for (int cores = widest + 1; cores <= std::min(tiles, most); ++cores) {
    const int padding = round_up(tiles, cores) - tiles;
    if (padding < ceil_div(tiles, cores) && 4 * padding <= tiles) cuts.emplace_back(cores, padding);
  }
  return cuts;
}

}  // namespace

bool is_repeated(const Tms& tms) {
  return std::ranges::any_of(
      tms, [](const Tm& tm) { return tm.kind == TmKind::broadcast && tm.axis != Axis::c; });
}

bool fits_chip(Extent grid, Extent chip) {
  return (grid.rows <= chip.rows && grid.cols <= chip.cols) ||
         (grid.cols <= chip.rows && grid.rows <= chip.cols);
}

std::vector<Spread> spread_choices(const Node& node, Streaming streaming, bool may_pad,
                                   Extent chip) {
  const Compute& op = *node.compute();
  OpTraits traits = op.kind.traits();
  if (op.has_sweeps()) traits.whole_along = Axis::c;
  may_pad &= traits.pads;
  const auto cuts = [&](Axis axis) {
    const bool streamed = streaming.factor > 1 && streaming.axis == axis;
    return cuts_of(node.shape.along(axis) / (streamed ? streaming.factor : 1),
                   traits.whole_along != axis ? std::max(chip.rows, chip.cols) : 1,
                   may_pad && !streamed);
  };
  std::vector<Spread> spreads;
  const auto across = cuts(Axis::c);
  for (const auto& [rows, extra_rows] : cuts(Axis::r)) {
    for (const auto& [cols, extra_cols] : across) {
      if (fits_chip({rows, cols}, chip))
        spreads.push_back({{rows, cols}, {extra_rows, extra_cols}});
    }
  }
  return spreads;
}

std::vector<Streaming> streaming_choices(const Dataflow& dataflow, NodeId id,
                                         const Readers& readers, Bands bands) {
  const Node& node = dataflow.nodes[id];
  std::vector<Streaming> choices{{}};
  // An output that was lifted keeps its shape, and so does a store.
  for (const int output : readers.outputs) {
    if (dataflow.outputs[output].state) return choices;
    if (dataflow.outputs[output].original || dataflow.host.outputs.empty()) return choices;
  }
  Extent whole = node.shape.slice();
  for (const auto& [consumer, operand] : readers.operands) {
    const Node& reader = dataflow.nodes[consumer];
    const Tms& tms = reader.compute()->operands[operand].tms;
    // An unpad comes first on its edge, ahead of the stack that would undo the streaming.
    if (!tms.empty() && tms.front().kind == TmKind::unpad) {
      if (tms.front().tiles.rows > 0) whole.rows = 1;
      if (tms.front().tiles.cols > 0) whole.cols = 1;
    }
    if (bands == Bands::any_legal) continue;
    // Bands of what a reader repeats could not be held by a kernel broadcast, in any epoch.
    if (is_repeated(tms)) whole = {1, 1};
    // A band of a picker's rows should hold every tap of its reader's rows.
    if (node.compute()->sparse() && contains(tms, TmKind::hstack))
      whole.rows = std::gcd(whole.rows, reader.shape.t * reader.shape.rows);
  }
  constexpr std::size_t kRowFactors = 12;
  constexpr std::size_t kColumnFactors = 6;
  for (const Axis axis : {Axis::r, Axis::c}) {
    if (!can_stream(*node.compute(), axis)) continue;
    for (const int factor : axis == Axis::r ? thinned(divisors(whole.rows), kRowFactors)
                                            : thinned(divisors(whole.cols), kColumnFactors)) {
      if (factor > 1) choices.push_back({axis, factor});
    }
  }
  // Only up to so many bands of a matmul's weights get buffers of their own.
  const Streaming banded{Axis::c, largest_divisor(whole.cols, kMostBandBuffers)};
  if (node.compute()->kind.is<chip::Matmul>() && can_stream(*node.compute(), Axis::c) &&
      banded.factor > 1 && std::ranges::count(choices, banded) == 0)
    choices.push_back(banded);
  return choices;
}

std::vector<Extent> ublock_choices(const Dataflow& dataflow, const Node& node, Extent block,
                                   const Target& target) {
  const Compute& op = *node.compute();
  const int dest = dest_capacity(op.acc_format, target);
  block = op.kind->ublock_bound(dataflow, op, block);
  std::vector<Extent> ublocks;
  for (int rows = 1; rows <= dest; ++rows) {
    if (block.rows % rows != 0) continue;
    int cols = dest / rows;
    while (block.cols % cols != 0) --cols;
    ublocks.push_back({rows, cols});
  }
  std::ranges::stable_sort(ublocks, std::greater(), &Extent::area);
  constexpr std::size_t kMost = 3;
  while (ublocks.size() > kMost || 2 * ublocks.back().area() <= ublocks.front().area())
    ublocks.pop_back();
  return ublocks;
}

std::vector<int> u_kt_choices(const Dataflow& dataflow, const Node& node) {
  const Compute& op = *node.compute();
  const int count = op.kind.traits().u_kt_choices;
  return count > 1 ? thinned(divisors(inner_tiles(dataflow, op)), count) : std::vector{1};
}

}  // namespace tw
