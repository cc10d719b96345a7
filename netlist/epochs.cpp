#include "netlist/epochs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "support/error.h"
#include "support/graphs.h"

namespace tw {
namespace {

template <class Value>
using ByName = std::unordered_map<std::string_view, Value>;

class Resolver {
 public:
  explicit Resolver(const Netlist& netlist)
      : netlist_(netlist), first_run_(netlist.graphs.size()), together_(netlist.graphs.size()) {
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
    const std::vector<int> groups = connected_groups(together_);
    std::vector<std::vector<int>> members;
    std::unordered_map<int, std::size_t> epoch_of_root;
    for (const int graph : order) {
      const auto [entry, is_new] = epoch_of_root.emplace(groups[graph], members.size());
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
          if (producer != graph_of_op_.end()) together_[graph].push_back(producer->second);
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
        if (merge_chips && !busy_chips.empty()) together_[order.back()].push_back(graph);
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
    const FusedOp* fused = netlist_.definition_of(op);
    if (fused == nullptr && op.kind.is<chip::Fused>())
      report(op, "unknown-reference", "its fused_op_id names nothing under fused_ops");
    return fused;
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

  /// For each op, those that it reads: directly, or through a FIFO that closes no loop.
  static Arcs producers_of(const Epoch& epoch, const ByName<int>& index_of) {
    Arcs all(epoch.ops.size());
    Arcs kept(all.size());
    for (std::size_t op = 0; op < all.size(); ++op) {
      for (const Source& source : epoch.ops[op].sources) {
        if (source.op != nullptr) kept[op].push_back(source.op_index);
        const bool is_fifo = source.queue != nullptr && source.queue->kind == QueueKind::queue;
        if (is_fifo && index_of.contains(source.queue->input))
          all[op].push_back(index_of.at(source.queue->input));
      }
      all[op].insert(all[op].end(), kept[op].begin(), kept[op].end());
    }
    const std::vector<int> loops = cycle_groups(all);
    for (std::size_t op = 0; op < all.size(); ++op) {
      std::ranges::copy_if(all[op], std::back_inserter(kept[op]),
                           [&](int producer) { return loops[producer] != loops[op]; });
      std::ranges::sort(kept[op]);
    }
    return kept;
  }

  /// It keeps the file's order where that is one already.
  void sort_producers_first(Epoch& epoch, const ByName<int>& index_of) {
    const std::size_t count = epoch.ops.size();
    const Arcs producers = producers_of(epoch, index_of);
    const std::vector<int> cycles = cycle_groups(producers);
    for (std::size_t op = 0; op < count; ++op) {
      if (std::ranges::none_of(producers[op], [&](int from) { return cycles[from] == cycles[op]; }))
        continue;
      return report(*epoch.ops[op].op, "op-cycle",
                    "it waits on a cycle of ops that no queue breaks");
    }
    std::vector<int> position(count);
    std::iota(position.begin(), position.end(), 0);
    std::vector<EpochOp> sorted;
    for (const int op : finish_order(producers, position)) {
      position[op] = static_cast<int>(sorted.size());
      sorted.push_back(std::move(epoch.ops[op]));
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
  Arcs together_;  // The graphs that share an epoch.
  Problems problems_;
};

}  // namespace

std::vector<Epoch> resolve_epochs(const Netlist& netlist, bool merge_chips) {
  return Resolver(netlist).resolve(merge_chips);
}

}  // namespace tw
