#include "ir/ops/product_model.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"

namespace tw::chip {
namespace {

void check_partial_sums(const Op& op, const Target& target, Findings& findings) {
  using enum DataFormat;
  if (!op.kind.product()->l1_acc) return;
  const DataFormat intermed = op.intermed_format;
  findings.require(target.features.l1_accumulation, "feature-missing",
                   "{} has no accumulation in L1 (l1_acc)", target.arch);
  findings.require(intermed == Float32 || intermed == Int32 || intermed == Float16_b,
                   "l1-acc-format", "l1_acc needs intermed_df Float32, Int32 or Float16_b, not {}",
                   intermed);
  findings.require(
      op.kind != OpKind::matmul || !is_wide(op.acc_format) || intermed == op.acc_format,
      "l1-acc-format", "l1_acc with acc_df {} needs the same intermed_df, not {}", op.acc_format,
      intermed);
}

void check_integers(const Op& op, Findings& findings) {
  const Product& own = *op.kind.product();
  const bool integer_math = std::ranges::any_of(op.operands, is_integer, &Operand::format);
  findings.require(
      !own.scales() || (integer_math && op.kind.is<Matmul>() && own.requant != own.dequant),
      "quantization-format", "a dense integer matmul takes one of requant and dequant");
  if (!integer_math || op.kind != OpKind::matmul) return;
  const DataFormat left = op.operands[0].format;
  const DataFormat right = op.operands[1].format;
  const auto is_byte = [](DataFormat format) {
    return format == DataFormat::Int8 || format == DataFormat::UInt8;
  };
  findings.require(is_byte(left) && is_byte(right), "integer-format",
                   "an integer matmul multiplies 8-bit integers, not {} and {}", left, right);
  findings.require(
      !own.bias || (op.kind.is<Matmul>() && op.operands[2].format == DataFormat::Int32),
      "integer-format", "only a dense integer matmul takes a bias, and that in Int32");
  const DataFormat scales = op.operands.back().format;
  findings.require(!own.scales() || scales == DataFormat::Float32, "quantization-format",
                   "its scales are {}, and must be Float32", scales);
  findings.require(!own.l1_acc && own.min_buffer_input != 1, "integer-format",
                   "an integer matmul takes neither l1_acc nor min_buffer_input: 1");
}

}  // namespace

OpTraits ProductModel::traits(const ChipOp& kind) const {
  const Product& own = *kind.product();
  return {.operands = 2 + int{own.bias} + int{own.scales()},
          .multiplies = true,
          .u_kt_choices = 8,
          .row_order = true,
          .takes_relu = true,
          .keeps_blocking = own.scales()};
}

OperandRole ProductModel::role(const ChipOp& kind, int operand) const {
  const Product& own = *kind.product();
  if (operand > 1) return {.last_pass = own.bias};
  if (operand == 0)
    return {.inner = Axis::c,
            .multicast = Multicast::along_row,
            .order = UblockOrder::c,
            .slices = own.summed_slices()};
  return {.inner = Axis::r,
          .multicast = Multicast::along_column,
          .order = UblockOrder::r,
          .slices = own.summed_slices(),
          .holding = OperandRole::Holding::whole_or_spread,
          .transposing = kind == OpKind::matmul ? OperandRole::Transposing::always
                                                : OperandRole::Transposing::never};
}

bool ProductModel::fits(const Compute& op, Shapes operands, TileShape result) const {
  const Product& own = *op.kind.product();
  if (operands.size() != (own.bias ? 3U : 2U)) return false;
  const int slices = result.t * own.summed_slices();
  const int inner = operands[1].rows;
  return operands[0] ==
             TileShape{slices, result.rows, role(op.kind, 0).inner ? inner : inner * result.cols} &&
         operands[1] == TileShape{slices, inner, result.cols} &&
         (!own.bias || operands[2] == result);
}

bool ProductModel::encode(const Dataflow& /*dataflow*/, const Node& /*node*/,
                          const OpConfig& config, const Target& /*target*/,
                          ConfiguredOp& configured) const {
  Product& own = *configured.op.kind.product();
  own.l1_acc = config.l1_acc;
  own.min_buffer_input = config.min_buffer_input;
  return true;
}

/// A step takes a whole strip of each factor, unless `min_buffer_input` names it.
OperandIntake ProductModel::intake(const EpochOp& op, int operand) const {
  OperandIntake intake = Model::intake(op, operand);
  if (operand > 1 || op.op->kind.product()->min_buffer_input == operand) return intake;
  intake.granule *= operand == 0 ? op.op->blocking.mblock.rows : op.op->blocking.mblock.cols;
  return intake;
}

Intermediates ProductModel::intermediates(const EpochOp& op) const {
  return partial_results(*op.op, op.op->attributes.m_k > 1 || op.op->kind.product()->accumulate ||
                                     op.op->operands.size() > 2);
}

void ProductModel::shape_kernel(const ChipOp& kind, const Attributes& attributes,
                                KernelShape& shape) const {
  const Product& own = *kind.product();
  shape.m_k = std::int64_t{std::max(1, attributes.m_k)} * own.summed_slices();
  shape.u_kt = std::max(1, attributes.u_kt);
  shape.l1_acc = own.l1_acc;
  shape.bias = own.bias;
}

double ProductModel::cycles(const EpochOp& op, const Target& target) const {
  return Model::cycles(op, target) + trailing_cycles(*op.op, target);
}

double ProductModel::trailing_cycles(const Op& op, const Target& target) {
  // The tiles are in dest already, which leaves the vector unit's share of the function's time.
  constexpr double kVectorUnitShare = 0.85;
  const std::optional<OpKind> function = op.kind.product()->sfpu_op;
  if (!function) return 0;
  KernelShape shape = copy_shape(op);
  shape.kernel = kernel_of(*function);
  shape.in_format = shape.second_format = op.out_format;
  return kVectorUnitShare * target.kernels->cycles(shape);
}

void ProductModel::check(const EpochOp& whole, const Target& target, Findings& findings) const {
  const Op& op = *whole.op;
  const Product& own = *op.kind.product();
  const int last_operand = op.kind == OpKind::matmul ? 1 : 0;
  findings.require(own.min_buffer_input.value_or(0) <= last_operand, "attribute-value",
                   "min_buffer_input is {}, and can be at most {}",
                   own.min_buffer_input.value_or(0), last_operand);
  findings.require(!own.accumulate || own.z > 0, "missing-attribute",
                   "accumulate needs z, the number of t-slices to sum");
  findings.require(own.accumulate || own.z == 0, "attribute-value",
                   "z is for a matmul that has accumulate set");
  findings.require(own.sfpu_op.value_or(OpKind::gelu) == OpKind::gelu, "attribute-value",
                   "a matmul's sfpu_op can only be gelu, not {}",
                   own.sfpu_op.value_or(OpKind::gelu));
  if (op.kind == OpKind::matmul && op.attributes.m_k > 1) forbid_untilizing(op, findings);
  if (op.kind == OpKind::matmul && (op.attributes.m_k > 1 || own.bias))
    require_summable(op, findings);
  check_partial_sums(op, target, findings);
  check_integers(op, findings);
}

}  // namespace tw::chip
