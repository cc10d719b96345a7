#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/executor/error_sketch.h"
#include "analysis/executor/run.h"

namespace tw {

/// These ops compute as a variant of the model has them, and all others as the model itself does.
struct Substitution {
  const Package* variant = nullptr;
  std::vector<std::string> ops;
};

struct Sensitivities {
  ErrorSketch own;                 ///< Of the model as it is.
  std::vector<ErrorSketch> added;  ///< By each substitution, to first order.
};

/// Finds what each substitution would do to the outputs on one `sample`. The change that it makes
/// to its ops' rounded results is added to their exact ones, and only what depends on those is
/// computed again, exactly.
///
/// Each package runs as one epoch, for a microbatch of one, and all have ops of the same names.
/// Every tensor of the sample is held at once.
[[nodiscard]] Sensitivities measure_sensitivities(const Package& model,
                                                  std::span<const Substitution> substitutions,
                                                  const Arrays& sample, const Numerics& numerics,
                                                  int threads, const Monitor& monitor);

}  // namespace tw
