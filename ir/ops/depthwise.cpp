#include "ir/ops/depthwise.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"
#include "ir/ops/product_model.h"

namespace tw::chip {
namespace {

class DepthwiseModel : public ProductModel {
  OpTraits traits(const ChipOp& kind) const override {
    OpTraits traits = ProductModel::traits(kind);
    traits.u_kt_choices = 1;
    // The backend multicasts operand 0 along each row of cores, as it does a matmul's.
    traits.whole_along = Axis::c;
    return traits;
  }

  OperandRole role(const ChipOp& kind, int operand) const override {
    OperandRole role = ProductModel::role(kind, operand);
    if (operand == 0) role.inner.reset();
    return role;
  }

  OperandScan scan(const EpochOp& op, int operand) const override {
    OperandScan scan = Model::scan(op, operand);
    if (operand == 0) scan.blocking.mblock.cols *= op.op->attributes.m_k;
    return scan;
  }

  void check(const EpochOp& op, const Target& target, Findings& findings) const override {
    ProductModel::check(op, target, findings);
    const int u_kt = op.op->attributes.u_kt;
    findings.require(u_kt <= 1, "depthwise-u-kt", "its u_kt is {}, and must be 1", u_kt);
  }
};

}  // namespace

const Model& Depthwise::model() { return only<DepthwiseModel>(); }

}  // namespace tw::chip
