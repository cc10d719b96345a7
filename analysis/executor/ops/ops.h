#pragma once

#include "analysis/executor/ops/op_call.h"

// What each kind of op computes. All throw a Refusal when the operands do not suit the op.

namespace tw::executor {

/// Any op but a `fused_op`.
[[nodiscard]] Value compute(const OpCall& call);
[[nodiscard]] Value compute_fused(const OpCall& call, const FusedOp& definition);

[[nodiscard]] Value compute_unary(const OpCall& call);
[[nodiscard]] Value compute_binary(const OpCall& call);

[[nodiscard]] Value compute_matmul(const OpCall& call);
[[nodiscard]] Value compute_sparse_matmul(const OpCall& call);
[[nodiscard]] Value compute_depthwise(const OpCall& call);
/// Which rows of a sparse matmul's activation, with its slices end to end, meet a factor other
/// than zero.
[[nodiscard]] std::vector<bool> picked_rows(const OpCall& call);

[[nodiscard]] Value compute_reduce(const OpCall& call);
[[nodiscard]] Value compute_topk(const OpCall& call);

[[nodiscard]] Value compute_splice(const OpCall& call);

/// A table that is read a tile at a time, since a lookup needs few of them.
struct Table {
  TileShape shape;
  Value::Filler read;
};
/// Takes `table` in place of operand 0.
[[nodiscard]] Value compute_embedding(const OpCall& call, const Table& table);

}  // namespace tw::executor
