#pragma once

#include <cstdint>

#include "compiler/driver/compiled.h"
#include "support/monitor.h"
#include "support/npz.h"

namespace tw::budget {

/// Relative L2 errors against an exact run, of whichever output is furthest off.
struct MeasuredError {
  double error = 0;
  /// What other inputs like these are unlikely to pass: two standard errors more.
  double cautious = 0;
};

/// The inputs on which errors are measured.
class Calibration {
 public:
  /// Takes arrays as `run` does or, where the model has a batch of one, with more rows in that
  /// axis. Throws BadInput.
  Calibration(const Arrays& given, const HostInterface& host);

  [[nodiscard]] std::int64_t samples() const { return samples_; }
  /// At most `count` samples, evenly spaced.
  [[nodiscard]] Arrays some(std::int64_t count) const;
  /// Runs `compiled` on `some(count)`. Throws Refusal if even an exact run gives NaN.
  [[nodiscard]] MeasuredError measure(const Compiled& compiled, std::int64_t count, int threads,
                                      const Monitor& monitor) const;

 private:
  Arrays arrays_;  // Each has a leading axis of samples.
  std::int64_t samples_ = 1;
};

}  // namespace tw::budget
