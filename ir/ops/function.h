#pragma once

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// One of the vector unit's functions.
struct Function {
  OpKind function = OpKind::exp;
  float slope = 0.01F;
  int exp = 0;
  float p = 0;
  int seed = 0;

  void spell(auto&& key) const {
    if (function == OpKind::lrelu) key("slope", &Function::slope, Presence::stated);
    if (function == OpKind::power) key("exp", &Function::exp, Presence::stated);
    if (function != OpKind::dropout) return;
    key("p", &Function::p, Presence::stated);
    key("seed", &Function::seed, Presence::stated);
  }
  [[nodiscard]] OpKind kind() const { return function; }
  static const Model& model();
  bool operator==(const Function&) const = default;
};

}  // namespace tw::chip
