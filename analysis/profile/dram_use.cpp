#include "analysis/profile/dram_use.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "netlist/rules/name_index.h"

namespace tw {

std::map<std::pair<int, int>, Bytes> dram_use_by_channel(const Netlist& netlist) {
  const NameIndex names(netlist);
  std::map<std::pair<int, int>, std::vector<std::pair<Bytes, Bytes>>> channels;
  for (const Queue& queue : netlist.queues) {
    if (queue.memory != Memory::dram) continue;
    const Bytes size = buffer_bytes(queue, names.is_untilized(queue));
    for (const auto& [channel, address] : queue.allocations)
      channels[{queue.device, channel}].emplace_back(address, address + size);
  }
  std::map<std::pair<int, int>, Bytes> used;
  for (auto& [channel, ranges] : channels) {
    std::ranges::sort(ranges);
    Bytes counted_to;
    for (const auto& [begin, end] : ranges) {
      if (end <= counted_to) continue;
      used[channel] += end - std::max(begin, counted_to);
      counted_to = end;
    }
  }
  return used;
}

Bytes dram_use(const Netlist& netlist) {
  Bytes total;
  for (const auto& [channel, bytes] : dram_use_by_channel(netlist)) total += bytes;
  return total;
}

}  // namespace tw
