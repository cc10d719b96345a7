#pragma once

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

enum class TopkSort : std::uint8_t { max, argmax };
constexpr auto words_of(TopkSort) { return word_list("max", "argmax"); }

/// The `k` largest values of each row of operand 0, or their entries in operand 1.
struct Topk {
  int k = 0;
  TopkSort sort = TopkSort::max;
  bool kreduce = false;

  void spell(auto&& key) const {
    key("k", &Topk::k, Presence::stated);
    key("sort", &Topk::sort, Presence::required);
    key("kreduce", &Topk::kreduce);
  }
  [[nodiscard]] OpKind kind() const { return OpKind::topk; }
  static const Model& model();
  bool operator==(const Topk&) const = default;
};

}  // namespace tw::chip
