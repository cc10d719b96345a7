#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tw {

/// The SplitMix64 finaliser: every input bit reaches every output bit.
[[nodiscard]] constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// A 64-bit digest of a sequence of values that is the same on every platform.
class Hasher {
 public:
  template <class... Values>
  constexpr Hasher& add(const Values&... values) {
    (mix(values), ...);
    return *this;
  }
  [[nodiscard]] constexpr std::uint64_t digest() const { return state_; }

 private:
  template <class Value>
    requires std::is_integral_v<Value> || std::is_enum_v<Value>
  constexpr void mix(Value value) {
    state_ = scramble(state_ + 0x9e3779b97f4a7c15ULL + static_cast<std::uint64_t>(value));
  }
  constexpr void mix(std::string_view text) {
    mix(text.size());
    for (const char letter : text) mix(static_cast<unsigned char>(letter));
  }

  std::uint64_t state_ = 0;
};

}  // namespace tw
