#pragma once

#include "compiler/lowering/draft.h"
#include "compiler/lowering/lower.h"

namespace tw::lowering {

/// Gives every node its formats and fidelity, and every output its place.
///
/// A block format is used only where it is safe. Masks, whatever they are added to, and padding
/// other than zero would take the shared exponent from their neighbours; these, small constants,
/// integers and outputs have 16 bits.
void assign_formats(Draft& draft, const LoweringOptions& options);

}  // namespace tw::lowering
