#pragma once

#include <variant>

#include "ir/ops/binary.h"
#include "ir/ops/copy.h"
#include "ir/ops/depthwise.h"
#include "ir/ops/embedding.h"
#include "ir/ops/ethernet.h"
#include "ir/ops/function.h"
#include "ir/ops/fused.h"
#include "ir/ops/matmul.h"
#include "ir/ops/reduce.h"
#include "ir/ops/sparse_matmul.h"
#include "ir/ops/splice.h"
#include "ir/ops/topk.h"
#include "ir/ops/traits.h"

namespace tw {

/// Which op a core runs, with the attributes that are its own. `->` leads to its chip::Model.
class ChipOp {
 public:
  using Any = std::variant<chip::Copy, chip::Function, chip::Binary, chip::Matmul,
                           chip::SparseMatmul, chip::Depthwise, chip::Reduce, chip::Embedding,
                           chip::Splice, chip::Topk, chip::Fused, chip::Ethernet>;

  /// The op of this type, with its attributes at their defaults.
  ChipOp(OpKind type = OpKind::nop);
  template <class Own>
    requires requires { Own::model(); }
  ChipOp(Own own) : any(std::move(own)) {}

  Any any;

  template <class Own>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Own>(any);
  }
  /// Null for another op.
  template <class Own>
  [[nodiscard]] const Own* as() const {
    return std::get_if<Own>(&any);
  }
  template <class Own>
  [[nodiscard]] Own* as() {
    return std::get_if<Own>(&any);
  }
  /// It must be that op.
  template <class Own>
  [[nodiscard]] const Own& get() const {
    return std::get<Own>(any);
  }
  template <class Own>
  [[nodiscard]] Own& get() {
    return std::get<Own>(any);
  }
  /// Null unless it multiplies.
  [[nodiscard]] const chip::Product* product() const;
  [[nodiscard]] chip::Product* product();

  [[nodiscard]] OpKind type() const;
  /// For people: its type, or `sparse matmul`.
  [[nodiscard]] std::string_view label() const;
  [[nodiscard]] OpTraits traits() const;
  /// `operand` counts as a netlist does.
  [[nodiscard]] OperandRole role(int operand) const;
  const chip::Model* operator->() const;

  bool operator==(const ChipOp& other) const;
  bool operator==(OpKind other) const { return type() == other; }
};

[[nodiscard]] inline bool is_sfpu(const ChipOp& kind) { return kind.is<chip::Function>(); }
[[nodiscard]] inline bool is_binary(const ChipOp& kind) { return kind.is<chip::Binary>(); }
[[nodiscard]] inline bool is_elementwise(const ChipOp& kind) { return is_elementwise(kind.type()); }

}  // namespace tw
