#pragma once

#include <cmath>

#include "arch/data_format.h"

namespace tw::lowering {

/// The largest magnitudes that constants take. Masks stay finite, so that zero times one is zero.
struct NumberRange {
  float limit = 0;   ///< A number beyond this...
  float huge = 0;    ///< ...is replaced by this stand-in.
  float masked = 0;  ///< A number beyond this is taken for a stand-in, after some arithmetic.
  float hidden = 0;  ///< Added to padding, so that it loses to what is masked.
  int mantissa_bits = 0;
  bool is_short = false;  ///< With five exponent bits, a stand-in does not swallow what joins it.

  [[nodiscard]] static NumberRange of(DataFormat format);
  [[nodiscard]] float finite(float value) const {
    return std::abs(value) > limit ? std::copysign(huge, value) : value;
  }
  /// A neighbour of `value` that a constant holds without rounding.
  [[nodiscard]] float nearest(float value) const;
};

}  // namespace tw::lowering
