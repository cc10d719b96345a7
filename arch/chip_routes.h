#pragma once

#include <optional>
#include <vector>

#include "arch/target.h"

namespace tw {

/// The chips that data visits after `from` on a shortest way over Ethernet, ending with `to`.
/// Nothing when no links join them.
[[nodiscard]] std::optional<std::vector<int>> ethernet_path(const Target& target, int from, int to);

/// The chip with PCIe that is fewest links from `chip`, which may be `chip` itself.
[[nodiscard]] std::optional<int> nearest_pcie_chip(const Target& target, int chip);

/// The links from `from` to `to`, each with `from` as its `chip_a`.
[[nodiscard]] std::vector<EthernetLink> links_between(const Target& target, int from, int to);

}  // namespace tw
