#pragma once

#include <string>

#include "arch/data_format.h"

namespace tw {

/// How far rounding moves one op's results from the exact ones. Both figures are the root mean
/// square of the difference over that of the exact values. In a compiled model, padding and masked
/// elements do not count.
struct OpError {
  std::string op;
  DataFormat format = DataFormat::Float16_b;
  Fidelity fidelity = Fidelity::HiFi3;
  /// If the ops before it were exact: what its fidelity and its formats cost, with those of the
  /// weights and inputs that it reads.
  double own = 0;
  double total = 0;    ///< With the error that its operands bring.
  double brought = 0;  ///< The greatest `total` among the ops that it reads.
  double largest = 0;  ///< The greatest magnitude among its exact results.
  bool finite = true;  ///< False if it made an infinity or NaN, rounded or not.
};

}  // namespace tw
