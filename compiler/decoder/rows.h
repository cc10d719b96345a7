#pragma once

#include <vector>

#include "compiler/graph/graph.h"

namespace tw {

/// A value of one row, in a graph that computes many.
struct RowValue {
  ValueId id = 0;
  bool varies = false;  ///< It has a further first axis, for the rows. Otherwise all share it.
};

/// Adds to `graph` what `node` computes, for each of `rows` rows. Names get `prefix`. Throws
/// Refusal for an op on images, or a table that differs from row to row.
[[nodiscard]] RowValue add_for_each_row(Graph& graph, const GraphNode& node,
                                        std::vector<RowValue> operands, std::int64_t rows,
                                        const std::string& prefix);

}  // namespace tw
