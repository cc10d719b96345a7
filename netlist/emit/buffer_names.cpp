#include "netlist/emit/buffer_names.h"

#include <fmt/core.h>

#include <algorithm>

namespace tw {
namespace {

std::string edge_name(const Dataflow& dataflow, EdgeKey edge) {
  const Node& consumer = dataflow.nodes[edge.consumer];
  const std::vector<Edge>& operands = consumer.compute()->operands;
  const bool first =
      std::ranges::find(operands, edge.producer, &Edge::from) - operands.begin() == edge.operand;
  const std::string name = fmt::format("{}_{}", dataflow.nodes[edge.producer].name, consumer.name);
  return first ? name : fmt::format("{}_{}", name, edge.operand);
}

}  // namespace

std::string unclaimed(const Dataflow& dataflow, std::string name) {
  while (std::ranges::count(dataflow.nodes, name, &Node::name) > 0 ||
         std::ranges::count(dataflow.outputs, name, &Output::name) > 0) {
    name.insert(0, 1, '_');
  }
  return name;
}

std::string nop_name(const Dataflow& dataflow, EdgeKey edge, int place) {
  return unclaimed(dataflow, fmt::format("buffer_{}_{}", place, edge_name(dataflow, edge)));
}

std::string buffer_queue_name(const Dataflow& dataflow, EdgeKey edge) {
  return unclaimed(dataflow, "buffer_queue_" + edge_name(dataflow, edge));
}

std::string fan_out_name(const Dataflow& dataflow, NodeId producer, int branch) {
  return unclaimed(dataflow, fmt::format("fan_out_{}_{}", branch, dataflow.nodes[producer].name));
}

}  // namespace tw
