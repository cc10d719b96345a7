#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tw {

[[nodiscard]] bool equal_ignoring_case(std::string_view a, std::string_view b);

/// The member of `known` that `word` most likely meant, or empty when none is near.
[[nodiscard]] std::string nearest_word(std::string_view word, std::span<const std::string> known);

}  // namespace tw
