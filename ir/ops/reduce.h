#pragma once

#include "arch/op_kind.h"
#include "ir/blocking.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

enum class ReduceKind : std::uint8_t { sum, avg, max };
constexpr auto words_of(ReduceKind) { return word_list("sum", "avg", "max"); }

/// Leaves one row or column of each t-slice, or one slice of every `z`.
struct Reduce {
  Axis dim = Axis::c;
  ReduceKind type = ReduceKind::max;
  int z = 0;

  void spell(auto&& key) const {
    key("dim", &Reduce::dim, Presence::required);
    key("type", &Reduce::type, Presence::required);
    key("z", &Reduce::z);
  }
  [[nodiscard]] OpKind kind() const { return OpKind::reduce; }
  static const Model& model();
  bool operator==(const Reduce&) const = default;
};

}  // namespace tw::chip
