#include "balancer/buffering/spare_room.h"

#include <algorithm>
#include <utility>

namespace tw {

std::vector<int> harmed_ops(const Trial& plain, const Trial& roomier) {
  std::vector<int> harmed;
  for (int op = 0; std::cmp_less(op, plain.epoch().ops.size()); ++op) {
    const bool measured = !roomier.resources.empty();
    if ((measured && roomier.resources[op].program_size > plain.resources[op].program_size) ||
        std::ranges::count(roomier.faults, op, &Trial::Fault::op_index) > 0)
      harmed.push_back(op);
  }
  return harmed;
}

}  // namespace tw
