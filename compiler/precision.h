#pragma once

#include <optional>

#include "arch/data_format.h"

namespace tw {

/// The number formats of a compiled model.
struct Precision {
  DataFormat format = DataFormat::Float16_b;
  std::optional<DataFormat> weight_format;  ///< Of matmul and convolution weights; else `format`.
  Fidelity fidelity = Fidelity::HiFi3;
  bool approximate = false;  ///< Allows Buda's tables and quick exp, and Grayskull's long sums.

  bool operator==(const Precision&) const = default;
};

}  // namespace tw
