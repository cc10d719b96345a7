#pragma once

#include "analysis/simulator/script_builder.h"
#include "netlist/epochs.h"

namespace tw::sim {

/// Writes one t-slice of a fused op, in the loop nest that the backend generates for it: over the
/// output's ublocks, then the schedules, then `m_k` where a matmul or reduce ends the schedule.
void write_fused_slice(const EpochOp& op, ScriptBuilder& script);

}  // namespace tw::sim
