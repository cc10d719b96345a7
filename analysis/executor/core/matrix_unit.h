#pragma once

#include "analysis/executor/tile.h"
#include "arch/data_format.h"

namespace tw::executor {

/// A core's matrix unit, bit for bit. It reads 10 bits of a mantissa, takes subnormals for zero,
/// and takes infinity and NaN for numbers of 2^128 and more. (tt-isa-documentation,
/// WormholeB0/TensixTile/TensixCoprocessor; the roundings are ttsim's.)
struct MatrixUnit {
  DataFormat dest = DataFormat::Float16_b;  ///< Or Float16, or Float32.
  Fidelity fidelity = Fidelity::HiFi3;
  bool misreads_minus_one = false;  ///< See Numerics.

  /// `sum += left × right` as matrices. Each pass of the multiplier rounds `sum` after 16 terms.
  void add_product(Tile& sum, const Tile& left, const Tile& right) const;

  // Element by element.
  void add(Tile& tile, const Tile& other) const;
  void subtract(Tile& tile, const Tile& other) const;
  void multiply(Tile& tile, const Tile& other) const;
};

}  // namespace tw::executor
