#include "balancer/candidates/links.h"

#include <algorithm>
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

/// How many tiles in a row of what `consumer` reads at a time lie together in `producer`.
int run_tiles(const Blocking& producer, const Candidate& consumer, const Compute& op, int operand,
              bool transposed) {
  Extent read = consumer.config.ublock;
  if (const auto* reduce = op.kind.as<chip::Reduce>()) {
    (reduce->dim == Axis::r ? read.rows : read.cols) = consumer.config.u_kt;
  } else if (const auto inner = role_of(op, operand).inner; inner && op.kind == OpKind::matmul) {
    (inner == Axis::r ? read.rows : read.cols) = consumer.config.u_kt;
  }
  if (transposed) return 1;
  const Extent made =
      producer.ublock.rows == 1 ? Extent{1, producer.block().cols} : producer.ublock;
  return std::gcd(made.cols, read.cols) *
         (made.cols == read.cols ? std::gcd(made.rows, read.rows) : 1);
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

Link LinkTable::between(const EdgeKey& edge, int from, int to) {
  const std::uint64_t ends =
      Hasher()
          .add(table_.class_of(edge.producer),
               (std::int64_t{table_.class_of(edge.consumer)} << 8) + edge.operand)
          .digest();
  const auto [entry, is_new] = links_.try_emplace(ends + (static_cast<std::uint64_t>(from) << 20U) +
                                                  static_cast<std::uint64_t>(to));
  if (is_new) entry->second = work_out(edge, from, to);
  return entry->second;
}

Link LinkTable::work_out(const EdgeKey& edge, int from, int to) {
  const Candidate& producer = table_.of(edge.producer)[from];
  const Candidate& consumer = table_.of(edge.consumer)[to];
  const Compute& op = problem_.op(edge.consumer);
  const Tms tms = composed(restoring_tms(producer.config),
                           reading_tms(problem_.dataflow, op, edge.operand, consumer.config));
  const TileOrigins origins(producer.blocking.shape(), tms);

  Link link = with_stacks_held(edge, producer, to, tms);
  link.in_order =
      tms.empty() && producer.blocking == consumer.blocking && op.kind.traits().tilewise;
  const TileShape shape = origins.shape();
  const OperandRole role = role_of(op, edge.operand);
  const int last_slice = op.sparse() && consumer.config.activation_copies == 1
                             ? (shape.t - 1) / consumer.blocking.t
                             : role.slices - 1;
  const std::optional<TileIndex> last =
      origins.origin_of({std::min(last_slice, shape.t - 1), shape.rows - 1, shape.cols - 1});
  link.first_slices = last ? last->t + 1 : ceil_div(producer.blocking.t, shape.t);

  const Extent shares = role.shares(consumer.config.grid);
  link.run_tiles = link.in_order
                       ? static_cast<int>(producer.blocking.block().area())
                       : run_tiles(producer.blocking, consumer, op, edge.operand, transposes(tms));
  link.fan_in =
      sources_of(origins, shares, {std::min(1, shares.rows - 1), std::min(1, shares.cols - 1)},
                 producer.blocking);
  link.fan_out = static_cast<int>(ceil_div(link.fan_in * shares.area(), producer.cores));
  return link;
}

Link LinkTable::with_stacks_held(const EdgeKey& edge, const Candidate& producer, int to,
                                 const Tms& tms) {
  if (producer.blocking.t == 1 || std::ranges::none_of(tms, &Tm::is_stack))
    return {.held_slices = 1};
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
  for (const int slices : {1, stacked_slices(tms, whole), whole}) {
    if (slices == std::exchange(tried, slices)) continue;
    source.buf_size_mb = 2 * slices;
    const RoutedEdge routed = operand_edge(consumer, operand);
    const std::optional<StreamedStack> stack = streamed_stack(routed);
    if (!stack) return {.held_slices = slices};
    if (stack->fault) continue;
    const Extent grid = routed.scan.grid;
    // A matmul's rows of cores share their weights, so they cannot take turns.
    if (problem_.op(edge.consumer).kind == OpKind::matmul && stack->rounds.rows > 1 &&
        grid.rows > 1)
      continue;
    return {
        .held_slices = slices,
        .turns = std::min(stack->rounds.rows, grid.rows) * std::min(stack->rounds.cols, grid.cols)};
  }
  return {};
}

}  // namespace tw
