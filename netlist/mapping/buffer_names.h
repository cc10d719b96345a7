#pragma once

#include <string>

#include "netlist/mapping/dataflow.h"
#include "netlist/mapping/schedule.h"

namespace tw {

/// `buffer_<place>_<producer>_<consumer>`, counting from the producer. A second edge between the
/// same two ops adds `_<operand>`.
[[nodiscard]] std::string nop_name(const Dataflow& dataflow, EdgeKey edge, int place);
[[nodiscard]] std::string buffer_queue_name(const Dataflow& dataflow, EdgeKey edge);
[[nodiscard]] std::string fan_out_name(const Dataflow& dataflow, NodeId producer, int branch);

}  // namespace tw
