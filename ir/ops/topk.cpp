#include "ir/ops/topk.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class TopkModel : public Model {
  OpTraits traits(const ChipOp& /*kind*/) const override {
    return {.operands = 2, .u_kt_choices = 1, .keeps_blocking = true};
  }

  OperandRole role(const ChipOp& /*kind*/, int /*operand*/) const override {
    return {.inner = Axis::c, .holding = OperandRole::Holding::by_cell};
  }

  /// Lowering makes none, and a lifted one is frozen.
  bool fits(const Compute& /*op*/, Shapes /*operands*/, TileShape /*result*/) const override {
    return false;
  }

  Intermediates intermediates(const EpochOp& whole) const override {
    const Op& op = *whole.op;
    Bytes pair;
    for (const Operand& operand : op.operands) pair += tile_bytes(operand.format, op.tile);
    return {2, pair * op.blocking.block().rows * op.attributes.m_k * op.attributes.u_kt, false};
  }

  void shape_kernel(const ChipOp& /*kind*/, const Attributes& attributes,
                    KernelShape& shape) const override {
    shape.mblock.cols = std::max(1, attributes.m_k);
    shape.ublock.cols = std::max(1, attributes.u_kt);
  }

  void check(const EpochOp& whole, const Target& target, Findings& findings) const override {
    const Op& op = *whole.op;
    const auto& own = op.kind.get<Topk>();
    findings.require(own.k > 0, "missing-attribute", "topk needs a positive k");
    require_dest_fit({op.blocking.ublock.rows, op.attributes.u_kt}, op.acc_format, target,
                     findings);
    const DataFormat indices = op.operands[1].format;
    findings.require(own.sort != TopkSort::argmax || indices == op.out_format, "topk-format",
                     "argmax needs out_df {}, like its indices", indices);
    findings.require(indices != DataFormat::UInt16 || op.acc_format != DataFormat::Float32,
                     "topk-format", "UInt16 indices do not go with a Float32 acc_df");
  }
};

}  // namespace

const Model& Topk::model() { return only<TopkModel>(); }

}  // namespace tw::chip
