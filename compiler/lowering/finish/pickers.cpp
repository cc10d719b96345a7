#include "compiler/lowering/finish/pickers.h"

#include <algorithm>

namespace tw::lowering {
namespace {

bool is_zero_or_one(float value) { return value == 0 || value == 1; }

bool picks_rows(const Dataflow& dataflow, const Compute& op) {
  if (const SparseMatrix* matrix = op.sparse()) return is_picker(*matrix);
  if (!op.kind.is<chip::Matmul>()) return false;
  const HostTensor* left = dataflow.nodes[op.operands[0].from].host();
  return left != nullptr && left->data != nullptr &&
         std::ranges::all_of(left->data->values, is_zero_or_one);
}

/// The first pass takes the five leading bits of the right factor, and the second the next five.
/// Later ones take the trailing bits of the left factor, of which 0 and 1 have none.
Fidelity exact_fidelity(DataFormat picked) {
  constexpr int kNarrowBits = 4;
  return element_bits(picked) <= kNarrowBits ? Fidelity::LoFi : Fidelity::HiFi2;
}

}  // namespace

bool is_picker(const SparseMatrix& matrix) {
  return std::ranges::all_of(matrix.tiles, [](const SparseMatrix::Tile& tile) {
    return std::ranges::all_of(tile, is_zero_or_one);
  });
}

Dataflow with_cheap_pickers(Dataflow dataflow, const std::function<bool(const Node&)>& is_kept) {
  for (Node& node : dataflow.nodes) {
    Compute* op = node.compute();
    if (op == nullptr || !picks_rows(dataflow, *op) || is_kept(node)) continue;
    const Edge& picked = op->operands[op->sparse() != nullptr ? 0 : 1];
    op->fidelity = std::min(op->fidelity, exact_fidelity(dataflow.nodes[picked.from].format));
  }
  return dataflow;
}

}  // namespace tw::lowering
