#include "arch/harvesting.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace tw {
namespace {

/// Cards report their lost rows as a mask, which is easily copied in decimal.
std::string mask_hint(const NocSpec& noc, std::span<const int> rows) {
  if (rows.size() != 1 || rows.front() <= 0) return "";
  std::vector<int> masked;
  for (auto bits = static_cast<unsigned>(rows.front()); bits != 0; bits &= bits - 1) {
    masked.push_back(std::countr_zero(bits));
  }
  if (std::ranges::includes(noc.worker_ys, masked)) {
    return fmt::format("; if {0} is a mask, give its rows, {1}, or --harvested-rows {0:#x}",
                       rows.front(), fmt::join(masked, ","));
  }
  if (rows.front() < noc.size.rows) return "";
  return "; a mask is written in hexadecimal, with bit y for row y: 0x88 is rows 3,7";
}

}  // namespace

std::optional<std::string> harvest_fault(const NocSpec& noc, std::span<const int> rows) {
  std::vector<int> unknown;
  for (const int row : rows) {
    if (!std::ranges::binary_search(noc.worker_ys, row)) unknown.push_back(row);
  }
  if (!unknown.empty()) {
    return fmt::format("cannot harvest row {}: the NoC rows that hold workers are {}{}",
                       fmt::join(unknown, " or "), fmt::join(noc.worker_ys, ", "),
                       mask_hint(noc, rows));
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
