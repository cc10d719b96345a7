#pragma once

#include "arch/target.h"
#include "netlist/mapping/dataflow.h"

namespace tw {

/// Gives each transpose that its reader's kernel cannot make a NOP that can.
[[nodiscard]] Dataflow with_transposing_nops(Dataflow dataflow, const Features& features);

/// Gives each untilized output a NOP, unless its producer can untilize and has no other reader.
[[nodiscard]] Dataflow with_untilizing_nops(Dataflow dataflow);

/// Marks the ops that read only constants to run once, and not for every sample.
[[nodiscard]] Dataflow with_constants_hoisted(Dataflow dataflow);

}  // namespace tw
