#pragma once

#include <vector>

#include "compiler/lowering/integers.h"
#include "compiler/lowering/magnified.h"
#include "compiler/lowering/masks.h"
#include "compiler/precision.h"

namespace tw::lowering {

/// What is known of a Graph's values before any is lowered. The graph must outlive it.
struct Facts {
  Facts(const Graph& graph, const Precision& precision)
      : range(NumberRange::of(precision.format)),
        bounds(bounds_of(graph)),
        integers(graph, bounds),
        masking(masking_of(graph, bounds, range)),
        magnified(magnified_values(graph)) {}
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;

  NumberRange range;
  std::vector<Bounds> bounds;
  Integers integers;
  std::vector<Masking> masking;
  std::vector<bool> magnified;
};

}  // namespace tw::lowering
