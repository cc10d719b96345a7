#pragma once

#include "analysis/executor/tile.h"
#include "arch/data_format.h"

namespace tw::executor {

/// `sum += left × right` as matrices, in float32.
void add_product(Tile& sum, const Tile& left, const Tile& right);
/// The same, from only the mantissa bits that the passes of `fidelity` multiply.
void add_product(Tile& sum, const Tile& left, const Tile& right, Fidelity fidelity);

/// `tile *= factor` element by element, from the bits that `fidelity` multiplies.
void multiply(Tile& tile, const Tile& factor, Fidelity fidelity);

}  // namespace tw::executor
