#pragma once

#include <array>
#include <string_view>

namespace tw {

template <class... Words>
constexpr auto word_list(Words... words) {
  return std::array<std::string_view, sizeof...(Words)>{words...};
}

/// For an enum that has a `words_of` beside it, which spells its values in order.
template <class Enum>
constexpr std::string_view word_of(Enum value) {
  return words_of(value)[static_cast<std::size_t>(value)];
}

}  // namespace tw
