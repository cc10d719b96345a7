#include "netlist/rules/format_rules.h"

#include <algorithm>
#include <initializer_list>

#include "ir/ops/kernel_rules.h"

namespace tw {
namespace {

using enum DataFormat;

bool is_any(DataFormat format, std::initializer_list<DataFormat> formats) {
  return std::ranges::find(formats, format) != formats.end();
}

bool has_long_exponent(DataFormat format) {
  return is_any(format, {Float16_b, Bfp8_b, Bfp4_b, Bfp2_b});
}

bool reads(const Op& op, DataFormat format) {
  return std::ranges::find(op.operands, format, &Operand::format) != op.operands.end();
}

bool reduces_along_z(const Op& op) {
  return op.kind == OpKind::reduce && op.attributes.dim == Axis::z;
}

/// The unpacker is set to one exponent width for all that a kernel reads.
void check_exponent_widths(const EpochOp& whole, Findings& findings) {
  const Op& op = *whole.op;
  const auto suits_either = [](DataFormat format) {
    return is_raw(format) || is_any(format, {Float32, Int32, UInt16});
  };
  const auto first = std::ranges::find_if_not(op.operands, suits_either, &Operand::format);
  if (first == op.operands.end()) return;
  const auto require_like_first = [&](DataFormat format, std::string_view what) {
    return findings
        .require(
            suits_either(format) || has_long_exponent(format) == has_long_exponent(first->format),
            "exponent-mix", "it reads {} and has {} {}, whose exponents differ in width",
            first->format, what, format)
        .help("use _b formats for all of them, or for none");
  };
  for (const Operand& operand : op.operands) {
    if (!require_like_first(operand.format, "an input in")) break;
  }
  const bool reads_intermediates = op.kind == OpKind::matmul || op.kind == OpKind::depthwise ||
                                   op.gradient_op || reduces_along_z(op) ||
                                   (whole.fused != nullptr && whole.fused->intermediates > 0);
  if (reads_intermediates) require_like_first(op.intermed_format, "intermed_df");
}

void check_partial_sums(const Op& op, const Target& target, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const DataFormat intermed = op.intermed_format;
  const DataFormat out = op.out_format;
  if (!target.features.mixed_exponent_spills && (op.gradient_op || attributes.m_k > 1)) {
    const bool alike = out == intermed ||
                       (has_short_exponent(out) && has_short_exponent(intermed)) ||
                       ((has_long_exponent(out) || out == Float32) && has_long_exponent(intermed));
    findings.require(alike, "partial-sum-format",
                     "on {}, out_df {} and intermed_df {} must have exponents of one width",
                     target.arch, out, intermed);
  }
  const bool sums =
      op.gradient_op || (op.kind == OpKind::matmul && (attributes.m_k > 1 || attributes.bias));
  findings.require(!sums || !is_any(intermed, {Bfp4, Bfp4_b, Bfp2, Bfp2_b}), "partial-sum-format",
                   "partial sums cannot be kept in {}", intermed);
  if (!attributes.l1_acc) return;
  findings.require(is_any(intermed, {Float32, Int32, Float16_b}), "l1-acc-format",
                   "l1_acc needs intermed_df Float32, Int32 or Float16_b, not {}", intermed);
  findings.require(
      op.kind != OpKind::matmul || !is_wide(op.acc_format) || intermed == op.acc_format,
      "l1-acc-format", "l1_acc with acc_df {} needs the same intermed_df, not {}", op.acc_format,
      intermed);
}

void check_stochastic_rounding(const Op& op, Findings& findings) {
  using enum StochasticRounding;
  const StochasticRounding mode = op.attributes.stoch_rnd_mode;
  findings.require((mode != fpu && mode != all) || op.acc_format != Float32, "stochastic-format",
                   "the math engine cannot round stochastically into Float32");
  const bool packs_bfp8 =
      is_any(op.out_format, {Bfp8, Bfp8_b}) || is_any(op.intermed_format, {Bfp8, Bfp8_b});
  findings.require((mode != pack && mode != all) || !packs_bfp8, "stochastic-format",
                   "the packer cannot round stochastically into Bfp8");
}

void check_conversions(const Op& op, Findings& findings) {
  const DataFormat input = op.operands.front().format;
  if (op.kind == OpKind::reduce) {
    findings.require(
        !reduces_along_z(op) || (input == op.intermed_format && input == op.out_format),
        "reduce-format", "a reduce along z keeps one format, and it has {}, {} and {}", input,
        op.intermed_format, op.out_format);
    findings.require(op.acc_format != Float32 || !has_short_exponent(input), "reduce-format",
                     "{} cannot be reduced into a Float32 acc_df", input);
  }
  if (op.kind == OpKind::splice) {
    const bool alike = std::ranges::all_of(
        op.operands, [&](const Operand& operand) { return operand.format == input; });
    findings.require(alike, "splice-format",
                     "all the inputs of a splice must be {}, like the first", input);
  }
  if (op.kind == OpKind::topk) {
    const DataFormat indices = op.operands[1].format;
    findings.require(op.attributes.sort != TopkSort::argmax || indices == op.out_format,
                     "topk-format", "argmax needs out_df {}, like its indices", indices);
    findings.require(indices != UInt16 || op.acc_format != Float32, "topk-format",
                     "UInt16 indices do not go with a Float32 acc_df");
  }
  const bool misplaced_uint16 =
      op.kind == OpKind::topk ? input == UInt16 : reads(op, UInt16) || op.out_format == UInt16;
  findings.require(!misplaced_uint16 && op.intermed_format != UInt16 && op.acc_format != UInt16,
                   "integer-format", "UInt16 is only for the indices of topk");
}

void check_integer_matmul(const Op& op, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const DataFormat left = op.operands[0].format;
  const DataFormat right = op.operands[1].format;
  findings.require(is_any(left, {Int8, UInt8}) && is_any(right, {Int8, UInt8}), "integer-format",
                   "an integer matmul multiplies 8-bit integers, not {} and {}", left, right);
  findings.require(!attributes.bias || (!op.is_sparse() && op.operands[2].format == Int32),
                   "integer-format", "only a dense integer matmul takes a bias, and that in Int32");
  findings.require(
      !(attributes.requant || attributes.dequant) || op.operands.back().format == Float32,
      "quantization-format", "its scales are {}, and must be Float32", op.operands.back().format);
  findings.require(!attributes.l1_acc && attributes.min_buffer_input != 1, "integer-format",
                   "an integer matmul takes neither l1_acc nor min_buffer_input: 1");
}

void check_integer_inputs(const Op& op, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const bool fused = op.kind == OpKind::fused_op;
  const bool dequantizes = attributes.dequant || op.kind == OpKind::dequantization;
  findings.require(fused || is_integer(op.out_format) != dequantizes, "integer-format",
                   "with integer inputs, out_df is a float exactly when it dequantizes; it is {}",
                   op.out_format);
  findings.require(
      is_integer(op.intermed_format) && op.acc_format == Int32 && op.fidelity == Fidelity::HiFi4,
      "integer-format", "integer inputs need an integer intermed_df, acc_df Int32 and HiFi4");
  const bool takes_scales =
      fused || is_quantizing(op.kind) || attributes.requant || attributes.dequant;
  const bool narrow_only = op.kind == OpKind::subtract || op.kind == OpKind::multiply;
  for (const Operand& operand : op.operands) {
    const DataFormat format = operand.format;
    const bool fits = narrow_only ? is_any(format, {Int8, UInt8})
                                  : takes_scales || is_integer(format) ||
                                        (format == RawUInt32 && !is_binary(op.kind));
    findings.require(fits, "integer-format", "an integer {} cannot read {}", op.kind, format);
  }
  if (op.kind == OpKind::matmul) check_integer_matmul(op, findings);
  if (attributes.relu_mode == ReluMode::none) return;
  constexpr float kLargestInt8 = 127;
  findings.require(op.out_format != Int8 || attributes.relu_threshold < kLargestInt8,
                   "integer-format", "a ReLU on Int8 needs a threshold under 127");
  findings.require(op.out_format != Int32 ||
                       (attributes.relu_threshold == 0 && attributes.relu_mode == ReluMode::min),
                   "integer-format", "a ReLU on Int32 needs mode min and threshold 0");
}

void check_integers(const Op& op, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const bool integer_math =
      op.kind != OpKind::topk && std::ranges::any_of(op.operands, is_integer, &Operand::format);
  if (integer_math) check_integer_inputs(op, findings);
  findings.require(integer_math || op.acc_format != Int32 || op.kind == OpKind::quantization ||
                       op.kind == OpKind::fused_op || op.kind == OpKind::nop,
                   "integer-format", "acc_df Int32 needs integer inputs");
  findings.require(!(is_quantizing(op.kind) || op.kind == OpKind::reduce) ||
                       !(reads(op, UInt8) || op.out_format == UInt8),
                   "integer-format", "{} does not work on UInt8", op.kind);
  findings.require(
      !(attributes.requant || attributes.dequant) ||
          (integer_math && op.is_dense_matmul() && attributes.requant != attributes.dequant),
      "quantization-format", "a dense integer matmul takes one of requant and dequant");
  if (!is_quantizing(op.kind)) return;
  const DataFormat values = op.operands[0].format;
  const bool from_floats = op.kind == OpKind::quantization;
  const DataFormat result = op.kind == OpKind::dequantization ? Float32 : Int8;
  findings.require((from_floats ? values == Float32 : is_any(values, {Int8, Int32})) &&
                       op.operands[1].format == Float32 && op.acc_format == Int32 &&
                       op.out_format == result,
                   "quantization-format",
                   "{} takes {} values and Float32 scales, accumulates in Int32 and gives {}",
                   op.kind, from_floats ? "Float32" : "Int8 or Int32", result);
}

}  // namespace

bool has_short_exponent(DataFormat format) { return is_any(format, {Float16, Bfp8, Bfp4, Bfp2}); }

void check_formats(const EpochOp& whole, const Target& target, Findings& findings) {
  const Op& op = *whole.op;
  findings.require(!is_wide(op.acc_format) || target.features.wide_accumulation, "feature-missing",
                   "{} cannot accumulate in {}", target.arch, op.acc_format);
  findings.require(
      !reads(op, Tf32) && !is_any(Tf32, {op.out_format, op.intermed_format, op.acc_format}),
      "feature-missing", "Tf32 exists only inside a core, and no netlist may name it");
  check_exponent_widths(whole, findings);
  check_partial_sums(op, target, findings);
  check_stochastic_rounding(op, findings);
  check_conversions(op, findings);
  check_integers(op, findings);
}

}  // namespace tw
