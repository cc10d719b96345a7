// Boost.Graph's cycle-ratio solver is not used: it cannot resume after a wait is shortened, which
// sizing does dozens of times for each epoch, and it leaves rings within one input undefined.
#include "cost/stalls/event_graph.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace tw {

EventGraph::Event EventGraph::add_events(int count) {
  const auto first = static_cast<Event>(first_wait_.size());
  first_wait_.resize(first_wait_.size() + count, kNone);
  return first;
}

EventGraph::WaitId EventGraph::add_wait(Event waiter, Moment awaited) {
  waits_.push_back({awaited, first_wait_[waiter]});
  return first_wait_[waiter] = wait_count() - 1;
}

void EventGraph::change_wait(WaitId wait, Moment awaited) { waits_[wait].awaited = awaited; }

EventGraph::Ring EventGraph::ring_through(Event start, const std::vector<WaitId>& followed) const {
  Ring ring;
  Event event = start;
  do {
    const Moment& awaited = waits_[followed[event]].awaited;
    ring.waits.push_back(followed[event]);
    ring.inputs_back += awaited.inputs_back;
    ring.delay += awaited.delay;
    event = awaited.event;
  } while (event != start);
  return ring;
}

std::optional<EventGraph::Ring> EventGraph::find_deadlock() {
  enum class Mark : std::uint8_t { unseen, on_path, finished };
  std::vector<Mark> marks(first_wait_.size(), Mark::unseen);
  std::vector<WaitId> followed = first_wait_;
  std::vector<Event> path;
  order_.clear();
  for (Event root = 0; std::cmp_less(root, marks.size()); ++root) {
    if (marks[root] == Mark::unseen) path.push_back(root);
    while (!path.empty()) {
      const Event event = path.back();
      marks[event] = Mark::on_path;
      if (followed[event] == kNone) {
        marks[event] = Mark::finished;
        order_.push_back(event);
        path.pop_back();
        continue;
      }
      const auto& [awaited, next] = waits_[followed[event]];
      if (awaited.inputs_back > 0 || marks[awaited.event] == Mark::finished) {
        followed[event] = next;
      } else if (marks[awaited.event] == Mark::on_path) {
        return ring_through(event, followed);
      } else {
        path.push_back(awaited.event);
      }
    }
  }
  return std::nullopt;
}

std::optional<EventGraph::Ring> EventGraph::ring_among(const std::vector<WaitId>& followed) const {
  std::vector<Event> reached_from(followed.size(), kNone);
  for (Event root = 0; std::cmp_less(root, followed.size()); ++root) {
    Event event = root;
    while (reached_from[event] == kNone && followed[event] != kNone) {
      reached_from[event] = root;
      event = waits_[followed[event]].awaited.event;
    }
    if (reached_from[event] == root) return ring_through(event, followed);
  }
  return std::nullopt;
}

// Bellman-Ford on the times of a periodic schedule. If no ring is too slow they settle. If one is,
// they rise without end, and the waits that last raised each event come to form such a ring.
std::optional<EventGraph::Ring> EventGraph::find_slow_ring(Cycles period) {
  ensure(order_.size() == first_wait_.size(), "the events have no order");
  times_.resize(order_.size());
  std::vector<WaitId> raised_by(order_.size(), kNone);
  while (true) {
    bool settled = true;
    for (const Event event : order_) {
      for (WaitId wait = first_wait_[event]; wait != kNone; wait = waits_[wait].next) {
        const Moment& awaited = waits_[wait].awaited;
        const Cycles time = times_[awaited.event] + awaited.delay - period * awaited.inputs_back;
        if (time <= times_[event]) continue;
        times_[event] = time;
        raised_by[event] = wait;
        settled = false;
      }
    }
    if (settled) return std::nullopt;
    if (std::optional<Ring> ring = ring_among(raised_by)) return ring;
  }
}

Cycles EventGraph::first_input_time(WaitId wait_limit) const {
  ensure(order_.size() == first_wait_.size(), "the events have no order");
  std::vector<Cycles> times(order_.size());
  Cycles last;
  for (const Event event : order_) {
    for (WaitId wait = first_wait_[event]; wait != kNone; wait = waits_[wait].next) {
      const Moment& awaited = waits_[wait].awaited;
      if (wait >= wait_limit || awaited.inputs_back > 0) continue;
      times[event] = std::max(times[event], times[awaited.event] + awaited.delay);
    }
    last = std::max(last, times[event]);
  }
  return last;
}

}  // namespace tw
