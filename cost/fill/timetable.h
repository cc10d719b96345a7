#pragma once

#include <span>
#include <vector>

#include "cost/fill/claims.h"

namespace tw {

/// When each link, port and DRAM channel is taken, in slots of equal length. Whoever books first
/// keeps their place.
class Timetable {
 public:
  Timetable(int resources, double slot_cycles);

  /// Books `share` of `claims`, spread evenly from `begin` to `end`. What finds no room then takes
  /// the next there is. Returns when it is through, which is no earlier than `end`.
  double book(std::span<const Claim> claims, double share, double begin, double end);
  void clear();

 private:
  double slot_cycles_;
  std::vector<std::vector<float>> taken_;  // Cycles, by resource and then slot.
  std::vector<double> early_;              // Scratch: the share of a booking that is due, by slot.
};

}  // namespace tw
