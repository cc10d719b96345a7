#pragma once

#include <algorithm>

#include "arch/data_format.h"

namespace tw::lowering {

/// Stands in for any greater magnitude. Masks stay finite, so that zero times one is zero.
inline constexpr float kHuge = 0x1p100F;
/// Added to padding, so that it loses to any sum of a few huge values.
inline constexpr float kHidden = -0x1p110F;

[[nodiscard]] constexpr float with_stand_in(float value) {
  return std::clamp(value, -kHuge, kHuge);
}

/// What the 16-bit floats of a format's family hold.
struct NumberRange {
  /// With five exponent bits, every huge number saturates to the same value, 131,008.
  bool saturates = false;
  float masked = 0;  ///< A number beyond this is taken for a stand-in, after some arithmetic.
  int mantissa_bits = 0;

  [[nodiscard]] static NumberRange of(DataFormat format);
  /// A neighbour of `value` that a constant holds without rounding.
  [[nodiscard]] float nearest(float value) const;
};

}  // namespace tw::lowering
