#include "support/graphs.h"

// These come first: the algorithms would hide their overloads, or miss them.
#include <boost/graph/vector_as_graph.hpp>
#include <boost/pending/disjoint_sets.hpp>
//
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/graph/topological_sort.hpp>
#include <utility>

namespace tw {

std::vector<int> finish_order(const Arcs& arcs, std::span<const int> roots) {
  std::vector<int> order;
  std::vector<boost::default_color_type> colours(arcs.size(), boost::white_color);
  const boost::topo_sort_visitor visitor(std::back_inserter(order));
  for (const int root : roots) {
    if (colours[root] == boost::white_color)
      boost::depth_first_visit(arcs, root, visitor, colours.data());
  }
  return order;
}

std::vector<int> cycle_groups(const Arcs& arcs) {
  std::vector<int> groups(arcs.size());
  boost::strong_components(arcs, groups.data());
  return groups;
}

std::vector<int> connected_groups(const Arcs& arcs) {
  boost::disjoint_sets_with_storage<> sets(arcs.size());
  for (std::size_t from = 0; from < arcs.size(); ++from) {
    for (const std::size_t to : arcs[from]) sets.union_set(from, to);
  }
  std::vector<int> groups;
  for (std::size_t vertex = 0; vertex < arcs.size(); ++vertex)
    groups.push_back(static_cast<int>(sets.find_set(vertex)));
  return groups;
}

}  // namespace tw
