#pragma once

#include <set>
#include <string>
#include <string_view>

namespace tw::profiling {

/// `name` with `*` for the number of each layer: `/layer.3/ff` becomes `/layer.*/ff`.
[[nodiscard]] std::string in_any_layer(std::string_view name);

/// The only one of `names`, or else what they are in any layer.
[[nodiscard]] std::string common_name(const std::set<std::string>& names);

/// The path of a node without its last part. A node that is in no module, or in one that has only a
/// number, stands for itself.
[[nodiscard]] std::string module_of(const std::string& source);

/// To three digits, in powers of ten: `117 MB`.
[[nodiscard]] std::string bytes_text(double bytes);

[[nodiscard]] std::string percent(double share);

}  // namespace tw::profiling
