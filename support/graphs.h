#pragma once

#include <span>
#include <vector>

namespace tw {

/// A directed graph: for each vertex, the vertices that it points to.
using Arcs = std::vector<std::vector<int>>;

/// The vertices that `roots` reach, depth first, each after all that it points to. They must lie on
/// no cycle.
[[nodiscard]] std::vector<int> finish_order(const Arcs& arcs, std::span<const int> roots);

/// For each vertex, a number that it shares with those on a common cycle.
[[nodiscard]] std::vector<int> cycle_groups(const Arcs& arcs);

/// For each vertex, a number that it shares with those that arcs join it to, either way round.
[[nodiscard]] std::vector<int> connected_groups(const Arcs& arcs);

}  // namespace tw
