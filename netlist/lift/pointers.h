#pragma once

#include <cstdint>

#include "netlist/program.h"

namespace tw {

/// False when every run of `program`, and every turn of its loops, is sure to find the same value
/// in `pointer`, modulo `period`.
[[nodiscard]] bool may_move(const Program& program, const ProgramValue& pointer,
                            std::int64_t period);

}  // namespace tw
