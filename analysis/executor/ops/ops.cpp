#include "analysis/executor/ops/ops.h"

#include <fmt/core.h>

#include "support/overloaded.h"

namespace tw::executor {

Value compute(const OpCall& call) {
  const auto lookup = [&](const chip::Embedding&) {
    call.expect_operands(2);
    const Value& table = call.operands[0];
    return compute_embedding(call,
                             {table.shape(), [&](TileIndex at, Tile& tile) { tile = table[at]; }});
  };
  return std::visit(
      Overloaded{[&](const OneOf<chip::Copy, chip::Ethernet, chip::Function> auto&) {
                   return compute_unary(call);
                 },
                 [&](const chip::Binary&) { return compute_binary(call); },
                 [&](const chip::Matmul&) { return compute_matmul(call); },
                 [&](const chip::SparseMatmul&) { return compute_sparse_matmul(call); },
                 [&](const chip::Depthwise&) { return compute_depthwise(call); },
                 [&](const chip::Reduce&) { return compute_reduce(call); },
                 [&](const chip::Topk&) { return compute_topk(call); },
                 [&](const chip::Splice&) { return compute_splice(call); }, lookup,
                 [&](const chip::Fused&) -> Value { call.refuse("a fused_op cannot run here"); }},
      call.kind.any);
}

}  // namespace tw::executor
