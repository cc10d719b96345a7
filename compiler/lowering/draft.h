#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/dataflow.h"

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

[[nodiscard]] constexpr bool is_weight(Role role) {
  return role == Role::weight || role == Role::table;
}

/// How little a value may be rounded, whatever formats the user chose.
enum class Care : std::uint8_t {
  none,
  plain,  ///< No block format: a neighbour could take its exponent.
  exact,  ///< Nor a low fidelity: it is an integer, or is compared.
};

struct Needs {
  Care care = Care::none;
  bool ragged_rows = false;  ///< It needs `plain` if it is ever transposed.

  void join(Needs other) {
    care = other.care > care ? other.care : care;
    ragged_rows = ragged_rows || other.ragged_rows;
  }
};

/// A Dataflow in the making. Its nodes have no formats yet, may be dead, and all bear the name of
/// the Graph node that they come from.
struct Draft {
  Dataflow dataflow;
  std::vector<Role> roles;          ///< By node.
  std::vector<Needs> needs;         ///< By node.
  std::vector<NodeId> input_nodes;  ///< By input binding.
  std::vector<NodeId> store_nodes;  ///< By state binding.
};

/// For each node, the live ops that read it, once for each operand; and kHostReader for each
/// output. A node without readers is dead.
inline constexpr NodeId kHostReader = -1;
[[nodiscard]] std::vector<std::vector<NodeId>> live_readers(const Dataflow& dataflow);

}  // namespace tw::lowering
