#include "compiler/target_json.h"

#include <algorithm>

namespace tw {
namespace {

std::vector<int> harvested_rows(const Target& target) {
  std::vector<int> rows;
  std::ranges::set_difference(target.noc.worker_ys, target.chips.front().worker_ys,
                              std::back_inserter(rows));
  return rows;
}

double dram_gb_per_s(const Target& target) {
  return target.dram.bytes_per_cycle() * target.clock_hz / 1e9;
}

Bytes dram_bytes(const Target& target) {
  return target.dram.channel_size * std::ssize(target.dram.channels);
}

}  // namespace

nlohmann::ordered_json target_json(const Target& target) {
  return {{"name", target.name},
          {"arch", target.arch},
          {"chips", target.chips.size()},
          {"grid", {target.grid.rows, target.grid.cols}},
          {"harvested_rows", harvested_rows(target)},
          {"clock_hz", target.clock_hz},
          {"l1_bytes", target.core.l1_total.count},
          {"l1_usable_bytes", target.core.l1_usable.count},
          {"dram_channels", target.dram.channels.size()},
          {"dram_bytes", dram_bytes(target).count},
          {"dram_gb_per_s", dram_gb_per_s(target)},
          {"ethernet_links", target.links.size()}};
}

}  // namespace tw
