#pragma once

#include <string>
#include <utility>
#include <vector>

#include "compiler/graph/graph.h"

namespace tw {

/// Each is an input's name, and that of the output which gives its value for the next call.
using StatePairs = std::vector<std::pair<std::string, std::string>>;

/// `graph` with those inputs as state. Throws BadInput, listing every pair that cannot be.
[[nodiscard]] Graph with_state(Graph graph, const StatePairs& pairs);

/// Throws BadInput unless each State has an output of its shape to itself, and each Cache a store
/// of its own and an input for the number of its block.
void check_state(const Graph& graph);

/// The State of which `output` is the next value, or null.
[[nodiscard]] const GraphNode* state_fed_by(const Graph& graph, const GraphOutput& output);

/// True for an output that the caller does not get: the next value of a State, or a Cache.
[[nodiscard]] bool stays_on_chip(const Graph& graph, const GraphOutput& output);

}  // namespace tw
