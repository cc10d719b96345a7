#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arch/units.h"

namespace tw {

/// Events that happen once for every input, each as soon as all that it waits for has happened: a
/// timed marked graph (Commoner et al., 1971; Reiter, 1968). Such a graph runs for ever exactly
/// when every ring of waits reaches back to an earlier input, and then its period is the largest
/// ratio, over those rings, of delay to inputs reached back.
class EventGraph {
 public:
  using Event = int;
  using WaitId = int;

  /// `delay` after `event` of the input that came `inputs_back` earlier.
  struct Moment {
    Event event = 0;
    int inputs_back = 0;
    Cycles delay;
  };

  struct Ring {
    std::vector<WaitId> waits;
    std::int64_t inputs_back = 0;
    Cycles delay;
  };

  /// The first of `count` new events.
  Event add_events(int count);
  WaitId add_wait(Event waiter, Moment awaited);
  /// Unless `awaited` always precedes the moment it replaces, call `find_deadlock` again.
  void change_wait(WaitId wait, Moment awaited);
  [[nodiscard]] int wait_count() const { return static_cast<int>(waits_.size()); }

  /// A ring within one input, which is a deadlock.
  [[nodiscard]] std::optional<Ring> find_deadlock();

  // These two need a graph in which `find_deadlock` has found nothing.

  /// A ring that cannot keep to `period`.
  [[nodiscard]] std::optional<Ring> find_slow_ring(Cycles period);
  /// When the last event of the first input happens, if only the waits below `wait_limit` hold.
  [[nodiscard]] Cycles first_input_time(WaitId wait_limit) const;

 private:
  static constexpr int kNone = -1;
  struct Wait {
    Moment awaited;
    WaitId next = kNone;  // Of the same waiter.
  };

  [[nodiscard]] Ring ring_through(Event start, const std::vector<WaitId>& followed) const;
  [[nodiscard]] std::optional<Ring> ring_among(const std::vector<WaitId>& followed) const;

  std::vector<Wait> waits_;
  std::vector<WaitId> first_wait_;  // By waiter.
  std::vector<Event> order_;        // Within one input, the awaited come before their waiters.
  std::vector<Cycles> times_;       // Kept between searches: the last schedule is a good start.
};

}  // namespace tw
