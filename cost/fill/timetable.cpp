#include "cost/fill/timetable.h"

#include <algorithm>

namespace tw {

Timetable::Timetable(int resources, double slot_cycles)
    : slot_cycles_(slot_cycles), taken_(resources) {}

double Timetable::book(std::span<const Claim> claims, double share, double begin, double end) {
  const double span = std::max(end - begin, 1.0);
  const auto first_slot = static_cast<std::size_t>(begin / slot_cycles_);
  double through = end;
  for (const auto [resource, cycles] : claims) {
    std::vector<float>& taken = taken_[resource];
    const double amount = cycles * share;
    double served = 0;
    for (std::size_t slot = first_slot;; ++slot) {
      if (slot >= taken.size()) taken.resize(2 * (slot + 1));
      const double opens = static_cast<double>(slot) * slot_cycles_;
      const double since_begin = opens + slot_cycles_ - begin;
      const double room = std::max(0.0, std::min(slot_cycles_ - taken[slot], since_begin));
      const double waiting = (amount * std::min(1.0, since_begin / span)) - served;
      served += std::min(waiting, room);
      taken[slot] += static_cast<float>(std::min(waiting, room));
      if (since_begin < span || waiting > room) continue;
      through = std::max({through, opens + taken[slot], begin + amount});
      break;
    }
  }
  return through;
}

void Timetable::clear() {
  for (std::vector<float>& taken : taken_) taken.clear();
}

}  // namespace tw
