#include "netlist/epoch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "support/error.h"

namespace tw {
namespace {

template <class Value>
using ByName = std::unordered_map<std::string_view, Value>;

/// Groups graphs into epochs by union-find.
class GraphGroups {
 public:
  explicit GraphGroups(std::size_t graphs) : parent_(graphs) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }
  int root(int graph) {
    while (parent_[graph] != graph) graph = parent_[graph] = parent_[parent_[graph]];
    return graph;
  }
  void join(int a, int b) { parent_[root(b)] = root(a); }

 private:
  std::vector<int> parent_;
};

class Resolver {
 public:
  explicit Resolver(const Netlist& netlist)
      : netlist_(netlist), first_run_(netlist.graphs.size()), groups_(netlist.graphs.size()) {
    for (const Queue& queue : netlist.queues) {
      queues_.emplace(queue.name, &queue);
      if (!queue.fed_by_host()) sinks_[queue.input].push_back(&queue);
    }
    for (int graph = 0; std::cmp_less(graph, netlist.graphs.size()); ++graph) {
      graph_named_.emplace(netlist.graphs[graph].name, graph);
      for (const Op& op : netlist.graphs[graph].ops) graph_of_op_.emplace(op.name, graph);
    }
  }

  std::vector<Epoch> resolve(bool merge_chips) {
    join_connected_graphs();
    const std::vector<int> order = run_order(merge_chips);
    std::vector<std::vector<int>> members;
    std::unordered_map<int, std::size_t> epoch_of_root;
    for (const int graph : order) {
      const auto [entry, is_new] = epoch_of_root.emplace(groups_.root(graph), members.size());
      if (is_new) members.emplace_back();
      members[entry->second].push_back(graph);
    }
    std::vector<Epoch> epochs;
    epochs.reserve(members.size());
    for (const std::vector<int>& graphs : members) epochs.push_back(build(graphs));
    if (!problems_.empty()) throw Refusal(std::move(problems_));
    return epochs;
  }

 private:
  void join_connected_graphs() {
    if (netlist_.graphs.size() < 2) return;
    for (int graph = 0; std::cmp_less(graph, netlist_.graphs.size()); ++graph) {
      for (const Op& op : netlist_.graphs[graph].ops) {
        for (const Operand& operand : op.operands) {
          if (queues_.contains(operand.name)) continue;
          const auto producer = graph_of_op_.find(operand.name);
          if (producer != graph_of_op_.end()) groups_.join(graph, producer->second);
        }
      }
    }
  }

  /// Every graph once, and on the way joins those that run side by side on different chips.
  std::vector<int> run_order(bool merge_chips) {
    std::vector<int> order;
    for (const Program& program : netlist_.programs) {
      std::set<int> busy_chips;
      for (const Instruction& instruction : program.instructions) {
        if (std::holds_alternative<Loop>(instruction.action) ||
            std::holds_alternative<EndLoop>(instruction.action)) {
          busy_chips.clear();
        }
        const auto* execute = std::get_if<Execute>(&instruction.action);
        const auto named =
            execute != nullptr ? graph_named_.find(execute->graph) : graph_named_.end();
        if (named == graph_named_.end() || first_run_[named->second] != nullptr) continue;
        const int graph = named->second;
        const int chip = netlist_.graphs[graph].device;
        if (busy_chips.contains(chip)) busy_chips.clear();
        if (merge_chips && !busy_chips.empty()) groups_.join(order.back(), graph);
        busy_chips.insert(chip);
        first_run_[graph] = execute;
        order.push_back(graph);
      }
    }
    for (int graph = 0; std::cmp_less(graph, first_run_.size()); ++graph) {
      if (first_run_[graph] == nullptr) order.push_back(graph);
    }
    return order;
  }

  [[nodiscard]] ByName<bool> prologues_of(int graph) const {
    ByName<bool> prologues;
    if (first_run_[graph] == nullptr) return prologues;
    for (const QueueSetting& setting : first_run_[graph]->settings) {
      // A variable may be true, and the backend then has to plan for it.
      prologues[setting.queue] =
          setting.prologue.has_value() &&
          (setting.prologue->literal != 0 || !setting.prologue->variable.empty());
    }
    return prologues;
  }

  Epoch build(const std::vector<int>& graphs) {
    const OpGraph& first = netlist_.graphs[graphs.front()];
    Epoch epoch{.name = first.name, .input_count = first.input_count};
    ByName<int> index_of;
    for (const int graph : graphs) {
      epoch.graphs.push_back(&netlist_.graphs[graph]);
      for (const Op& op : netlist_.graphs[graph].ops) {
        index_of.emplace(op.name, epoch.ops.size());
        epoch.ops.push_back(
            {.op = &op, .fused = definition_of(op), .graph = &netlist_.graphs[graph]});
        if (const auto sinks = sinks_.find(op.name); sinks != sinks_.end()) {
          epoch.ops.back().sinks = sinks->second;
        }
      }
    }
    auto next = epoch.ops.begin();
    for (const int graph : graphs) {
      const ByName<bool> prologues = prologues_of(graph);
      for (const Op& op : netlist_.graphs[graph].ops) {
        next->sources.reserve(op.operands.size());
        for (const Operand& operand : op.operands) {
          next->sources.push_back(source_of(op, operand, epoch, index_of, prologues));
        }
        ++next;
      }
    }
    sort_producers_first(epoch, index_of);
    return epoch;
  }

  const FusedOp* definition_of(const Op& op) {
    if (op.kind != OpKind::fused_op) return nullptr;
    const auto found = netlist_.fused_ops.find(op.attributes.fused_op_id.value_or(-1));
    if (found != netlist_.fused_ops.end()) return &found->second;
    report(op, "unknown-reference", "its fused_op_id names nothing under fused_ops");
    return nullptr;
  }

  Source source_of(const Op& op, const Operand& operand, const Epoch& epoch,
                   const ByName<int>& index_of, const ByName<bool>& prologues) {
    if (const auto queue = queues_.find(operand.name); queue != queues_.end()) {
      const auto prologue = prologues.find(operand.name);
      return {.queue = queue->second, .prologue = prologue != prologues.end() && prologue->second};
    }
    if (const auto producer = index_of.find(operand.name); producer != index_of.end()) {
      return {.op = epoch.ops[producer->second].op, .op_index = producer->second};
    }
    report(op, "unknown-reference",
           fmt::format("its input {} is neither an op nor a queue", operand.name));
    return {};
  }

  /// Kahn's algorithm, keeping the file's order where it is free to.
  void sort_producers_first(Epoch& epoch, const ByName<int>& index_of) {
    struct Wait {
      int consumer;
      bool direct;
    };
    const std::size_t count = epoch.ops.size();
    std::vector<std::vector<Wait>> waits(count);
    std::vector<int> pending(count);
    std::vector<int> pending_direct(count);
    for (int consumer = 0; std::cmp_less(consumer, count); ++consumer) {
      for (const Source& source : epoch.ops[consumer].sources) {
        int producer = source.op_index;
        if (source.queue != nullptr && source.queue->kind == QueueKind::queue) {
          const auto writer = index_of.find(source.queue->input);
          if (writer != index_of.end()) producer = writer->second;
        }
        if (producer < 0) continue;
        waits[producer].push_back({consumer, source.op != nullptr});
        ++pending[consumer];
        pending_direct[consumer] += source.op != nullptr ? 1 : 0;
      }
    }

    std::set<int> ready;
    std::set<int> ready_but_for_queues;
    std::vector<int> position(count, -1);
    const auto classify = [&](int op) {
      if (position[op] >= 0 || pending_direct[op] > 0) return;
      (pending[op] == 0 ? ready : ready_but_for_queues).insert(op);
    };
    for (int op = 0; std::cmp_less(op, count); ++op) classify(op);
    std::vector<EpochOp> sorted;
    sorted.reserve(count);
    while (!ready.empty() || !ready_but_for_queues.empty()) {
      const int op = ready.empty() ? *ready_but_for_queues.begin() : *ready.begin();
      ready.erase(op);
      ready_but_for_queues.erase(op);
      position[op] = static_cast<int>(sorted.size());
      sorted.push_back(std::move(epoch.ops[op]));
      for (const Wait wait : waits[op]) {
        --pending[wait.consumer];
        pending_direct[wait.consumer] -= wait.direct ? 1 : 0;
        classify(wait.consumer);
      }
    }
    if (sorted.size() < count) {
      const auto stuck = std::ranges::find(position, -1) - position.begin();
      report(*epoch.ops[stuck].op, "op-cycle", "it waits on a cycle of ops that no queue breaks");
      return;
    }

    for (int consumer = 0; std::cmp_less(consumer, count); ++consumer) {
      for (int operand = 0; std::cmp_less(operand, sorted[consumer].sources.size()); ++operand) {
        Source& source = sorted[consumer].sources[operand];
        if (source.op == nullptr) continue;
        source.op_index = position[source.op_index];
        sorted[source.op_index].uses.push_back({consumer, operand});
      }
    }
    epoch.ops = std::move(sorted);
  }

  void report(const Op& op, std::string rule, std::string message) {
    problems_.push_back({.rule = std::move(rule),
                         .subject = op.name,
                         .message = std::move(message),
                         .line = op.line.number});
  }

  const Netlist& netlist_;
  ByName<const Queue*> queues_;
  ByName<std::vector<const Queue*>> sinks_;
  ByName<int> graph_named_;
  ByName<int> graph_of_op_;
  std::vector<const Execute*> first_run_;
  GraphGroups groups_;
  Problems problems_;
};

}  // namespace

std::vector<Epoch> resolve_epochs(const Netlist& netlist, bool merge_chips) {
  return Resolver(netlist).resolve(merge_chips);
}

}  // namespace tw
