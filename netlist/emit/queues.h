#pragma once

#include "ir/dataflow.h"
#include "netlist/emit/built_epoch.h"

namespace tw {

/// The queue that the host fills with `node`, blocked to suit its one `reader`, if it has just one.
[[nodiscard]] Queue host_queue(const Node& node, const BuildContext& context, const Op* reader,
                               int operand);

/// The queue that carries `node` to later epochs.
[[nodiscard]] Queue spill_queue(const Node& node, const Blocking& blocking,
                                const BuildContext& context);

[[nodiscard]] Queue output_queue(const Output& output, const Op& producer,
                                 const BuildContext& context);

/// The resident tiles (operand 0) or index (operand 2) of a sparse matmul.
[[nodiscard]] Queue sparse_queue(const Op& op, int operand);

}  // namespace tw
