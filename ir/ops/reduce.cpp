#include "ir/ops/reduce.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class ReduceModel : public Model {
  OpTraits traits(const ChipOp& kind) const override {
    const Axis dim = kind.get<Reduce>().dim;
    return {.u_kt_choices = dim == Axis::z ? 0 : 4,
            .whole_along = dim,
            .row_order = true,
            .one_format = dim == Axis::z};
  }

  OperandRole role(const ChipOp& kind, int /*operand*/) const override {
    constexpr auto kHolding = OperandRole::Holding::by_cell;
    const auto& own = kind.get<Reduce>();
    if (own.dim == Axis::z) return {.slices = own.z, .holding = kHolding};
    return {.inner = own.dim,
            .order = own.dim == Axis::r ? UblockOrder::c : UblockOrder::r,
            .holding = kHolding};
  }

  bool fits(const Compute& op, Shapes operands, TileShape result) const override {
    const auto& own = op.kind.get<Reduce>();
    const auto [t, rows, cols] = operands[0];
    if (operands.size() != 1) return false;
    if (own.dim == Axis::z)
      return operands[0] == TileShape{result.t * own.z, result.rows, result.cols};
    return result == (own.dim == Axis::r ? TileShape{t, 1, cols} : TileShape{t, rows, 1});
  }

  Intermediates intermediates(const EpochOp& op) const override {
    return partial_results(*op.op, role(op.op->kind, 0).slices > 1);
  }

  void shape_kernel(const ChipOp& kind, const Attributes& attributes,
                    KernelShape& shape) const override {
    const auto& own = kind.get<Reduce>();
    if (own.dim == Axis::z) {
      shape.kernel = Kernel::reduce_z;
      shape.z = std::max(1, own.z);
      return;
    }
    shape.kernel = own.dim == Axis::r ? Kernel::reduce_r : Kernel::reduce_c;
    int Extent::* side = own.dim == Axis::r ? &Extent::rows : &Extent::cols;
    shape.mblock.*side = std::max(1, attributes.m_k);
    shape.ublock.*side = std::max(1, attributes.u_kt);
  }

  void check_attributes(const ChipOp& kind, Findings& findings) const override {
    findings
        .require(kind.get<Reduce>().type == ReduceKind::max, "reduce-type",
                 "the backend's only reduce is max")
        .help("sum or average by a matmul with a constant");
  }

  void check(const EpochOp& whole, const Target& /*target*/, Findings& findings) const override {
    const Op& op = *whole.op;
    const auto& own = op.kind.get<Reduce>();
    const DataFormat input = op.operands[0].format;
    findings.require(op.acc_format != DataFormat::Float32 || !has_short_exponent(input),
                     "reduce-format", "{} cannot be reduced into a Float32 acc_df", input);
    findings.require(input != DataFormat::UInt8 && op.out_format != DataFormat::UInt8,
                     "integer-format", "reduce does not work on UInt8");
    if (own.dim != Axis::z) {
      findings.require(own.z == 0, "attribute-value", "z is for a reduce along z");
      return;
    }
    findings.require(own.z > 0, "missing-attribute",
                     "a reduce along z needs z, the number of t-slices to combine");
    findings.require(input == op.intermed_format && input == op.out_format, "reduce-format",
                     "a reduce along z keeps one format, and it has {}, {} and {}", input,
                     op.intermed_format, op.out_format);
    forbid_untilizing(op, findings);
  }
};

}  // namespace

const Model& Reduce::model() { return only<ReduceModel>(); }

}  // namespace tw::chip
