#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arch/kernels/kernel_model.h"

namespace tw {

/// One kernel, timed on one core.
struct Measurement {
  std::string arch;
  KernelShape shape;
  double cycles = 0;
};

/// Reads a table whose cells are parted by commas, semicolons or tabs; docs/cost-model.md lists
/// its columns. Throws BadInput, listing the rows that are wrong. `file` is for messages.
[[nodiscard]] std::vector<Measurement> parse_measurements(std::string_view bytes,
                                                          const std::string& file);

}  // namespace tw
