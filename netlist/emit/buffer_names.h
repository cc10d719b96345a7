#pragma once

#include <string>

#include "ir/dataflow.h"
#include "ir/schedule.h"

namespace tw {

/// `name`, after as many underscores as set it apart from every node and output. Their names are
/// the user's, and two queues of one name would be emitted as one.
[[nodiscard]] std::string unclaimed(const Dataflow& dataflow, std::string name);

/// `buffer_<place>_<producer>_<consumer>`, counting from the producer. A second edge between the
/// same two ops adds `_<operand>`.
[[nodiscard]] std::string nop_name(const Dataflow& dataflow, EdgeKey edge, int place);
[[nodiscard]] std::string buffer_queue_name(const Dataflow& dataflow, EdgeKey edge);
[[nodiscard]] std::string fan_out_name(const Dataflow& dataflow, NodeId producer, int branch);

}  // namespace tw
