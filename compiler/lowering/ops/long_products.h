#pragma once

#include <optional>

#include "compiler/lowering/value.h"

// Matmuls by weights, on a chip that sums in bfloat16. It rounds after every 16 terms, and ties go
// away from zero, so a sum errs by 2% at 1,000 terms and by 7% at 4,000.

namespace tw::lowering {

/// Into how many equal parts a sum over `tiles` is cut. They are shorter where drift `compounds`.
[[nodiscard]] int parts_of_sum(int tiles, bool compounds);

/// `data` times `weights`, as a matmul for each part of the sum, and their total.
[[nodiscard]] Edge product_in_parts(Builder& builder, const Edge& data, const Tensor& weights,
                                    int parts);

/// `x` times `weights`, with what all columns of the weights share multiplied apart and added last.
/// A language model's scores all lie near some large number, at which each rounding would cost more
/// than they differ by. Nothing if the columns share little.
[[nodiscard]] std::optional<Value> centred_scores(Builder& builder, const Value& x,
                                                  const Value& weights);

}  // namespace tw::lowering
