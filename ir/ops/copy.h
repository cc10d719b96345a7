#pragma once

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// Passes its operand on: `nop`, `datacopy`, `buffer`, `tilizer` or `drainer`.
struct Copy {
  OpKind variety = OpKind::nop;

  void spell(auto&& /*key*/) const {}
  [[nodiscard]] OpKind kind() const { return variety; }
  static const Model& model();
  bool operator==(const Copy&) const = default;
};

}  // namespace tw::chip
