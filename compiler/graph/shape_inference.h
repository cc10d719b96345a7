#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "compiler/graph/ops.h"

namespace tw {

inline constexpr std::size_t kMaxRank = 12;
/// Bounds every tensor and every integer field of an op, so that a product of two fits 64 bits.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 31;

/// The shape of `op`'s result. This is also where an op is validated: it throws BadInput, about
/// `name`, unless the op's fields are in range and suit its operands.
[[nodiscard]] Dims infer_shape(const ops::Any& op, std::span<const Dims> operands,
                               const std::string& name);

}  // namespace tw
