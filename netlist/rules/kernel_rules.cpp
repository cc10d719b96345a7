#include "netlist/rules/kernel_rules.h"

#include "netlist/limits.h"
#include "netlist/rules/op_rules.h"

namespace tw {

void require_dest_fit(Extent ublock, DataFormat acc_format, const Target& target,
                      Findings& findings) {
  const int capacity = dest_capacity(acc_format, target);
  findings
      .require(ublock.area() <= capacity, "ublock-too-large",
               "a ublock of {} is {} tiles, and the dest register holds {} in {}", ublock,
               ublock.area(), capacity, acc_format)
      .help("move a factor from ublock to mblock");
}

void check_kernel_attributes(OpKind kind, const Attributes& attributes, Findings& findings) {
  const bool has_inner_dimension = kind == OpKind::matmul || kind == OpKind::depthwise ||
                                   kind == OpKind::topk ||
                                   (kind == OpKind::reduce && attributes.dim != Axis::z);
  if (has_inner_dimension) {
    findings.require(attributes.m_k > 0 && attributes.u_kt > 0 &&
                         std::int64_t{attributes.m_k} * attributes.u_kt <= kMaxCount,
                     "missing-attribute",
                     "{} needs m_k and u_kt whose product is from 1 to {}, and has {} and {}", kind,
                     kMaxCount, attributes.m_k, attributes.u_kt);
  }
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
