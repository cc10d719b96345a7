#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace tw {

/// What `node` computes from `operands`, in float32, by the plainest loops. This defines the ops,
/// and folds constants. The node is no Input and not Unsupported.
[[nodiscard]] ops::Constant evaluate(const GraphNode& node,
                                     std::span<const ops::Constant> operands);

/// Row-major values, by the name of an input or an output.
using NamedValues = std::map<std::string, std::vector<float>>;

[[nodiscard]] NamedValues evaluate(const Graph& graph, const NamedValues& inputs);

/// Double precision holds every integer up to this.
inline constexpr double kLargestHostInteger = 0x1p53;

using NamedNumbers = std::map<std::string, std::vector<double>>;

/// As `evaluate`, but no integer up to kLargestHostInteger is rounded. Throws BadInput for an index
/// outside its table, and for an integer divided by zero.
[[nodiscard]] NamedNumbers evaluate_exactly(const Graph& graph, const NamedNumbers& inputs);

}  // namespace tw
