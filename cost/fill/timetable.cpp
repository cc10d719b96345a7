#include "cost/fill/timetable.h"

#include <algorithm>
#include <utility>

namespace tw {

Timetable::Timetable(int resources, double slot_cycles)
    : slot_cycles_(slot_cycles), taken_(resources) {}

double Timetable::book(std::span<const Claim> claims, double share, double begin, double end) {
  const double span = std::max(end - begin, 1.0);
  const auto first_slot = static_cast<std::size_t>(begin / slot_cycles_);
  // What is the same for every claim, for the slots in which more of it still falls due.
  early_.clear();
  for (std::size_t slot = first_slot;; ++slot) {
    const double since_begin = (static_cast<double>(slot + 1) * slot_cycles_) - begin;
    if (since_begin >= span) break;
    early_.push_back(since_begin / span);
  }
  const std::size_t last_slot = first_slot + early_.size();
  const double first_room = (static_cast<double>(first_slot + 1) * slot_cycles_) - begin;

  double through = end;
  for (const auto [resource, cycles] : claims) {
    std::vector<float>& taken = taken_[resource];
    if (last_slot >= taken.size()) taken.resize(2 * (last_slot + 1));
    const double amount = cycles * share;
    double served = 0;
    double most_room = first_room;
    float* used = &taken[first_slot];
    for (const double due : early_) {
      const double room = std::min(std::max(0.0, slot_cycles_ - *used), most_room);
      const double before = std::exchange(served, std::min(amount * due, served + room));
      *used++ += static_cast<float>(served - before);
      most_room = slot_cycles_;
    }
    for (std::size_t slot = last_slot;; ++slot, most_room = slot_cycles_) {
      if (slot >= taken.size()) taken.resize(2 * (slot + 1));
      const double room = std::min(std::max(0.0, slot_cycles_ - taken[slot]), most_room);
      const double waiting = amount - served;
      taken[slot] += static_cast<float>(std::min(waiting, room));
      served += room;
      if (waiting > room) continue;
      through = std::max(
          {through, (static_cast<double>(slot) * slot_cycles_) + taken[slot], begin + amount});
      break;
    }
  }
  return through;
}

void Timetable::clear() {
  for (std::vector<float>& taken : taken_) taken.clear();
}

}  // namespace tw
