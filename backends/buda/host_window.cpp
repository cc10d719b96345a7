#include "backends/buda/host_window.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/buda/limits.h"
#include "placer/queue_buffers.h"
#include "support/arithmetic.h"

namespace tw {

std::set<std::string> inputs_for_window(const Netlist& netlist, const Target& target) {
  std::vector<std::pair<Bytes, const Queue*>> inputs;
  for (const Queue& queue : netlist.queues) {
    if (!buda::is_pushed_over_pcie(queue, target)) continue;
    const Bytes buffer{round_up(buffer_bytes(queue, false).count, kBufferAlignment)};
    inputs.emplace_back(buffer * queue.blocking.grid.area(), &queue);
  }
  std::ranges::sort(inputs);

  const auto [begin, end] = target.dram.peer_window;
  std::vector<Bytes> room(target.chips.size(), end - std::clamp(target.dram.reserved, begin, end));
  std::set<std::string> chosen;
  for (const auto& [bytes, queue] : inputs) {
    if (bytes > room[queue->device]) continue;
    room[queue->device] = room[queue->device] - bytes;
    chosen.insert(queue->name);
  }
  return chosen;
}

}  // namespace tw
