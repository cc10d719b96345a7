#pragma once

#include <vector>

#include "support/npz.h"

namespace tw {

/// A value of this magnitude is a mask that came through, and no part of an output's scale.
inline constexpr float kLeastMaskInOutput = 0x1p88F;

/// The difference between a model's outputs and its exact ones, each over that output's norm. It is
/// folded into a few numbers with random signs, so sketches add up as the differences do and keep
/// their lengths within a few percent, however large the outputs.
class ErrorSketch {
 public:
  ErrorSketch() = default;  ///< No error.
  ErrorSketch(const Arrays& found, const Arrays& exact);

  void add(const ErrorSketch& other, float factor = 1);
  [[nodiscard]] double dot(const ErrorSketch& other) const;
  /// The relative L2 error of the output that is furthest off.
  [[nodiscard]] double worst() const;

 private:
  std::vector<float> buckets_;  // For one output after another.
};

}  // namespace tw
