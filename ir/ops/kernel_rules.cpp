#include "ir/ops/kernel_rules.h"

#include <algorithm>

#include "ir/limits.h"
#include "ir/ops/model.h"

namespace tw {

bool can_transpose(const ChipOp& kind, int operand, DataFormat format, const Features& features) {
  using enum OperandRole::Transposing;
  const OperandRole::Transposing transposing = kind.role(operand).transposing;
  return (transposing == always || (transposing == as_binary && features.binary_transpose)) &&
         format != DataFormat::Int32;
}

void require_side(double tiles, Findings& findings) {
  findings.require(tiles <= kMaxSide, "too-large",
                   "an input would be {:.0f} tiles long; the limit is {}", tiles, kMaxSide);
}

void require_summable(const Op& op, Findings& findings) {
  findings.require(!is_block_float(op.intermed_format) ||
                       element_bits(op.intermed_format) >= element_bits(DataFormat::Bfp8),
                   "partial-sum-format", "partial sums cannot be kept in {}", op.intermed_format);
}

void require_dest_fit(Extent ublock, DataFormat acc_format, const Target& target,
                      Findings& findings) {
  const int capacity = dest_capacity(acc_format, target);
  findings
      .require(ublock.area() <= capacity, "ublock-too-large",
               "a ublock of {} is {} tiles, and the dest register holds {} in {}", ublock,
               ublock.area(), capacity, acc_format)
      .help("move a factor from ublock to mblock");
}

void check_kernel_attributes(const ChipOp& kind, const Attributes& attributes,
                             const Blocking& blocking, Findings& findings) {
  findings.require(kind.traits().u_kt_choices == 0 || (attributes.m_k > 0 && attributes.u_kt > 0),
                   "missing-attribute", "{} needs a positive m_k and u_kt, and has {} and {}", kind,
                   attributes.m_k, attributes.u_kt);
  const Extent block = blocking.block();
  const double steps = attributes.m_k;
  const double cores = std::max(blocking.grid.rows, blocking.grid.cols);
  require_side(
      std::max({cores * steps * attributes.u_kt, cores * std::max(block.rows, block.cols),
                steps * block.cols, static_cast<double>(kind.role(0).slices) * blocking.t}),
      findings);
  findings.require(attributes.relu_threshold >= 0, "attribute-value",
                   "relu_threshold is {}, and may not be negative", attributes.relu_threshold);
  kind->check_attributes(kind, findings);
}

}  // namespace tw
