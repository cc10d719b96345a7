#include "arch/runtime_memory.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <vector>

namespace tw {
namespace {

/// What each channel's reserved part grows by when the workers of these rows take `extra` more.
std::vector<Bytes> growth(const Target& target, const std::vector<int>& worker_ys, Bytes extra) {
  std::vector<Bytes> more(target.dram.channels.size());
  for (const int y : worker_ys) {
    for (const int x : target.noc.worker_xs)
      more[home_channel(target.dram, {x, y})] += extra * kHeldEpochs;
  }
  return more;
}

}  // namespace

std::size_t home_channel(const DramSpec& dram, NocNode core) {
  const auto remoteness = [core](NocNode port) {
    return std::tuple(port.y > core.y, std::abs(core.y - port.y), port.x > core.x,
                      std::abs(core.x - port.x));
  };
  const auto home = std::ranges::min_element(dram.channels, {}, [&](const auto& ports) {
    return remoteness(std::ranges::min(ports, {}, remoteness));
  });
  return home - dram.channels.begin();
}

Target with_larger_overlays(Target target, Bytes extra) {
  if (extra == Bytes{}) return target;
  for (Chip& chip : target.chips) {
    const std::vector<Bytes> more = growth(target, chip.worker_ys, extra);
    for (std::size_t channel = 0; channel < more.size(); ++channel)
      chip.dram_reserved[channel] += more[channel];
  }
  const Bytes most = std::ranges::max(growth(target, target.noc.worker_ys, extra));
  target.dram.reserved = std::min(target.dram.reserved + most, target.dram.channel_size);
  return target;
}

Bytes host_channel_end(const HostSpec& host, int channel) {
  // Backend, host_mem_address_map.h: a chip with a fourth channel loses its top 256 MiB of 1 GiB.
  constexpr int kShortChannel = 3;
  constexpr Bytes kLost{std::int64_t{256} << 20};
  if (channel == kShortChannel) return host.channel_size - std::min(kLost, host.channel_size / 4);
  return host.channel_size - (channel == 0 ? host.reserved : Bytes{});
}

}  // namespace tw
