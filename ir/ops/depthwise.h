#pragma once

#include "ir/ops/product.h"

namespace tw::chip {

/// A matmul in which each column of weight tiles meets only its own columns of the activation.
struct Depthwise : Product {
  void spell(auto&& key) const {
    key("bias", &Product::bias);
    key("l1_acc", &Product::l1_acc);
    key("min_buffer_input", &Product::min_buffer_input);
  }
  [[nodiscard]] OpKind kind() const { return OpKind::depthwise; }
  static const Model& model();
  bool operator==(const Depthwise&) const = default;
};

}  // namespace tw::chip
