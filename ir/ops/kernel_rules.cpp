#include "ir/ops/kernel_rules.h"

#include <algorithm>

#include "ir/limits.h"
#include "netlist/rules/op_rules.h"

namespace tw {
namespace {

/// Attributes multiply the sides of operands, which must stay within an `int`.
void require_countable(const Attributes& attributes, const Blocking& blocking, Findings& findings) {
  const Extent block = blocking.block();
  const double inner = static_cast<double>(attributes.m_k) * attributes.u_kt;
  const double cores = std::max(blocking.grid.rows, blocking.grid.cols);
  const double per_core = std::max({block.rows, block.cols, attributes.sparse.num_sparse_tiles,
                                    attributes.sparse.num_index_tiles});
  const double longest =
      std::max({cores * std::max(inner, per_core), static_cast<double>(attributes.m_k) * block.cols,
                static_cast<double>(attributes.z) * blocking.t});
  findings.require(longest <= kMaxSide, "too-large",
                   "an input would be {:.0f} tiles long; the limit is {}", longest, kMaxSide);
}

}  // namespace

void require_dest_fit(Extent ublock, DataFormat acc_format, const Target& target,
                      Findings& findings) {
  const int capacity = dest_capacity(acc_format, target);
  findings
      .require(ublock.area() <= capacity, "ublock-too-large",
               "a ublock of {} is {} tiles, and the dest register holds {} in {}", ublock,
               ublock.area(), capacity, acc_format)
      .help("move a factor from ublock to mblock");
}

void check_kernel_attributes(OpKind kind, const Attributes& attributes, const Blocking& blocking,
                             Findings& findings) {
  const bool has_inner_dimension = kind == OpKind::matmul || kind == OpKind::depthwise ||
                                   kind == OpKind::topk ||
                                   (kind == OpKind::reduce && attributes.dim != Axis::z);
  findings.require(!has_inner_dimension || (attributes.m_k > 0 && attributes.u_kt > 0),
                   "missing-attribute", "{} needs a positive m_k and u_kt, and has {} and {}", kind,
                   attributes.m_k, attributes.u_kt);
  require_countable(attributes, blocking, findings);
  findings
      .require(kind != OpKind::reduce || attributes.type == ReduceKind::max, "reduce-type",
               "the backend's only reduce is max")
      .help("sum or average by a matmul with a constant");
  findings.require(attributes.relu_threshold >= 0, "attribute-value",
                   "relu_threshold is {}, and may not be negative", attributes.relu_threshold);
  findings.require(attributes.p >= 0 && attributes.p <= 1, "attribute-value",
                   "the probability p is {}, and must be from 0 to 1", attributes.p);
}

}  // namespace tw
