#pragma once

#include <cstdint>

#include "compiler/driver/compiled.h"
#include "support/monitor.h"
#include "support/npz.h"

namespace tw {

struct SampledError {
  double error = 0;
  std::int64_t samples = 0;
};

/// The relative L2 error of the worst output against an exact run, on a few of the samples in
/// `inputs`. For a decoder, that of the logits after the first prompt in `input_ids`. Throws
/// BadInput for inputs that are not the model's.
[[nodiscard]] SampledError sampled_error(const Compiled& compiled, const Arrays& inputs,
                                         int threads, const Monitor& monitor);

}  // namespace tw
