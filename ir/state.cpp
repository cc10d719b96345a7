#include "ir/state.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>

#include "support/graphs.h"

namespace tw {
namespace {

/// By store.
std::map<std::string_view, NodeId> writers_of(const Dataflow& dataflow) {
  std::map<std::string_view, NodeId> writers;
  for (const Output& output : dataflow.outputs) {
    if (output.state) writers[output.state->store] = output.from;
  }
  return writers;
}

}  // namespace

bool keeps_state(const Dataflow& dataflow) { return !writers_of(dataflow).empty(); }

std::vector<int> cache_rounds(const Dataflow& dataflow) {
  const std::vector<Node>& nodes = dataflow.nodes;
  const std::map<std::string_view, NodeId> writers = writers_of(dataflow);
  std::vector<int> rounds(nodes.size());
  if (writers.empty()) return rounds;
  Arcs awaited(nodes.size());
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    if (const Compute* op = nodes[id].compute()) {
      for (const Edge& edge : op->operands) awaited[id].push_back(edge.from);
    } else if (const auto& view = nodes[id].host()->state;
               view && view->part == StateView::Part::whole) {
      awaited[id].push_back(writers.at(view->store));
    }
  }
  std::vector<NodeId> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  for (const NodeId id : finish_order(awaited, all)) {
    const int step = nodes[id].host() != nullptr ? 1 : 0;
    for (const NodeId from : awaited[id]) rounds[id] = std::max(rounds[id], rounds[from] + step);
  }
  return rounds;
}

Dataflow with_stores_settled(Dataflow dataflow) {
  const std::map<std::string_view, NodeId> writers = writers_of(dataflow);
  for (Node& node : dataflow.nodes) {
    auto* host = std::get_if<HostTensor>(&node.what);
    if (host == nullptr || !host->state) continue;
    host->memory = Memory::dram;
    node.format = dataflow.nodes[writers.at(host->state->store)].format;
  }
  for (Output& output : dataflow.outputs) {
    if (!output.state && !output.on_demand) continue;
    output.memory = Memory::dram;
    output.untilize = false;
  }
  return dataflow;
}

}  // namespace tw
