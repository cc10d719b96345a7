#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/ops.h"
#include "compiler/lowering/value.h"

namespace tw::lowering {

/// A kernel sliding over the pixels of `[N, C, H, W]`. Pixels and taps count row by row.
struct Sliding {
  ops::Window window;
  ops::Pair input;  ///< Height and width.
  ops::Pair output;

  [[nodiscard]] std::int64_t taps() const { return window.kernel[0] * window.kernel[1]; }
  [[nodiscard]] std::int64_t input_pixels() const { return input[0] * input[1]; }
  [[nodiscard]] std::int64_t output_pixels() const { return output[0] * output[1]; }
  /// The row and column that a tap reads for an output pixel. They may lie in the padding.
  [[nodiscard]] ops::Pair position(std::int64_t pixel, std::int64_t tap) const;
  /// The input pixel there, if there is one.
  [[nodiscard]] std::optional<std::int64_t> source(std::int64_t pixel, std::int64_t tap) const;
  /// The taps that ever read a pixel; never none.
  [[nodiscard]] Dims useful_taps() const;
  /// True when each output pixel reads only the input pixel in its own place.
  [[nodiscard]] bool is_pointwise() const;
};

[[nodiscard]] inline ops::Pair image_size(const Dims& shape) { return {shape[2], shape[3]}; }

enum class Border : std::uint8_t {
  zero,
  repeat,  ///< A tap that misses the image reads another pixel of the same window.
};

/// Copies, for each of `taps`, the pixel that it reads for each output pixel of each image. The
/// result is one slice. It goes down the output in bands of `band` tile rows, and each band has
/// all its taps together, so that it needs only a few neighbouring rows of the input.
[[nodiscard]] Edge picked_taps(Builder& builder, const Aligned& image, const Sliding& sliding,
                               const Dims& taps, int band, Border border);

}  // namespace tw::lowering
