#pragma once

#include "ir/ops/product.h"

namespace tw::chip {

struct Matmul : Product {
  [[nodiscard]] OpKind kind() const { return OpKind::matmul; }
  static const Model& model();
  bool operator==(const Matmul&) const = default;
};

}  // namespace tw::chip
