#pragma once

#include <optional>

#include "analysis/executor/core/matrix_unit.h"
#include "arch/numerics.h"
#include "ir/op.h"

namespace tw::executor {

/// The way of one op's floats through a core: from the unpackers, through the matrix unit or the
/// vector unit into the dest register, and out through the packers.
class Datapath {
 public:
  /// Nothing for an op on integers or raw words, or one that passes no core's dest.
  [[nodiscard]] static std::optional<Datapath> of(const Op& op, const FusedOp* fused,
                                                  const Numerics& numerics);

  [[nodiscard]] const MatrixUnit& matrix_unit() const { return matrix_unit_; }
  /// Of partial sums, and of what the steps of a fused op hand on.
  [[nodiscard]] DataFormat intermed_format() const { return intermed_format_; }

  /// Truncates to what the source registers hold.
  void unpack(Tile& tile) const;
  /// A function of the vector unit, from dest to dest.
  void apply(Tile& tile, const chip::Function& own, bool approximate) const;
  /// Rounds to what dest holds.
  void hold(Tile& tile) const;
  void pack(Tile& tile, DataFormat format) const;

 private:
  Numerics numerics_;
  MatrixUnit matrix_unit_;
  DataFormat intermed_format_ = DataFormat::Float16_b;
};

}  // namespace tw::executor
