#include "analysis/executor/ops/ops.h"

#include <fmt/core.h>

namespace tw::executor {

Value compute(const OpCall& call) {
  if (is_unary(call.kind)) return compute_unary(call);
  if (is_binary(call.kind)) return compute_binary(call);
  switch (call.kind) {
    case OpKind::matmul:
      return call.attributes.identity ? compute_sparse_matmul(call) : compute_matmul(call);
    case OpKind::depthwise:
      return compute_depthwise(call);
    case OpKind::reduce:
      return compute_reduce(call);
    case OpKind::topk:
      return compute_topk(call);
    case OpKind::splice:
      return compute_splice(call);
    case OpKind::embedding: {
      call.expect_operands(2);
      const Value& table = call.operands[0];
      return compute_embedding(
          call, {table.shape(), [&](TileIndex at, Tile& tile) { tile = table[at]; }});
    }
    default:
      call.refuse(fmt::format("a {} cannot run here", name_of(call.kind)));
  }
}

}  // namespace tw::executor
