#include "arch/chip_routes.h"

#include <algorithm>

namespace tw {
namespace {

constexpr int kUnreached = -1;

struct Flood {
  std::vector<int> order;     // Nearest first.
  std::vector<int> previous;  // By chip.
};

Flood flood_from(const Target& target, int start) {
  Flood flood{{start}, std::vector<int>(target.chips.size(), kUnreached)};
  flood.previous.at(start) = start;
  for (std::size_t next = 0; next < flood.order.size(); ++next) {
    const int chip = flood.order[next];
    for (const EthernetLink& link : target.links) {
      if (link.chip_a != chip && link.chip_b != chip) continue;
      const int peer = link.chip_a == chip ? link.chip_b : link.chip_a;
      if (flood.previous[peer] != kUnreached) continue;
      flood.previous[peer] = chip;
      flood.order.push_back(peer);
    }
  }
  return flood;
}

}  // namespace

std::optional<std::vector<int>> ethernet_path(const Target& target, int from, int to) {
  const Flood flood = flood_from(target, from);
  if (flood.previous.at(to) == kUnreached) return std::nullopt;
  std::vector<int> path;
  for (int chip = to; chip != from; chip = flood.previous[chip]) path.push_back(chip);
  std::ranges::reverse(path);
  return path;
}

std::optional<int> nearest_pcie_chip(const Target& target, int chip) {
  for (const int reached : flood_from(target, chip).order) {
    if (target.chips[reached].has_pcie) return reached;
  }
  return std::nullopt;
}

std::vector<EthernetLink> links_between(const Target& target, int from, int to) {
  std::vector<EthernetLink> found;
  for (const EthernetLink& link : target.links) {
    if (link.chip_a == from && link.chip_b == to) found.push_back(link);
    if (link.chip_b == from && link.chip_a == to) {
      found.push_back({from, link.channel_b, to, link.channel_a});
    }
  }
  return found;
}

}  // namespace tw
