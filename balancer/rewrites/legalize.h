#pragma once

#include "arch/target.h"
#include "ir/dataflow.h"

namespace tw {

/// A NOP on `edge` that computes as `like` does.
[[nodiscard]] Node nop_on(const Dataflow& dataflow, Edge edge, const Compute& like,
                          std::string name);

/// Gives each transpose that its reader's kernel cannot make a NOP that can.
[[nodiscard]] Dataflow with_transposing_nops(Dataflow dataflow, const Features& features);

/// Gives each untilized output a NOP, unless its producer can untilize and has no other reader.
[[nodiscard]] Dataflow with_untilizing_nops(Dataflow dataflow);

/// Marks the ops that read only constants to run once, and not for every sample.
[[nodiscard]] Dataflow with_constants_hoisted(Dataflow dataflow);

}  // namespace tw
