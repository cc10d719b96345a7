#pragma once

#include <cstdint>

#include "support/words.h"

namespace tw {

enum class ReluMode : std::uint8_t { none, min, max };
constexpr auto words_of(ReluMode) { return word_list("none", "min", "max"); }

enum class VectorMode : std::uint8_t { rc, r, c };
constexpr auto words_of(VectorMode) { return word_list("rc", "r", "c"); }

enum class SfpuThread : std::uint8_t { math, pack };
constexpr auto words_of(SfpuThread) { return word_list("math", "pack"); }

enum class StochasticRounding : std::uint8_t { none, fpu, pack, all };
constexpr auto words_of(StochasticRounding) { return word_list("none", "fpu", "pack", "all"); }

/// The `attributes` that any op may have, under the netlist's own keys. The rest are in its ChipOp,
/// and kernel broadcasts are on the Operand.
struct Attributes {
  ReluMode relu_mode = ReluMode::none;  ///< `none` unless `relu_en` is set.
  float relu_threshold = 0;
  StochasticRounding stoch_rnd_mode = StochasticRounding::none;

  // The vector unit.
  bool approximate_mode = false;
  VectorMode vector = VectorMode::rc;
  SfpuThread sfpu_execution_thread = SfpuThread::math;

  // A sum has `m_k` steps of `u_kt` tiles. 0 was not given.
  int m_k = 0;
  int u_kt = 0;

  [[nodiscard]] bool has_relu() const { return relu_mode != ReluMode::none; }
  void copy_relu(const Attributes& other) {
    relu_mode = other.relu_mode;
    relu_threshold = other.relu_threshold;
  }
  bool operator==(const Attributes&) const = default;
};

/// Whether an op's own attribute may be left out. Its `spell` calls `key(name, member, presence)`
/// for each.
enum class Presence : std::uint8_t {
  required,  ///< The backend has no default.
  stated,    ///< It may be, but we write it even at its default.
  optional,
  marker,  ///< It tells this op from another of the same type.
};

}  // namespace tw
