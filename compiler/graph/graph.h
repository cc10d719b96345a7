#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "compiler/graph/ops.h"
#include "ir/text/write_values.h"
#include "support/error.h"

namespace tw {

/// An index into Graph::nodes. It stands for that node's result.
using ValueId = int;

struct GraphNode {
  std::string name;  ///< Unique, and of any characters.
  /// The model's node that it is the whole or a part of. The main part has this as its name.
  std::string source;
  ops::Any op;
  std::vector<ValueId> operands;
  Dims shape;  ///< Every size is positive. A scalar has no axes.
  /// Of its multiply-adds, those that the model asks for: none, if it stands for a lookup. Passes
  /// do not keep it.
  double own_share = 1;

  /// The op, if it is a `Kind`.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&op);
  }
  bool operator==(const GraphNode&) const = default;
};

/// Any node may be an output, and more than once.
struct GraphOutput {
  std::string name;
  ValueId value = 0;
  std::string dtype = "float32";  ///< numpy's name for it.

  bool operator==(const GraphOutput&) const = default;
};

/// A model as a framework sees it: ops on tensors of any fixed shape, with their constants.
struct Graph {
  std::vector<GraphNode> nodes;  ///< Producers first. Inputs stand in the model's order.
  std::vector<GraphOutput> outputs;
  Problems warnings;  ///< The importer's, for the plan. Passes do not keep them.

  [[nodiscard]] const GraphNode& operator[](ValueId id) const { return nodes[id]; }
  [[nodiscard]] ValueId size() const { return static_cast<ValueId>(nodes.size()); }

  /// Appends a node and infers its shape. Throws BadInput if the operands do not suit the op. An
  /// empty `source` means `name`.
  ValueId add(std::string name, ops::Any op, std::vector<ValueId> operands = {},
              std::string source = {});
  ValueId add_constant(std::string name, Dims shape, std::vector<float> values);

  bool operator==(const Graph&) const = default;
};

/// For each node, how many operands and outputs name it.
[[nodiscard]] std::vector<int> use_counts(const Graph& graph);

/// What graph JSON calls the op: `matmul`, `add`, `gelu`, `layer_norm`.
[[nodiscard]] std::string op_name(const ops::Any& op);

}  // namespace tw
