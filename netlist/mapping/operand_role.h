#pragma once

#include "ir/dataflow.h"

namespace tw {

/// Which part of an operand a part of the result depends on.
struct OperandRole {
  /// Some rows of the result need only the same rows of the operand; otherwise they need them all.
  bool follows_rows = true;
  bool follows_cols = true;
  /// It feeds a narrow step, so every column of cores needs its own copy.
  bool narrow = false;
  /// This many consecutive t-slices make one of the result.
  int slices = 1;

  [[nodiscard]] bool follows(Axis axis) const {
    return axis == Axis::r ? follows_rows : follows_cols;
  }
};

[[nodiscard]] OperandRole role_of(const Compute& op, int operand);

/// True when the result can be cut along `axis` (`r` or `c`) and dealt to several cores.
[[nodiscard]] bool can_spread(const Compute& op, Axis axis);
/// True when the result can be cut along `axis` (`r` or `c`) and made band after band.
[[nodiscard]] bool can_stream(const Compute& op, Axis axis);

}  // namespace tw
