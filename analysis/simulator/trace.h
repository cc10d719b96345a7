#pragma once

#include <string>

#include "analysis/simulator/simulation.h"

namespace tw {

/// Writes the spans of `simulation` in the Trace Event format, which Perfetto opens: a process for
/// each epoch and a track for each op, in modelled microseconds.
void write_trace(const Simulation& simulation, const std::string& path);

}  // namespace tw
