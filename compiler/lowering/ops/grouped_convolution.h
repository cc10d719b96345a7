#pragma once

#include <optional>

#include "compiler/lowering/ops/window.h"

namespace tw::lowering {

/// A convolution as one matmul with a t-slice for each bundle of groups, so that it multiplies few
/// of the zeros between groups. Where it pays, the kernel is cut into strips of rows, whose results
/// lie side by side and are then added: fewer taps are picked, and the matmul has columns to spread
/// over. Nothing if the groups make only one bundle, or if strips are demanded and do not pay.
///
/// `weights` are `[M, C / groups, kH, kW]`, and `image` has its channels on the columns.
[[nodiscard]] std::optional<Value> convolved_by_bundles(Builder& builder, const Aligned& image,
                                                        const Value& weights,
                                                        const Sliding& sliding,
                                                        bool only_in_strips);

}  // namespace tw::lowering
