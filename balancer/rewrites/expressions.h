#pragma once

#include <optional>

#include "ir/dataflow.h"

/// Which ops can be steps of one fused op, and what that op is.
namespace tw {

/// An elementwise or fused op that can join others.
[[nodiscard]] bool is_fusable(const Node& node);
/// A maximum along rows, or a product with one column of constant tiles, that can join them too.
[[nodiscard]] bool is_fusable_sweep(const Dataflow& dataflow, const Node& node);

/// The same op as a fused expression, with every attribute on its step.
[[nodiscard]] Compute as_expression(const Node& node);

/// The expression of `consumer` with that of its producer `from` put ahead of it. What several
/// sweeps need of the producer is computed again for each.
[[nodiscard]] std::optional<Compute> merged(const Dataflow& dataflow, const Node& consumer,
                                            NodeId from);

}  // namespace tw
