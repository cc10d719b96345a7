#pragma once

#include <span>
#include <vector>

#include "cost/fill/core_times.h"
#include "cost/fill/intakes.h"
#include "cost/fill/timetable.h"

namespace tw {

/// An intake that waits for no op, and so begins to fetch as soon as the epoch does.
class MemoryReader {
 public:
  /// It fetches as many of `inputs` as its buffer holds, and at least one. `core` makes room for
  /// it.
  MemoryReader(const Intake& intake, const CoreTimes& core, int inputs);

  /// Books the reads of all `readers` in the order of time. Until it is known when their cores make
  /// room, they only fill their buffers.
  static void take_turns(std::span<MemoryReader> readers, Timetable& timetable);

  /// When the first `count` granules are on their way. If those of a later input would be late for
  /// their turn, one `pace` after the input before, these are taken to be as late.
  [[nodiscard]] double fetched(double count, double pace) const;

 private:
  /// Returns when `count` granules from `first` on are through.
  double book(Timetable& timetable, double first, double count, double now) const;
  [[nodiscard]] double read_by(double count) const;

  const Intake* intake_;
  const CoreTimes* core_;
  double granules_;
  double read_granules_ = 1;
  std::vector<double> reads_;  // When each is through.
};

}  // namespace tw
