#include "analysis/profile/wording.h"

#include <fmt/core.h>

#include <algorithm>

namespace tw::profiling {

std::string in_any_layer(std::string_view name) {
  std::string pattern;
  for (std::size_t at = 0; at < name.size(); ++at) {
    pattern += name[at];
    if (name[at] != '.') continue;
    const std::size_t end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
    if (end == at + 1) continue;
    pattern += '*';
    at = end - 1;
  }
  return pattern;
}

std::string common_name(const std::set<std::string>& names) {
  return names.size() == 1 ? *names.begin() : in_any_layer(*names.begin());
}

std::string module_of(const std::string& source) {
  const std::size_t last = source.rfind('/');
  const bool has_name =
      last != std::string::npos && source.find_first_not_of("/.0123456789") < last;
  return has_name ? source.substr(0, last) : source;
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
    bytes /= 1000;
  }
  return fmt::format("{:.1f} TB", bytes);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace tw::profiling
