#include "cost/fabric.h"

#include <fmt/core.h>

#include <utility>

namespace tw {

Fabric::Fabric(const Target& target)
    : target_(&target),
      size_(target.noc.size),
      first_dram_(static_cast<int>(size_.area()) * kPerRouter),
      first_pcie_(first_dram_ + target.dram.banks()),
      first_ethernet_(first_pcie_ + 2),
      per_chip_(first_ethernet_ + static_cast<int>(target.ethernet.cores.size())) {}

ResourceKind Fabric::kind(ResourceId id) const {
  const int index = id % per_chip_;
  if (index < first_dram_) {
    return index % kPerNoc < kPorts ? ResourceKind::noc_link : ResourceKind::noc_port;
  }
  if (index < first_pcie_) return ResourceKind::dram_channel;
  return index < first_ethernet_ ? ResourceKind::pcie : ResourceKind::ethernet;
}

Bandwidth Fabric::bandwidth(ResourceId id) const {
  const int index = id % per_chip_;
  if (index < first_dram_) return target_->noc.link;
  if (index < first_pcie_) return target_->dram.channel_bandwidth;
  return index < first_ethernet_ ? target_->host.bandwidth : target_->ethernet.link;
}

int Fabric::hops(Noc noc, NocNode from, NocNode to) const {
  if (noc == Noc::one) std::swap(from, to);
  const auto ahead = [](int distance, int size) {
    return distance < 0 ? distance + size : distance;
  };
  return ahead(to.x - from.x, size_.cols) + ahead(to.y - from.y, size_.rows);
}

std::string Fabric::router_resource_name(int index) const {
  const int router = index / kPerRouter;
  const NocNode node{router % size_.cols, router / size_.cols};
  const int number = index % kPerRouter / kPerNoc;
  const int slot = index % kPerNoc;
  if (slot >= kPorts) {
    const bool inward = slot - kPorts == static_cast<int>(Direction::in);
    return fmt::format("NoC{} port {} ({},{})", number, inward ? "into" : "out of", node.x, node.y);
  }
  const auto noc = static_cast<Noc>(number);
  const NocNode next = slot == kAlongX ? next_along_x(noc, node) : next_along_y(noc, node);
  return fmt::format("NoC{} link ({},{})->({},{})", number, node.x, node.y, next.x, next.y);
}

std::string Fabric::name(ResourceId id) const {
  const int index = id % per_chip_;
  std::string text;
  if (index < first_dram_) {
    text = router_resource_name(index);
  } else if (index < first_pcie_) {
    const int banks = target_->dram.banks_per_channel;
    text = fmt::format("DRAM channel {}", (index - first_dram_) / banks);
    if (banks > 1) text += fmt::format(", bank {}", (index - first_dram_) % banks);
  } else if (index < first_ethernet_) {
    text = index - first_pcie_ == static_cast<int>(Direction::in) ? "PCIe inward" : "PCIe outward";
  } else {
    text = fmt::format("Ethernet channel {}", index - first_ethernet_);
  }
  return target_->chips.size() > 1 ? fmt::format("{} of chip {}", text, id / per_chip_) : text;
}

}  // namespace tw
