#include "placer/epoch_placer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "netlist/rules/routing_rules.h"

namespace tw {
namespace {

// What an attempt and a look at every link cost, counted in legs routed.
constexpr std::int64_t kAttemptWork = 15;
constexpr std::int64_t kStockWork = 30;
/// A small epoch has settled once it has been routed this many times over.
constexpr std::int64_t kSweeps = 600;

}  // namespace

void put(Op& op, Spot spot) {
  op.location = spot.corner;
  op.grid_transpose = spot.transposed;
}

void GraphPlan::publish() const {
  for (std::size_t piece = 0; piece < ops.size(); ++piece)
    put(*ops[piece], floorplan.spots()[piece]);
}

EpochPlacer::EpochPlacer(const EpochTraffic& epoch, Phase phase, std::span<GraphPlan> graphs,
                         const QueueBuffers& buffers, const std::vector<bool>& settled,
                         BankLevels& levels, const Platform& target)
    : epoch_(*epoch.epoch),
      target_(target),
      floor_(epoch.floor(phase)),
      graphs_(graphs),
      buffers_(buffers),
      settled_(settled),
      levels_(levels),
      loads_(epoch, phase, buffers, target),
      sweep_work_(loads_.work() + kAttemptWork),
      positions_(epoch_.ops.size()),
      op_indices_(graphs.size()) {
  for (int graph = 0; std::cmp_less(graph, graphs.size()); ++graph) {
    for (const Op* op : graphs[graph].ops) {
      const auto index =
          static_cast<int>(std::ranges::find(epoch_.ops, op, &EpochOp::op) - epoch_.ops.begin());
      positions_[index] = {graph, static_cast<int>(op_indices_[graph].size())};
      op_indices_[graph].push_back(index);
      movable_.ops.push_back(index);
    }
  }
  for (const int buffer : loads_.buffers()) {
    if (is_free(buffer)) movable_.buffers.push_back(buffer);
  }
  take_stock();
}

bool EpochPlacer::is_free(int buffer) const {
  return !settled_[buffer] && levels_.is_movable(buffer);
}

/// Notes what is hottest now, and keeps the arrangement if it is the best so far.
void EpochPlacer::take_stock() {
  const LinkLoads::Peaks peaks = loads_.peaks();
  if (std::exchange(hottest_, peaks.hottest) != peaks.hottest)
    hot_ = loads_.ends_across(peaks.hottest);
  Arrangement now{.phase_cycles = std::round(std::max({floor_, peaks.link, peaks.port})),
                  .link_cycles = std::round(peaks.link)};
  if (best_ && !now.beats(*best_)) return;
  if (!graphs_.empty() && !target_.runtime->placement_problems(epoch_, target_).empty()) return;
  for (const GraphPlan& graph : graphs_) now.spots.push_back(graph.floorplan.spots());
  for (const int buffer : loads_.buffers()) now.banks.push_back(buffers_[buffer].bank);
  best_ = std::move(now);
}

void EpochPlacer::adopt(const Arrangement& arrangement) {
  for (std::size_t graph = 0; graph < graphs_.size(); ++graph) {
    Floorplan::Moves moves;
    for (const Spot& spot : arrangement.spots[graph])
      moves.push_back({static_cast<int>(moves.size()), spot});
    graphs_[graph].floorplan.apply(moves);
    graphs_[graph].publish();
  }
  std::vector<BankLevels::Move> moves;
  for (std::size_t index = 0; index < arrangement.banks.size(); ++index) {
    const int buffer = loads_.buffers()[index];
    if (is_free(buffer)) moves.push_back({buffer, arrangement.banks[index]});
  }
  if (best_ && &arrangement == &*best_) {
    levels_.force(moves);
  } else if (!levels_.try_moves(moves)) {
    for (const BankLevels::Move& move : moves) levels_.try_moves({&move, 1});
  }
  loads_.update(movable_);
}

void EpochPlacer::imitate(const Arrangement& model) {
  if (model.banks.size() != loads_.buffers().size()) return;
  adopt(model);
  take_stock();
}

bool EpochPlacer::accepts(const LinkLoads::Parts& moved, double threshold) {
  const double before = loads_.strain();
  loads_.update(moved);
  if (loads_.strain() <= before * (1 + threshold)) return true;
  loads_.undo();
  return false;
}

bool EpochPlacer::try_op_move(int op, double threshold, Rng& rng) {
  const auto [graph, piece] = positions_[op];
  if (graph < 0) return false;
  GraphPlan& plan = graphs_[graph];
  const Floorplan::Moves moves = plan.floorplan.propose(piece, rng);
  if (moves.empty()) return false;
  LinkLoads::Parts moved;
  for (const Floorplan::Move& move : moves) {
    put(*plan.ops[move.piece], move.spot);
    moved.ops.push_back(op_indices_[graph][move.piece]);
  }
  const bool kept = accepts(moved, threshold);
  if (kept) {
    plan.floorplan.apply(moves);
  } else {
    plan.publish();
  }
  return kept;
}

/// Moves the buffer to another bank, or trades banks with another buffer of its chip.
bool EpochPlacer::try_buffer_move(int buffer, double threshold, Rng& rng) {
  if (!is_free(buffer)) return false;
  const int from = buffers_[buffer].bank;
  std::vector<BankLevels::Move> moves{{buffer, rng.below(levels_.bank_count())}};
  std::vector<BankLevels::Move> back{{buffer, from}};
  LinkLoads::Parts moved{.buffers = {buffer}};
  if (rng.below(2) == 0) {
    const int other = rng.pick(movable_.buffers);
    if (buffers_[other].queue->device != buffers_[buffer].queue->device) return false;
    moves = {{buffer, buffers_[other].bank}, {other, from}};
    back.push_back({other, buffers_[other].bank});
    moved.buffers.push_back(other);
  }
  if (moves.front().bank == from || !levels_.try_moves(moves)) return false;
  const bool kept = accepts(moved, threshold);
  if (!kept) levels_.force(back);
  return kept;
}

void EpochPlacer::improve(const Effort& effort, Rng& rng, const Monitor& monitor) {
  constexpr std::int64_t kAttemptsBetweenPolls = 256;
  const std::int64_t start = loads_.work();
  const auto budget =
      static_cast<double>(std::clamp<std::int64_t>(effort.work, 1, kSweeps * sweep_work_));
  std::int64_t overhead = 0;
  for (std::int64_t attempt = 0;; ++attempt) {
    const double spent = static_cast<double>(loads_.work() - start + overhead) / budget;
    const bool content = best_ && best_->link_cycles <= effort.light_enough &&
                         best_->phase_cycles <= std::max(std::round(floor_), effort.light_enough);
    if (spent >= 1 || content) break;
    if (attempt % kAttemptsBetweenPolls == 0) monitor.poll();
    const double threshold = best_ ? effort.threshold * (1 - spent) * (1 - spent) * rng.unit() : 1;
    const LinkLoads::Parts& parts = rng.below(2) == 0 ? hot_ : movable_;
    const bool moves_op = parts.buffers.empty() || (!graphs_.empty() && rng.below(2) == 0);
    const bool kept = moves_op
                          ? !parts.ops.empty() && try_op_move(rng.pick(parts.ops), threshold, rng)
                          : try_buffer_move(rng.pick(parts.buffers), threshold, rng);
    overhead += kAttemptWork + (kept ? kStockWork : 0);
    if (kept) take_stock();
  }
  if (best_) adopt(*best_);
}

}  // namespace tw
