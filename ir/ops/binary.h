#pragma once

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// Combines two operands of one shape, element by element.
struct Binary {
  OpKind operation = OpKind::add;
  float zero_point = 0;

  void spell(auto&& key) const { key("zero_point", &Binary::zero_point); }
  [[nodiscard]] OpKind kind() const { return operation; }
  static const Model& model();
  bool operator==(const Binary&) const = default;
};

}  // namespace tw::chip
