#include "backends/buda/tools/descriptors.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/text.h"
#include "support/yaml.h"

namespace tw {
namespace {

constexpr std::string_view kWorkers = "functional_workers";

bool describes_whole_chip(const std::string& text, const Target& target) {
  try {
    const yaml::Document document(text, "descriptor");
    const yaml::Node& root = document.root();
    return equal_ignoring_case(root.at("arch_name").as_string(), target.arch) &&
           root.at("grid").at("x_size").as_int() == target.noc.size.cols &&
           root.at("grid").at("y_size").as_int() == target.noc.size.rows &&
           root.at(kWorkers).items().size() ==
               target.noc.worker_xs.size() * target.noc.worker_ys.size();
  } catch (const BadInput&) {
    return false;  // Those folders hold other YAML files too.
  }
}

}  // namespace

std::optional<std::string> harvested_descriptor(const std::string& text, const Target& target) {
  if (!describes_whole_chip(text, target)) return std::nullopt;
  const std::size_t open = text.find('[', text.find(kWorkers));
  const std::size_t close = text.find(']', open);
  if (close == std::string::npos) return std::nullopt;
  // Whichever rows are harvested, the backend routes as if they were the last.
  std::size_t rows = target.noc.worker_ys.size();
  for (const Chip& chip : target.chips) rows = std::min(rows, chip.worker_ys.size());
  std::string workers;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const int x : target.noc.worker_xs) {
      workers += fmt::format("{}{}-{}", workers.empty() ? "" : ", ", x, target.noc.worker_ys[row]);
    }
  }
  return text.substr(0, open + 1) + workers + text.substr(close);
}

std::string cluster_descriptor(const Target& target) {
  std::string chips;
  std::string on_pcie;
  for (std::size_t chip = 0; chip < target.chips.size(); ++chip) {
    chips += fmt::format("  {0}: [{0}, 0, 0, 0]\n", chip);
    if (target.chips[chip].has_pcie) on_pcie += fmt::format("  - {}\n", chip);
  }
  std::string links;
  for (const EthernetLink& link : target.links) {
    links += fmt::format("  - [{{chip: {}, chan: {}}}, {{chip: {}, chan: {}}}]\n", link.chip_a,
                         link.channel_a, link.chip_b, link.channel_b);
  }
  return fmt::format("chips:\n{}ethernet_connections:\n{}chips_with_mmio:\n{}", chips, links,
                     on_pcie);
}

}  // namespace tw
