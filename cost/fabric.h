#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arch/target.h"

namespace tw {

enum class ResourceKind : std::uint8_t {
  noc_link,      ///< From one router to the next.
  noc_port,      ///< Between a router and what sits at it.
  dram_channel,  ///< One bank of it.
  pcie,
  ethernet,
};

enum class Direction : std::uint8_t { in, out };

/// NoC 0 goes right and then down; NoC 1 goes up and then left. Both wrap around.
enum class Noc : std::uint8_t { zero, one };

using ResourceId = int;
/// The resources that one transfer uses, each once.
using Route = std::vector<ResourceId>;

/// Numbers everything on a board that transfers share, densely from 0.
class Fabric {
 public:
  /// `target` must outlive it.
  explicit Fabric(const Target& target);

  [[nodiscard]] int size() const { return per_chip_ * static_cast<int>(target_->chips.size()); }
  [[nodiscard]] ResourceKind kind(ResourceId id) const;
  [[nodiscard]] Bandwidth bandwidth(ResourceId id) const;
  /// For people: `NoC0 link (3,4)->(4,4)`, `DRAM channel 2 of chip 1`.
  [[nodiscard]] std::string name(ResourceId id) const;

  [[nodiscard]] ResourceId link_along_x(int chip, Noc noc, NocNode from) const {
    return at_router(chip, noc, from) + kAlongX;
  }
  [[nodiscard]] ResourceId link_along_y(int chip, Noc noc, NocNode from) const {
    return at_router(chip, noc, from) + kAlongY;
  }
  /// `in` leads from the router into what sits at it.
  [[nodiscard]] ResourceId port(int chip, Noc noc, NocNode node, Direction direction) const {
    return at_router(chip, noc, node) + kPorts + static_cast<int>(direction);
  }
  [[nodiscard]] ResourceId dram_bank(int chip, int bank) const {
    return (chip * per_chip_) + first_dram_ + bank;
  }
  [[nodiscard]] ResourceId pcie(int chip, Direction direction) const {
    return (chip * per_chip_) + first_pcie_ + static_cast<int>(direction);
  }
  /// The direction of the link that leaves `chip`.
  [[nodiscard]] ResourceId ethernet(int chip, int channel) const {
    return (chip * per_chip_) + first_ethernet_ + channel;
  }

  /// The router after `from` on a link along x or along y.
  [[nodiscard]] NocNode next_along_x(Noc noc, NocNode from) const {
    return {step(noc, from.x, size_.cols), from.y};
  }
  [[nodiscard]] NocNode next_along_y(Noc noc, NocNode from) const {
    return {from.x, step(noc, from.y, size_.rows)};
  }
  [[nodiscard]] int hops(Noc noc, NocNode from, NocNode to) const;
  [[nodiscard]] Noc shorter_noc(NocNode from, NocNode to) const {
    return hops(Noc::zero, from, to) > hops(Noc::one, from, to) ? Noc::one : Noc::zero;
  }

 private:
  static constexpr int kAlongX = 0;
  static constexpr int kAlongY = 1;
  static constexpr int kPorts = 2;
  static constexpr int kPerNoc = 4;
  static constexpr int kPerRouter = 2 * kPerNoc;

  static int step(Noc noc, int coordinate, int size) {
    if (noc == Noc::zero) return coordinate + 1 == size ? 0 : coordinate + 1;
    return coordinate == 0 ? size - 1 : coordinate - 1;
  }
  [[nodiscard]] ResourceId at_router(int chip, Noc noc, NocNode node) const {
    return (chip * per_chip_) + (((node.y * size_.cols) + node.x) * kPerRouter) +
           (static_cast<int>(noc) * kPerNoc);
  }
  [[nodiscard]] std::string router_resource_name(int index) const;

  const Target* target_;
  Extent size_;
  int first_dram_;
  int first_pcie_;
  int first_ethernet_;
  int per_chip_;
};

}  // namespace tw
