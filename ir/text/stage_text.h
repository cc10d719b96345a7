#pragma once

#include <string>

#include "ir/dataflow.h"
#include "ir/schedule.h"

namespace tw {

// The text forms of the values between the stages: YAML, with a line for each node or op. They are
// for reading and for tests, and no stored format. Each parser throws BadInput.

/// It leaves out the values of constants, and of a sparse matrix's tiles.
[[nodiscard]] std::string to_text(const Dataflow& dataflow);
[[nodiscard]] Dataflow parse_dataflow(std::string_view text);

[[nodiscard]] std::string to_text(const Schedule& schedule, const Dataflow& dataflow);
[[nodiscard]] Schedule parse_schedule(std::string_view text, const Dataflow& dataflow);

}  // namespace tw
