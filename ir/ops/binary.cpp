#include "ir/ops/binary.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class BinaryModel : public TilewiseModel {
  OpTraits traits(const ChipOp& /*kind*/) const override {
    return {.operands = 2, .tilewise = true, .pads = true, .takes_relu = true};
  }

  OperandRole role(const ChipOp& /*kind*/, int operand) const override {
    if (operand > 0) return {};
    return {.transposing = OperandRole::Transposing::as_binary};
  }

  void check(const EpochOp& whole, const Target& /*target*/, Findings& findings) const override {
    using enum DataFormat;
    const Op& op = *whole.op;
    if (!is_quantizing(op.kind)) return;
    const DataFormat values = op.operands[0].format;
    const bool from_floats = op.kind == OpKind::quantization;
    const DataFormat result = op.kind == OpKind::dequantization ? Float32 : Int8;
    findings.require((from_floats ? values == Float32 : values == Int8 || values == Int32) &&
                         op.operands[1].format == Float32 && op.acc_format == Int32 &&
                         op.out_format == result,
                     "quantization-format",
                     "{} takes {} values and Float32 scales, accumulates in Int32 and gives {}",
                     op.kind, from_floats ? "Float32" : "Int8 or Int32", result);
  }
};

}  // namespace

const Model& Binary::model() { return only<BinaryModel>(); }

}  // namespace tw::chip
