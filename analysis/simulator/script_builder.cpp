#include "analysis/simulator/script_builder.h"

#include <algorithm>
#include <utility>

#include "support/arithmetic.h"

namespace tw::sim {

ScriptBuilder::ScriptBuilder(const KernelContext& context)
    : feeds_(context.feeds),
      mblock_tiles_(context.op->op->blocking.block().area()),
      slices_(context.op->op->blocking.t),
      has_output_(context.has_output),
      whole_mblocks_(context.whole_mblocks),
      progress_(context.feeds.size()) {}

void ScriptBuilder::wait(int operand, std::int64_t tiles) {
  if (!is_streamed(operand)) return;
  wait_until(operand, progress_[operand].popped + std::min(tiles, feeds_[operand].capacity));
}

void ScriptBuilder::pop(int operand, std::int64_t tiles) {
  if (is_streamed(operand)) drain_until(operand, progress_[operand].popped + tiles);
}

void ScriptBuilder::work(double weight) {
  if (weight <= 0) return;
  if (actions_.empty() || actions_.back().kind != Action::Kind::work) actions_.emplace_back();
  actions_.back().cycles += weight;
}

void ScriptBuilder::reserve_mblock() {
  reserve_until((packed_ / mblock_tiles_ + 1) * mblock_tiles_);
}

void ScriptBuilder::pack(std::int64_t tiles) {
  packed_ += tiles;
  reserve_until(whole_mblocks_ ? round_up(packed_, mblock_tiles_) : packed_);
  if (has_output_ && (!whole_mblocks_ || packed_ % mblock_tiles_ == 0)) {
    actions_.push_back({.kind = Action::Kind::push, .position = static_cast<int>(packed_)});
  }
}

void ScriptBuilder::begin_slice() {
  for (int operand = 0; operand < operands(); ++operand) {
    if (feeds_[operand].broadcast) {
      wait_until(operand, progress_[operand].popped + feeds_[operand].granule);
    }
  }
}

void ScriptBuilder::end_slice() {
  ++slice_;
  for (int operand = 0; operand < operands(); ++operand) {
    const OperandFeed& operand_feed = feeds_[operand];
    if (!operand_feed.broadcast) continue;
    const std::int64_t periods = operand_feed.tiles / operand_feed.granule;
    drain_until(operand, periods * slice_ / slices_ * operand_feed.granule);
  }
}

KernelScript ScriptBuilder::finish(double cycles) && {
  for (int operand = 0; operand < operands(); ++operand) {
    drain_until(operand, feeds_[operand].tiles);
  }
  if (packed_ < mblock_tiles_ * slices_) pack((mblock_tiles_ * slices_) - packed_);
  double weight = 0;
  for (const Action& action : actions_) weight += action.cycles;
  if (weight == 0) work(weight = 1);
  for (Action& action : actions_) action.cycles *= cycles / weight;
  return std::move(actions_);
}

bool ScriptBuilder::is_streamed(int operand) const {
  return operand < operands() && feeds_[operand].tiles > 0 && !feeds_[operand].broadcast;
}

void ScriptBuilder::wait_until(int operand, std::int64_t position) {
  position = std::min(position, feeds_[operand].tiles);
  if (position <= progress_[operand].waited) return;
  progress_[operand].waited = position;
  actions_.push_back(
      {Action::Kind::wait, static_cast<std::int16_t>(operand), static_cast<int>(position)});
}

void ScriptBuilder::drain_until(int operand, std::int64_t position) {
  Progress& progress = progress_[operand];
  position = std::min(position, feeds_[operand].tiles);
  while (progress.popped < position) {
    if (progress.waited == progress.popped) {
      wait_until(operand, progress.popped + feeds_[operand].granule);
    }
    progress.popped = std::min(position, progress.waited);
    actions_.push_back(
        {Action::Kind::pop, static_cast<std::int16_t>(operand), static_cast<int>(progress.popped)});
  }
}

void ScriptBuilder::reserve_until(std::int64_t position) {
  if (!has_output_ || position <= reserved_) return;
  reserved_ = position;
  actions_.push_back({.kind = Action::Kind::reserve, .position = static_cast<int>(position)});
}

}  // namespace tw::sim
