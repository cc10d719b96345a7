#pragma once

#include "backends/platform.h"
#include "compiler/driver/options.h"
#include "compiler/graph/product_ranges.h"
#include "compiler/lowering/lower.h"

/// What a target's arithmetic asks of lowering.
namespace tw {

/// `options` with the `defaults` of its overrides in the place of its precision.
[[nodiscard]] CompileOptions with_defaults_applied(CompileOptions options);

/// Warns of a format that `target` computes in another.
[[nodiscard]] LoweringOptions lowering_options(const Platform& target, const Precision& precision,
                                               Problems& warnings);

/// What follows from final formats and modes. It replaces the ops that `target` would look up in a
/// table, unless `options` allow that, and spares pickers the passes that add nothing. A chip
/// without wide sums makes those that `ranges` allow in Float16.
[[nodiscard]] Dataflow with_arithmetic_settled(Dataflow dataflow, const Platform& target,
                                               const CompileOptions& options,
                                               const ProductRanges& ranges = {});

}  // namespace tw
