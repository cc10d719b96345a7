#pragma once

#include "compiler/lowering/draft.h"

namespace tw::lowering {

/// Gives every live node and output a unique name that a netlist allows, and ties the host's
/// bindings to them. An input that nothing reads loses its queue.
///
/// The op that stands for a node of the model keeps that node's name. Its helpers add their kind
/// (`conv1.pick`), and a constant adds its purpose to its reader's name (`conv1.weight`).
void assign_names(Draft& draft);

}  // namespace tw::lowering
