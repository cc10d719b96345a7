#include "cli/target_flags.h"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <limits>
#include <string_view>
#include <vector>

#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

[[noreturn]] void reject(std::string_view flag, std::string_view value, std::string_view expected) {
  throw BadInput(Problem{.rule = "bad-argument",
                         .message = fmt::format("{} takes {}, not '{}'", flag, expected, value)});
}

std::optional<int> parse_count(std::string_view text, int base = 10) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end() || value < 0) return std::nullopt;
  return value;
}

Extent parse_grid(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX");
  if (cross != std::string_view::npos) {
    const int rows = parse_count(text.substr(0, cross)).value_or(0);
    const int cols = parse_count(text.substr(cross + 1)).value_or(0);
    if (rows > 0 && cols > 0) return {rows, cols};
  }
  reject("--grid", text, "rows and columns, such as 8x8");
}

std::vector<int> parse_rows(std::string_view text) {
  const auto refuse = [text] {
    reject("--harvested-rows", text, "NoC rows such as 3,7, or a mask such as 0x88");
  };
  std::vector<int> rows;
  if (text.starts_with("0x") || text.starts_with("0X")) {
    const std::optional<int> mask = parse_count(text.substr(2), 16);
    if (!mask) refuse();
    for (auto bits = static_cast<unsigned>(mask.value_or(0)); bits != 0; bits &= bits - 1) {
      rows.push_back(std::countr_zero(bits));
    }
    return rows;
  }
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(',', begin), text.size());
    const std::optional<int> row = parse_count(text.substr(begin, end - begin));
    if (!row) refuse();
    rows.push_back(row.value_or(0));
    begin = end + 1;
  }
  return rows;
}

}  // namespace

TargetOptions parse_target_flags(const TargetFlags& flags) {
  TargetOptions options;
  if (!flags.grid.empty()) options.grid = parse_grid(flags.grid);
  if (flags.chips) {
    if (*flags.chips < 1 || *flags.chips > std::numeric_limits<int>::max()) {
      reject("--chips", std::to_string(*flags.chips), "a positive count");
    }
    options.chips = static_cast<int>(*flags.chips);
  }
  if (!flags.harvested_rows.empty()) options.harvested_rows = parse_rows(flags.harvested_rows);
  if (equal_ignoring_case(flags.kernels, "vendor")) {
    options.kernels = KernelSource::vendor;
  } else if (equal_ignoring_case(flags.kernels, "fitted")) {
    options.kernels = KernelSource::fitted;
  } else if (!flags.kernels.empty()) {
    reject("--kernels", flags.kernels, "fitted or vendor");
  }
  for (const RuntimeKind kind : {RuntimeKind::buda, RuntimeKind::metalium}) {
    if (equal_ignoring_case(flags.runtime, word_of(kind))) options.runtime = kind;
  }
  if (!flags.runtime.empty() && !options.runtime)
    reject("--runtime", flags.runtime, "buda or metalium");
  return options;
}

}  // namespace tw
