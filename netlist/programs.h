#pragma once

#include <string>

#include "netlist/package.h"

// A package may hold several programs that share constants and stores. The host runs one at a time.

namespace tw {

/// Makes the one program of `part` the program `name` of `whole`. Queues of one name become one
/// queue, so those must be alike, and no op's name may be in both.
void add_program(Package& whole, Package part, const std::string& name);

/// True when its bindings belong to several programs, so that a run must choose one.
[[nodiscard]] bool has_choice_of_programs(const Package& package);

/// `package` with that program alone, and its graphs and bindings. Every queue stays. Throws
/// BadInput if there is no such program.
[[nodiscard]] Package with_only_program(Package package, const std::string& name);

}  // namespace tw
