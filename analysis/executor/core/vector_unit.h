#pragma once

#include "analysis/executor/tile.h"
#include "ir/ops/function.h"

// The functions as each runtime's kernels compute them, up to the store into dest. `abs` and
// `dropout` have no error of their own, and are not among them.

namespace tw::executor {

void apply_grayskull_function(Tile& tile, const chip::Function& own, bool approximate);
void apply_wormhole_function(Tile& tile, const chip::Function& own, bool approximate);
void apply_metalium_function(Tile& tile, const chip::Function& own);

}  // namespace tw::executor
