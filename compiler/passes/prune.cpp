#include "compiler/passes/prune.h"

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/topological_sort.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compiler/graph/patterns.h"

namespace tw {
namespace {

/// The nodes of `order`, which has every operand before its readers.
Graph with_nodes(Graph graph, const std::vector<ValueId>& order) {
  Graph result{.outputs = std::move(graph.outputs)};
  std::vector<ValueId> new_ids(graph.nodes.size());
  for (const ValueId id : order) {
    for (ValueId& operand : graph.nodes[id].operands) operand = new_ids[operand];
    new_ids[id] = result.size();
    result.nodes.push_back(std::move(graph.nodes[id]));
  }
  for (GraphOutput& output : result.outputs) output.value = new_ids[output.value];
  return result;
}

}  // namespace

Graph pruned(Graph graph, IdleInputs inputs) {
  std::vector<bool> live(graph.nodes.size());
  for (const GraphOutput& output : graph.outputs) live[output.value] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const ValueId operand : graph[id].operands) live[operand] = true;
  }
  std::vector<ValueId> kept;
  for (ValueId id = 0; id < graph.size(); ++id) {
    if (live[id] || (inputs == IdleInputs::stay && is_any<ops::Input, ops::State>(graph[id])))
      kept.push_back(id);
  }
  return with_nodes(std::move(graph), kept);
}

Graph with_producers_first(Graph graph) {
  boost::adjacency_list<> reads(graph.nodes.size());
  std::optional<ValueId> last_input;
  for (ValueId id = 0; id < graph.size(); ++id) {
    for (const ValueId operand : graph[id].operands) boost::add_edge(id, operand, reads);
    if (graph[id].as<ops::Input>() == nullptr) continue;
    if (last_input) boost::add_edge(id, *last_input, reads);
    last_input = id;
  }
  std::vector<ValueId> order;
  boost::topological_sort(reads, std::back_inserter(order));
  return with_nodes(std::move(graph), order);
}

Graph with_unique_names(Graph graph) {
  std::unordered_set<std::string> taken;
  for (const GraphNode& node : graph.nodes) {
    if (is_any<ops::Input, ops::State>(node)) taken.insert(node.name);
  }
  std::unordered_map<std::string, int> last_number;
  for (GraphNode& node : graph.nodes) {
    if (is_any<ops::Input, ops::State>(node)) continue;
    const std::string wanted = node.name;
    while (!taken.insert(node.name).second) {
      node.name = wanted + "." + std::to_string(++last_number[wanted]);
    }
  }
  return graph;
}

}  // namespace tw
