#include "ir/ops/function.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class FunctionModel : public TilewiseModel {
  OpTraits traits(const ChipOp& kind) const override {
    return {.tilewise = true,
            .pads = true,
            .takes_relu = true,
            .keeps_blocking = kind == OpKind::dropout};
  }

  OperandRole role(const ChipOp& /*kind*/, int /*operand*/) const override {
    return {.transposing = OperandRole::Transposing::always};
  }

  void shape_kernel(const ChipOp& /*kind*/, const Attributes& attributes,
                    KernelShape& shape) const override {
    if (attributes.vector == VectorMode::r) shape.part = TilePart::top_rows;
    if (attributes.vector == VectorMode::c) shape.part = TilePart::left_columns;
  }

  void check_attributes(const ChipOp& kind, Findings& findings) const override {
    const float p = kind.get<Function>().p;
    findings.require(p >= 0 && p <= 1, "attribute-value",
                     "the probability p is {}, and must be from 0 to 1", p);
  }

  void check(const EpochOp& /*op*/, const Target& /*target*/,
             Findings& /*findings*/) const override {}
};

}  // namespace

const Model& Function::model() { return only<FunctionModel>(); }

}  // namespace tw::chip
