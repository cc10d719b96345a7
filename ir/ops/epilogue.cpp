#include "ir/ops/epilogue.h"

namespace tw {

bool absorb_epilogue(Compute& op, const ChipOp& step, const Attributes& attributes,
                     const Edge* bias) {
  if (op.attributes.has_relu() || !op.kind.traits().takes_relu) return false;
  chip::Product* product = op.kind.is<chip::SparseMatmul>() ? nullptr : op.kind.product();
  const bool ends_in_sum = product != nullptr && !product->sfpu_op;
  if (step == OpKind::add && bias != nullptr && ends_in_sum && !product->bias) {
    product->bias = true;
    op.operands.push_back(*bias);
  } else if (step == OpKind::gelu && ends_in_sum && op.kind.is<chip::Matmul>() &&
             attributes.vector == VectorMode::rc) {
    product->sfpu_op = OpKind::gelu;
    op.attributes.approximate_mode = attributes.approximate_mode;
  } else if (step != OpKind::nop || !attributes.has_relu()) {
    return false;
  }
  op.attributes.copy_relu(attributes);
  return true;
}

}  // namespace tw
