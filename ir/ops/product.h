#pragma once

#include <optional>

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// What dense, sparse and depthwise matmuls have in common.
struct Product {
  bool bias = false;
  bool accumulate = false;  ///< It sums `z` t-slices into one.
  int z = 0;
  std::optional<OpKind> sfpu_op;
  bool requant = false;
  bool dequant = false;
  float zero_point = 0;
  bool l1_acc = false;
  std::optional<int> min_buffer_input;

  [[nodiscard]] bool scales() const { return requant || dequant; }
  [[nodiscard]] int summed_slices() const { return accumulate && z > 0 ? z : 1; }
  /// The backend wants `z` after `accumulate`.
  void spell(auto&& key) const {
    key("bias", &Product::bias);
    key("accumulate", &Product::accumulate);
    key("sfpu_op", &Product::sfpu_op);
    key("zero_point", &Product::zero_point);
    key("z", &Product::z);
    key("l1_acc", &Product::l1_acc);
    key("requant", &Product::requant);
    key("dequant", &Product::dequant);
    key("min_buffer_input", &Product::min_buffer_input);
  }
  bool operator==(const Product&) const = default;
};

}  // namespace tw::chip
