#pragma once

#include <cstdint>
#include <span>

#include "arch/data_format.h"

// What formats and fidelity do to values. Values are always held as float32.

namespace tw {

/// One tile, row by row.
using TileValues = std::span<float, kFullTile.area()>;

/// Replaces each value by what `format` stores for it, bit for bit as Tenstorrent's backend
/// converts. Floats truncate; with under 8 exponent bits they also flush small values to zero and
/// saturate. Block floats share an exponent among 16 neighbours in a row, and round half away from
/// zero, as integers do. Raw formats hold bits and stay as they are.
void round_to_format(TileValues values, DataFormat format);

/// As `round_to_format`, but a float format takes the nearest value, ties to even. Assumed to be
/// what an accumulator of that format does.
void round_to_nearest(TileValues values, DataFormat format);

/// The bits of a float32 that the multiplier takes from one of its sides in one pass.
/// (tt-isa-documentation, WormholeB0/TensixTile/TensixCoprocessor/SrcASrcB.md.)
struct MultiplierSide {
  std::uint32_t high;  ///< Sign, exponent and the leading mantissa bits.
  std::uint32_t all;   ///< The same with the low part too. Later bits are never seen.
};
/// Operand 0 of an elementwise multiply and operand 1 of a matmul: 4 mantissa bits, then 5.
inline constexpr MultiplierSide kSourceA{0xFFF80000, 0xFFFFC000};
/// The other operand: 6 mantissa bits, then 4.
inline constexpr MultiplierSide kSourceB{0xFFFE0000, 0xFFFFE000};

/// The passes of a fidelity, gathered into at most two products:
/// `(a & a_mask) * (b & b_mask)`, plus `high(a) * low(b)` if `adds_high_a_low_b`.
struct FidelityTerms {
  std::uint32_t a_mask;
  std::uint32_t b_mask;
  bool adds_high_a_low_b;
};

/// The passes add high·high, low(a)·high(b), high(a)·low(b) and low·low, in that order.
[[nodiscard]] constexpr FidelityTerms terms_of(Fidelity fidelity) {
  return {.a_mask = fidelity == Fidelity::LoFi ? kSourceA.high : kSourceA.all,
          .b_mask = fidelity == Fidelity::HiFi4 ? kSourceB.all : kSourceB.high,
          .adds_high_a_low_b = fidelity == Fidelity::HiFi3};
}

}  // namespace tw
