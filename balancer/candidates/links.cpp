#include "balancer/candidates/links.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "cost/traffic/stacking.h"
#include "ir/tm_algebra.h"
#include "support/arithmetic.h"
#include "support/hash.h"

namespace tw {
namespace {

/// The producer's cores that the consumer's core `cell` reads, from a lattice of its tiles. TMs
/// move rows and columns independently, so each axis can be sampled on its own.
int sources_of(const TileOrigins& origins, Extent shares, CoreIndex cell,
               const Blocking& producer) {
  constexpr int kSamples = 24;
  const TileShape shape = origins.shape();
  const Extent part{std::max(1, shape.rows / shares.rows), std::max(1, shape.cols / shares.cols)};
  const int samples = std::min(kSamples, std::max(part.rows, part.cols) * shape.t);
  std::uint64_t rows = 0;
  std::uint64_t cols = 0;
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    const auto spread = [&](std::int64_t position, int length) {
      return static_cast<int>(position * length / samples);
    };
    const std::int64_t shuffled = sample * 7 % samples;
    const TileIndex tile{spread(sample, shape.t),
                         (cell.row * part.rows) + spread(shuffled, part.rows),
                         (cell.col * part.cols) + spread(shuffled, part.cols)};
    if (const std::optional<TileIndex> origin = origins.origin_of(tile)) {
      rows |= std::uint64_t{1} << static_cast<unsigned>(origin->row / producer.block().rows);
      cols |= std::uint64_t{1} << static_cast<unsigned>(origin->col / producer.block().cols);
    }
  }
  return std::max(1, std::popcount(rows) * std::popcount(cols));
}

/// The order of a core's tiles as nested loops, the innermost first.
class TileOrder {
 public:
  explicit TileOrder(const Blocking& blocking) {
    add(Axis::c, blocking.ublock.cols);
    add(Axis::r, blocking.ublock.rows);
    const bool by_rows = blocking.order == UblockOrder::r;
    add(by_rows ? Axis::c : Axis::r, by_rows ? blocking.mblock.cols : blocking.mblock.rows);
    add(by_rows ? Axis::r : Axis::c, by_rows ? blocking.mblock.rows : blocking.mblock.cols);
  }

  void add(Axis axis, int size) {
    if (size == 1) return;
    if (count_ == 0 || loops_[count_ - 1].first != axis) loops_[count_++] = {axis, 1};
    loops_[count_ - 1].second *= size;
  }

  /// How many tiles follow one another in both orders.
  [[nodiscard]] int run_shared_with(const TileOrder& other) const {
    int run = 1;
    for (int loop = 0; loop < std::min(count_, other.count_); ++loop) {
      if (loops_[loop].first != other.loops_[loop].first) break;
      run *= std::gcd(loops_[loop].second, other.loops_[loop].second);
      if (loops_[loop].second != other.loops_[loop].second) break;
    }
    return run;
  }

 private:
  std::array<std::pair<Axis, int>, 5> loops_{};
  int count_ = 0;
};

/// Sets the runs of `link`, and whether they are whole blocks that each go to one reader.
void compare_orders(const Blocking& made, const Blocking& scan, const Tms& tms, Link& link) {
  if (transposes(tms)) return;
  TileOrder read(scan);
  bool is_plain = tms.empty();
  if (tms.size() == 1 && (tms[0].is_slice() || tms[0].is_stack())) {
    const bool down = tms[0].kind == TmKind::vslice || tms[0].kind == TmKind::vstack;
    is_plain = (down ? scan.grid.rows : scan.grid.cols) == 1;
    if (is_plain && tms[0].is_slice()) read.add(down ? Axis::r : Axis::c, tms[0].factor);
  }
  link.run_tiles = TileOrder(made).run_shared_with(read);
  link.in_order = is_plain && link.run_tiles == made.block().area();
}

}  // namespace

int stacked_slices(const Tms& tms, int slices) {
  // Slicing between the stacks lets their factors multiply far beyond what an int holds.
  int stacked = 1;
  for (const Tm& tm : tms) {
    if (tm.is_stack()) stacked = (slices / stacked) % tm.factor == 0 ? stacked * tm.factor : slices;
  }
  return stacked;
}

LinkTable::Entry& LinkTable::entry_for(std::uint64_t key) {
  const std::size_t mask = entries_.size() - 1;
  std::size_t index = (key >> 1U) & mask;
  while (entries_[index].key != key && entries_[index].key != 0) index = (index + 1) & mask;
  return entries_[index];
}

Link LinkTable::between(const EdgeKey& edge, int from, int to, int slices) {
  const std::uint64_t key =
      Hasher()
          .add((std::int64_t{table_.class_of(edge.producer)} << 32) + slices,
               (std::int64_t{table_.class_of(edge.consumer)} << 8) + edge.operand,
               (std::int64_t{from} << 32) + to)
          .digest() |
      1U;
  if (const Entry& entry = entry_for(key); entry.key == key) return entry.link;
  if (2 * ++used_ > entries_.size()) {
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(2 * entries_.size()))) {
      if (entry.key != 0) entry_for(entry.key) = entry;
    }
  }
  const Link link = work_out(edge, from, to, slices);
  entry_for(key) = {key, link};
  return link;
}

Link LinkTable::work_out(const EdgeKey& edge, int from, int to, int slices) {
  const Candidate& producer = table_.of(edge.producer)[from];
  const Candidate& consumer = table_.of(edge.consumer)[to];
  const Compute& op = problem_.op(edge.consumer);
  const Tms tms = composed(restoring_tms(producer.config),
                           reading_tms(problem_.dataflow, op, edge.operand, consumer.config));
  const TileOrigins origins(producer.blocking.shape(), tms);

  Link link = with_stacks_held(edge, producer, to, tms, slices);
  compare_orders(producer.blocking, consumer.reads[edge.operand].scan, tms, link);
  link.in_order &= link.held_slices == 1;
  const TileShape shape = origins.shape();
  const OperandRole role = role_of(op, edge.operand);
  const int last_slice = op.sparse() && consumer.config.activation_copies == 1
                             ? (shape.t - 1) / consumer.blocking.t
                             : role.slices - 1;
  const std::optional<TileIndex> last =
      origins.origin_of({std::min(last_slice, shape.t - 1), shape.rows - 1, shape.cols - 1});
  link.first_slices = last ? last->t + 1 : ceil_div(producer.blocking.t, shape.t);

  const Extent shares = role.shares(consumer.config.grid);
  link.fan_in =
      sources_of(origins, shares, {std::min(1, shares.rows - 1), std::min(1, shares.cols - 1)},
                 producer.blocking);
  // A stack that goes to its readers in turn is one stream.
  link.fan_out = static_cast<int>(
      ceil_div(link.fan_in * shares.area(), std::int64_t{producer.cores} * link.turns));
  return link;
}

Link LinkTable::with_stacks_held(const EdgeKey& edge, const Candidate& producer, int to,
                                 const Tms& tms, int least) {
  if (producer.blocking.t == 1 || std::ranges::none_of(tms, &Tm::is_stack))
    return {.held_slices = least};
  constexpr std::size_t kMostProbes = 4096;
  if (probes_.size() > kMostProbes) probes_.clear();
  std::unique_ptr<BuiltEpoch>& probe =
      probes_[(static_cast<std::uint64_t>(table_.class_of(edge.consumer)) << 20U) +
              static_cast<std::uint64_t>(to)];
  if (!probe)
    probe = build_epoch({.ops = {{edge.consumer, table_.of(edge.consumer)[to].config}}},
                        problem_.context());
  Op source{.blocking = producer.blocking,
            .out_format = problem_.dataflow.nodes[edge.producer].format};
  const int operand = problem_.op(edge.consumer).netlist_operand(edge.operand);
  EpochOp consumer = probe->epoch.ops.front();
  consumer.sources[operand] = {.op = &source, .op_index = 0};
  probe->graph.ops.front().operands[operand].tms = tms;

  const int whole = producer.blocking.t;
  int tried = 0;
  for (const int slices : {least, std::lcm(least, stacked_slices(tms, whole)), whole}) {
    if (slices == std::exchange(tried, slices)) continue;
    source.buf_size_mb = 2 * slices;
    const RoutedEdge routed = operand_edge(consumer, operand);
    const std::optional<StreamedStack> stack = streamed_stack(routed);
    if (!stack) return {.held_slices = slices, .stacks = true};
    if (stack->fault) continue;
    const Extent grid = routed.scan.grid;
    // A matmul's rows of cores share their weights, so they cannot take turns.
    if (problem_.op(edge.consumer).kind == OpKind::matmul && stack->rounds.rows > 1 &&
        grid.rows > 1)
      continue;
    return {
        .held_slices = slices,
        .turns = std::min(stack->rounds.rows, grid.rows) * std::min(stack->rounds.cols, grid.cols),
        .stacks = true};
  }
  return {};
}

}  // namespace tw
