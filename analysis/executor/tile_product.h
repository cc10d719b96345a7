#pragma once

#include "analysis/executor/tile.h"

namespace tw::executor {

/// `sum += left × right` as matrices, in float32.
void add_product(Tile& sum, const Tile& left, const Tile& right);
/// The same, but slow, and zero times infinity is zero. An infinity then passes a matrix that only
/// picks or sums elements, and spoils no other.
void add_product_sparing_zeros(Tile& sum, const Tile& left, const Tile& right);

}  // namespace tw::executor
