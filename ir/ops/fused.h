#pragma once

#include <optional>

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// Several steps on one core. A Dataflow has them in Compute::steps, and a netlist in a FusedOp.
struct Fused {
  std::optional<int> id;  ///< Of that FusedOp.

  void spell(auto&& /*key*/) const {}
  [[nodiscard]] OpKind kind() const { return OpKind::fused_op; }
  static const Model& model();
  bool operator==(const Fused&) const = default;
};

}  // namespace tw::chip
