#pragma once

#include "ir/text/read_values.h"
#include "netlist/program.h"

namespace tw {

/// `entry` has the program's name as its key. An instruction that is bad goes to `errors`.
[[nodiscard]] Program read_program(const yaml::Node& entry, ReadErrors& errors);

}  // namespace tw
