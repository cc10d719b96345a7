#pragma once

#include <optional>

#include "arch/target.h"
#include "ir/dataflow.h"
#include "ir/ops/sparse_encoding.h"
#include "ir/schedule.h"

namespace tw {

/// The result of `node` as it is made under `config`: padded, then cut into bands.
[[nodiscard]] TileShape made_shape(const Node& node, const OpConfig& config);
[[nodiscard]] Blocking blocking_of(const Node& node, const OpConfig& config);

/// The TMs that turn what `config` makes back into the node's own shape.
[[nodiscard]] Tms restoring_tms(const OpConfig& config);

/// The TMs from the producer's own shape to what an operand reads under `config`.
[[nodiscard]] Tms reading_tms(const Dataflow& dataflow, const Compute& op, int operand,
                              const OpConfig& config);

[[nodiscard]] inline std::string sparse_tiles_name(const Node& node) {
  return node.name + ".sparse_tiles";
}
[[nodiscard]] inline std::string sparse_index_name(const Node& node) {
  return node.name + ".sparse_index";
}
[[nodiscard]] SparseBlocking sparse_blocking(const Dataflow& dataflow, const Node& node,
                                             const OpConfig& config);

/// An op as a netlist states it.
struct ConfiguredOp {
  Op op;  ///< Its operands name Dataflow nodes, and their TMs start from those nodes' own shapes.
  std::optional<FusedOp> fused;
};

/// Nothing when a sparse matrix has no encoding under `config`.
[[nodiscard]] std::optional<ConfiguredOp> configure(const Dataflow& dataflow, NodeId id,
                                                    const OpConfig& config, const Target& target);

}  // namespace tw
