#include "balancer/buffering/spare_room.h"

#include <algorithm>
#include <utility>

namespace tw {

std::vector<int> harmed_ops(const Trial& plain, const Trial& roomier) {
  std::vector<int> harmed;
  for (int op = 0; std::cmp_less(op, plain.epoch.ops.size()); ++op) {
    if (roomier.epoch.ops[op].op->overlay_size > plain.epoch.ops[op].op->overlay_size ||
        std::ranges::count(roomier.faults, op, &Trial::Fault::op_index) > 0)
      harmed.push_back(op);
  }
  return harmed;
}

}  // namespace tw
