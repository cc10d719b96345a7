#pragma once

#include "arch/op_kind.h"
#include "ir/ops/attributes.h"

namespace tw::chip {

class Model;

/// Looks up rows of a flat constant table, by RawUInt32 indices that no other op reads. The shape
/// of the indices follows the op's grid, so in a Dataflow it is nominal.
struct Embedding {
  int num_indices = 0;  ///< For each row of cores.

  void spell(auto&& key) const { key("num_indices", &Embedding::num_indices); }
  [[nodiscard]] OpKind kind() const { return OpKind::embedding; }
  static const Model& model();
  bool operator==(const Embedding&) const = default;
};

}  // namespace tw::chip
