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
  const bool reads_intermediates = op.kind.traits().multiplies || op.gradient_op ||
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

void check_uint16(const Op& op, Findings& findings) {
  const DataFormat input = op.operands.front().format;
  const bool misplaced_uint16 =
      op.kind.is<chip::Topk>() ? input == UInt16 : reads(op, UInt16) || op.out_format == UInt16;
  findings.require(!misplaced_uint16 && op.intermed_format != UInt16 && op.acc_format != UInt16,
                   "integer-format", "UInt16 is only for the indices of topk");
}

void check_integer_inputs(const Op& op, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const bool fused = op.kind.is<chip::Fused>();
  const chip::Product* product = op.kind.product();
  const bool dequantizes =
      (product != nullptr && product->dequant) || op.kind == OpKind::dequantization;
  findings.require(fused || is_integer(op.out_format) != dequantizes, "integer-format",
                   "with integer inputs, out_df is a float exactly when it dequantizes; it is {}",
                   op.out_format);
  findings.require(
      is_integer(op.intermed_format) && op.acc_format == Int32 && op.fidelity == Fidelity::HiFi4,
      "integer-format", "integer inputs need an integer intermed_df, acc_df Int32 and HiFi4");
  const bool takes_scales =
      fused || is_quantizing(op.kind) || (product != nullptr && product->scales());
  const bool narrow_only = op.kind == OpKind::subtract || op.kind == OpKind::multiply;
  for (const Operand& operand : op.operands) {
    const DataFormat format = operand.format;
    const bool fits = narrow_only ? is_any(format, {Int8, UInt8})
                                  : takes_scales || is_integer(format) ||
                                        (format == RawUInt32 && !is_binary(op.kind));
    findings.require(fits, "integer-format", "an integer {} cannot read {}", op.kind, format);
  }

  if (attributes.relu_mode == ReluMode::none) return;
  constexpr float kLargestInt8 = 127;
  findings.require(op.out_format != Int8 || attributes.relu_threshold < kLargestInt8,
                   "integer-format", "a ReLU on Int8 needs a threshold under 127");
  findings.require(op.out_format != Int32 ||
                       (attributes.relu_threshold == 0 && attributes.relu_mode == ReluMode::min),
                   "integer-format", "a ReLU on Int32 needs mode min and threshold 0");
}

void check_integers(const Op& op, Findings& findings) {
  const bool integer_math =
      !op.kind.is<chip::Topk>() && std::ranges::any_of(op.operands, is_integer, &Operand::format);
  if (integer_math) check_integer_inputs(op, findings);
  findings.require(integer_math || op.acc_format != Int32 || op.kind == OpKind::quantization ||
                       op.kind.is<chip::Fused>() || op.kind == OpKind::nop,
                   "integer-format", "acc_df Int32 needs integer inputs");
}

}  // namespace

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
  check_uint16(op, findings);
  check_integers(op, findings);
}

}  // namespace tw
