#include "netlist/rules/name_index.h"

namespace tw {
namespace {

template <class Table>
typename Table::mapped_type look_up(const Table& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace

NameIndex::NameIndex(const Netlist& netlist) {
  for (const Queue& queue : netlist.queues) queues_.emplace(queue.name, &queue);
  for (const OpGraph& graph : netlist.graphs) {
    graphs_.emplace(graph.name, &graph);
    for (const Op& op : graph.ops) {
      ops_.emplace(op.name, &op);
      graphs_of_ops_.emplace(op.name, &graph);
    }
  }
}

const Queue* NameIndex::queue(std::string_view name) const { return look_up(queues_, name); }

const Op* NameIndex::op(std::string_view name) const { return look_up(ops_, name); }

const OpGraph* NameIndex::graph(std::string_view name) const { return look_up(graphs_, name); }

const OpGraph* NameIndex::graph_of_op(std::string_view name) const {
  return look_up(graphs_of_ops_, name);
}

const Op* NameIndex::writer(const Queue& queue) const {
  return queue.fed_by_host() ? nullptr : op(queue.input);
}

bool NameIndex::is_untilized(const Queue& queue) const {
  const Op* op = writer(queue);
  return op != nullptr && op->untilize_output;
}

}  // namespace tw
