#include "analysis/executor/queue_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/error.h"

namespace tw::executor {

QueueState::QueueState(const Queue& queue, const Supply* supply, Trace& trace)
    : queue_(&queue), supply_(supply), trace_(&trace) {}

void QueueState::alias(QueueState& base) {
  const Queue& other = base.queue();
  if (!is_ram() || !base.is_ram() || !other.alias.empty() ||
      queue_->blocking.shape().slice() != other.blocking.shape().slice()) {
    refuse(fmt::format("an alias and its base, {}, must be rams with t-slices of one size",
                       other.name));
  }
  if (base.views_.empty()) base.views_.push_back(&base);
  base.views_.push_back(this);
  base_ = base.base_ = &base;
}

void QueueState::allocate() {
  if (queue_->fed_by_host()) return;
  local_read_ = global_read_ = write_ = 0;
  has_setting_ = false;
  slots_.clear();
}

void QueueState::begin(const SettingValues& setting) {
  // A FIFO that pops itself keeps its place from run to run, unless the program moves it.
  const bool keeps_place = !is_ram() && has_setting_ && setting.global_step != 0 &&
                           setting.global_read == setting_.global_read &&
                           setting.local_read == setting_.local_read;
  setting_ = setting;
  has_setting_ = true;
  if (!keeps_place) {
    move_local_read(setting.local_read);
    move_global_read(setting.global_read);
  }
  move_write(setting.write);
  if (setting.zero && is_ram()) store(global_read_, zeros());
}

ValueId QueueState::read() {
  if (!current_)
    current_ =
        setting_.zero && !is_ram() ? zeros() : entry_at(is_ram() ? global_read_ : local_read_);
  return *current_;
}

void QueueState::write(ValueId value) {
  store(write_ % queue_->entries, value);
  if (!is_ram()) written_.push_back(value);
  write_ = wrapped(write_ + (is_ram() ? setting_.write_step : 1));
}

void QueueState::advance() {
  if (!current_ || setting_.resident) return;
  current_.reset();
  local_read_ = wrapped(local_read_ + setting_.local_step);
  global_read_ = wrapped(global_read_ + setting_.global_step);
  popped_ += wrapped(setting_.global_step);
}

void QueueState::end() {
  current_.reset();
  if (has_setting_ && setting_.global_step == 0) local_read_ = wrapped(setting_.local_read);
  setting_.zero = false;
}

void QueueState::move_local_read(std::int64_t pointer) {
  setting_.local_read = pointer;
  local_read_ = wrapped(pointer);
}

void QueueState::move_global_read(std::int64_t pointer) {
  setting_.global_read = pointer;
  popped_ += wrapped(pointer - global_read_);
  global_read_ = wrapped(pointer);
}

void QueueState::move_write(std::int64_t pointer) {
  if (is_ram() && !setting_.read_only) write_ = wrapped(pointer);
}

std::vector<ValueId> QueueState::collect(std::int64_t limit) {
  std::vector<ValueId> values;
  limit = std::min<std::int64_t>(limit, is_ram() ? queue_->entries : entries_written());
  for (std::int64_t entry = 0; entry < limit; ++entry) {
    const ValueId value = is_ram() ? entry_at(entry) : written_[entry];
    if (value == kAbsent) break;
    values.push_back(value);
  }
  return values;
}

std::map<int, QueueState::Slice> QueueState::latest_slices() const {
  const int count = queue_->blocking.t;
  std::map<int, Slice> latest;
  for (const auto& [index, slice] : slices_) {
    if (index / count == latest_slice_ / count) latest[static_cast<int>(index % count)] = slice;
  }
  return latest;
}

/// A FIFO's pointers count to twice its entries, which tells full from empty.
std::int64_t QueueState::wrapped(std::int64_t pointer) const {
  const std::int64_t period = std::int64_t{queue_->entries} * (is_ram() ? 1 : 2);
  return ((pointer % period) + period) % period;
}

ValueId QueueState::entry_at(std::int64_t pointer) {
  const std::int64_t slot = pointer % queue_->entries;
  if (base_ != nullptr) return resliced_entry(slot);
  if (const auto held = slots_.find(slot); held != slots_.end()) return held->second;
  if (is_ram()) return supply_ != nullptr ? host_entry(slot) : zeros();
  // The host refills a FIFO as fast as it is popped.
  if (queue_->fed_by_host()) return host_entry(popped_ + wrapped(pointer - global_read_));
  refuse(fmt::format("entry {} is read before {} has written it; a chip would wait for ever", slot,
                     queue_->input));
}

ValueId QueueState::host_entry(std::int64_t number) {
  if (supply_ == nullptr) return kAbsent;
  taken_ = std::max(taken_, number + 1);
  if (supply_->repeats) number %= supply_->entries;
  if (number >= supply_->entries) return kAbsent;
  const auto [known, is_new] = host_entries_.try_emplace(number);
  if (is_new) known->second = append(*trace_, {Recipe::HostEntry{queue_, supply_, number}});
  return known->second;
}

ValueId QueueState::zeros() {
  if (!zeros_) zeros_ = append(*trace_, {Recipe::Zeros{queue_}});
  return *zeros_;
}

ValueId QueueState::resliced_entry(std::int64_t slot) {
  const int count = queue_->blocking.t;
  std::vector<ValueId> inputs;
  std::vector<int> slices;
  for (std::int64_t index = slot * count; index < (slot + 1) * count; ++index) {
    const auto held = base_->slices_.find(index);
    const Slice slice = held != base_->slices_.end() ? held->second : base_->first_contents(index);
    if (slice.value == kAbsent) return kAbsent;
    inputs.push_back(slice.value);
    slices.push_back(slice.t);
  }
  return append(*trace_, {Recipe::Resliced{queue_, std::move(slices)}, std::move(inputs)});
}

QueueState::Slice QueueState::first_contents(std::int64_t slice) {
  for (QueueState* view : views_) {
    const int count = view->queue_->blocking.t;
    if (view->supply_ == nullptr) continue;
    return {view->host_entry(slice / count), static_cast<int>(slice % count)};
  }
  return {zeros(), 0};
}

void QueueState::store(std::int64_t slot, ValueId value) {
  if (base_ == nullptr) {
    slots_[slot] = value;
    return;
  }
  const int count = queue_->blocking.t;
  base_->latest_slice_ = slot * count;
  for (int t = 0; t < count; ++t) base_->slices_[(slot * count) + t] = {value, t};
}

void QueueState::refuse(std::string why) const {
  throw Refusal({.rule = "cannot-run",
                 .subject = queue_->name,
                 .message = std::move(why),
                 .line = queue_->line.number});
}

}  // namespace tw::executor
