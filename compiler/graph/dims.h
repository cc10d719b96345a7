#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ir/host_interface.h"

namespace tw {

[[nodiscard]] std::int64_t volume(std::span<const std::int64_t> shape);

/// Such as `[1, 128, 384]`.
[[nodiscard]] std::string dims_text(std::span<const std::int64_t> dims);

/// The shape to which numpy would broadcast both, if there is one.
[[nodiscard]] std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b);

/// `shape` with leading axes of size 1, up to `rank` axes.
[[nodiscard]] Dims with_rank(Dims shape, std::size_t rank);

/// How far apart neighbours along each axis lie in a row-major array.
[[nodiscard]] Dims row_major_strides(const Dims& shape);

/// Element i of the result is `dims[permutation[i]]`.
[[nodiscard]] Dims permuted(const Dims& dims, const Dims& permutation);

[[nodiscard]] Dims identity_permutation(std::size_t rank);

}  // namespace tw
