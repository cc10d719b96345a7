#include "arch/harvesting.h"

#include <fmt/format.h>

#include <algorithm>

namespace tw {

std::optional<std::string> harvest_fault(const NocSpec& noc, std::span<const int> rows) {
  std::vector<int> unknown;
  for (const int row : rows) {
    if (!std::ranges::binary_search(noc.worker_ys, row)) unknown.push_back(row);
  }
  if (!unknown.empty()) {
    return fmt::format("cannot harvest row {}: the NoC rows that hold workers are {}",
                       fmt::join(unknown, " or "), fmt::join(noc.worker_ys, ", "));
  }
  if (surviving_rows(noc, rows).empty()) return "every row of workers is harvested";
  return std::nullopt;
}

std::vector<int> surviving_rows(const NocSpec& noc, std::span<const int> harvested) {
  std::vector<int> rows = noc.worker_ys;
  for (const int row : harvested) std::erase(rows, row);
  return rows;
}

}  // namespace tw
