#include "compiler/passes/prune.h"

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace tw {

Graph pruned(Graph graph) {
  std::vector<bool> live(graph.nodes.size());
  for (const GraphOutput& output : graph.outputs) live[output.value] = true;
  for (ValueId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const ValueId operand : graph[id].operands) live[operand] = true;
  }

  Graph result{.outputs = std::move(graph.outputs)};
  std::vector<ValueId> new_ids(graph.nodes.size());
  for (ValueId id = 0; id < graph.size(); ++id) {
    GraphNode& node = graph.nodes[id];
    if (!live[id] && node.as<ops::Input>() == nullptr) continue;
    for (ValueId& operand : node.operands) operand = new_ids[operand];
    new_ids[id] = result.size();
    result.nodes.push_back(std::move(node));
  }
  for (GraphOutput& output : result.outputs) output.value = new_ids[output.value];
  return result;
}

Graph with_unique_names(Graph graph) {
  std::unordered_set<std::string> taken;
  for (const GraphNode& node : graph.nodes) {
    if (node.as<ops::Input>() != nullptr) taken.insert(node.name);
  }
  std::unordered_map<std::string, int> last_number;
  for (GraphNode& node : graph.nodes) {
    if (node.as<ops::Input>() != nullptr) continue;
    const std::string wanted = node.name;
    while (!taken.insert(node.name).second) {
      node.name = wanted + "." + std::to_string(++last_number[wanted]);
    }
  }
  return graph;
}

}  // namespace tw
