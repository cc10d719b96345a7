#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "netlist/mapping/dataflow.h"

namespace tw::lowering {

/// What a node is for, which decides its name and its format.
enum class Role : std::uint8_t {
  main,         ///< The op that stands for a node of the model.
  helper,       ///< Any other op.
  input,        ///< Real numbers from the host.
  whole_input,  ///< Integers or truth values from the host.
  indices,      ///< Rows for an embedding to look up.
  weight,       ///< The model's constant in a matmul or convolution.
  table,        ///< Of an embedding.
  coefficient,  ///< Any other constant.
};

/// A Dataflow in the making. Its nodes have no formats yet, may be dead, and all bear the name of
/// the Graph node that they come from.
struct Draft {
  Dataflow dataflow;
  std::vector<Role> roles;          ///< By node.
  std::vector<NodeId> input_nodes;  ///< By input binding.
  std::vector<NodeId> exact_nodes;  ///< See Builder::mark_exact.
};

/// For each node, the live ops that read it, once for each operand; and kHostReader for each
/// output. A node without readers is dead.
inline constexpr NodeId kHostReader = -1;
[[nodiscard]] std::vector<std::vector<NodeId>> live_readers(const Dataflow& dataflow);

}  // namespace tw::lowering
