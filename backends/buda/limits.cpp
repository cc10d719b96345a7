#include "backends/buda/limits.h"

#include <algorithm>

#include "backends/buda/streams/resources.h"

namespace tw::buda {

bool sfpu_follows_broadcast(const Blocking& op, Extent mblock, Extent ublock, int period,
                            bool per_t) {
  if (period <= 1) return true;
  const std::int64_t slip_by_row = (std::int64_t{op.mblock.rows} - mblock.cols) * ublock.area();
  const std::int64_t slip_by_slice = mblock.area() * ublock.area();
  return (mblock.rows == 1 || slip_by_row % period == 0) &&
         (op.t == 1 || per_t || slip_by_slice % period == 0);
}

Bytes overlay_setting(const Netlist& netlist, const Target& target) {
  return extra_overlay(netlist.largest_overlay(), target);
}

bool is_pushed_over_pcie(const Queue& queue, const Target& target) {
  // A FIFO of one entry holds a constant.
  return queue.fed_by_host() && queue.kind == QueueKind::queue && queue.entries > 1 &&
         queue.memory == Memory::dram && queue.device >= 0 &&
         queue.device < std::ssize(target.chips) && target.chips[queue.device].has_pcie;
}

}  // namespace tw::buda
