#include "netlist/timing/estimate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "arch/chip_routes.h"
#include "support/graphs.h"
#include "support/parallel.h"

namespace tw {
namespace {

using RunCounts = std::unordered_map<std::string_view, double>;

/// Keeps nested loops of any length finite.
constexpr double kMaxRuns = 1e9;

/// A variable counts as its initial value, and a parameter as 1.
void count_runs(const Program& program, RunCounts& runs) {
  std::unordered_map<std::string_view, std::int64_t> initial;
  std::vector<double> repeats{1};
  for (const Instruction& instruction : program.instructions) {
    if (const auto* declare = std::get_if<Declare>(&instruction.action)) {
      for (const auto& variable : declare->variables) initial[variable.name] = variable.initial;
    } else if (const auto* loop = std::get_if<Loop>(&instruction.action)) {
      const ProgramValue& count = loop->count;
      const std::int64_t turns = count.variable.empty() ? count.literal : initial[count.variable];
      repeats.push_back(
          std::min(kMaxRuns, repeats.back() * std::max(1.0, static_cast<double>(turns))));
    } else if (std::holds_alternative<EndLoop>(instruction.action)) {
      if (repeats.size() > 1) repeats.pop_back();
    } else if (const auto* execute = std::get_if<Execute>(&instruction.action)) {
      runs[execute->graph] += repeats.back();
    }
  }
}

/// How often each epoch runs when every program is run once. Without programs, each runs once.
std::vector<double> epoch_runs(const Netlist& netlist, std::span<const Epoch> epochs) {
  RunCounts by_graph;
  for (const Program& program : netlist.programs) count_runs(program, by_graph);
  const double least = by_graph.empty() ? 1 : 0;
  std::vector<double> runs;
  for (const Epoch& epoch : epochs) {
    double& most = runs.emplace_back(least);
    for (const OpGraph* graph : epoch.graphs) most = std::max(most, by_graph[graph->name]);
  }
  return runs;
}

/// The number of groups of chips that exchange nothing and do the same work; else 1.
int count_copies(std::span<const Epoch> epochs) {
  Arcs exchanges(kMaxChips);
  std::unordered_map<const Queue*, int> first_user;
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      std::vector<int>& partners = exchanges.at(op.graph->device);
      const auto use = [&](const Queue* queue) {
        partners.push_back(first_user.emplace(queue, op.graph->device).first->second);
      };
      std::ranges::for_each(op.sinks, use);
      for (const Source& source : op.sources) {
        if (source.queue != nullptr) use(source.queue);
        if (source.op != nullptr) partners.push_back(epoch.ops[source.op_index].graph->device);
      }
    }
  }
  const std::vector<int> group_of = connected_groups(exchanges);
  std::map<int, std::multiset<std::pair<OpKind, TileShape>>> work;
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      work[group_of[op.graph->device]].emplace(op.op->kind.type(), op.op->blocking.shape());
    }
  }
  const bool alike = std::ranges::all_of(
      work, [&work](const auto& group) { return group.second == work.begin()->second; });
  return alike && !work.empty() ? static_cast<int>(work.size()) : 1;
}

/// The queues through which samples come from the host and go back to it.
struct HostQueues {
  std::unordered_set<const Queue*> inputs;
  std::unordered_set<const Queue*> outputs;
};

HostQueues host_queues(std::span<const Epoch> epochs) {
  HostQueues queues;
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      for (const Queue* queue : op.sinks) {
        if (queue->kind == QueueKind::queue) queues.outputs.insert(queue);
      }
    }
  }
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      for (const Source& source : op.sources) {
        const Queue* queue = source.queue;
        if (queue == nullptr) continue;
        queues.outputs.erase(queue);
        // A queue that cannot hold a microbatch holds a constant.
        if (queue->fed_by_host() && queue->kind == QueueKind::queue && !source.prologue &&
            queue->entries >= std::max(2, epoch.input_count)) {
          queues.inputs.insert(queue);
        }
      }
    }
  }
  return queues;
}

/// What one copy of the model takes in while every program runs once.
struct Samples {
  double count = 0;
  int microbatch = 1;
};

Samples count_samples(std::span<const Epoch> epochs, std::span<const double> runs,
                      const HostQueues& queues) {
  Samples by_outputs;
  Samples by_any;
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    const Epoch& epoch = epochs[index];
    const Samples made{runs[index] * epoch.input_count, epoch.input_count};
    const bool writes_output = std::ranges::any_of(epoch.ops, [&](const EpochOp& op) {
      return std::ranges::any_of(op.sinks,
                                 [&](auto* queue) { return queues.outputs.contains(queue); });
    });
    if (made.count > by_any.count) by_any = made;
    if (writes_output && made.count > by_outputs.count) by_outputs = made;
  }
  return by_outputs.count > 0 ? by_outputs : by_any;
}

/// The cycles for which the host's own reads and writes of DRAM queues hold each link, by its
/// name, for one sample of every copy. They overlap with the epochs.
std::map<std::string, double> host_link_cycles(const Netlist& netlist, const HostQueues& queues,
                                               const Target& target) {
  std::map<std::string, double> cycles;
  for (const Queue& queue : netlist.queues) {
    const bool inward = queues.inputs.contains(&queue);
    if (queue.memory == Memory::host || (!inward && !queues.outputs.contains(&queue))) continue;
    const int chip = std::clamp(queue.device, 0, static_cast<int>(target.chips.size()) - 1);
    const bool flat = queue.layout == QueueLayout::flat;
    const double bytes = (flat ? untilized_tile_bytes(queue.format, queue.tile)
                               : tile_bytes(queue.format, queue.tile))
                             .real() *
                         static_cast<double>(queue.blocking.shape().tiles());
    int near = nearest_pcie_chip(target, chip).value_or(chip);
    cycles[fmt::format("PCIe {} chip {}", inward ? "into" : "out of", near)] +=
        bytes / (target.host.bandwidth.bytes_per_cycle * target.host.copy_share);
    for (const int far : ethernet_path(target, near, chip).value_or(std::vector<int>{})) {
      const auto links = static_cast<double>(links_between(target, near, far).size());
      cycles[fmt::format("Ethernet from chip {} to chip {}", inward ? near : far,
                         inward ? far : near)] +=
          bytes / (links * target.ethernet.link.bytes_per_cycle);
      near = far;
    }
  }
  return cycles;
}

}  // namespace

Throughput throughput(const Netlist& netlist, std::span<const Epoch> epochs,
                      std::span<const Cycles> totals, const Target& target) {
  const std::vector<double> runs = epoch_runs(netlist, epochs);
  const HostQueues queues = host_queues(epochs);
  const Samples samples = count_samples(epochs, runs, queues);
  if (samples.count == 0) return {};

  // A chip is held from its first epoch to its last, and then turns to the next microbatch.
  std::map<int, double> start_of;
  double elapsed = 0;
  double pace = 0;
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    const double start =
        std::exchange(elapsed, elapsed + (runs[index] * totals[index].real() / samples.count));
    for (const OpGraph* graph : epochs[index].graphs) {
      pace = std::max(pace, elapsed - start_of.emplace(graph->device, start).first->second);
    }
  }

  Throughput result{
      .latency = whole_cycles(std::min(std::round(elapsed * samples.microbatch), 0x1p62)),
      .copies = count_copies(epochs)};
  for (const auto& [link, cycles] : host_link_cycles(netlist, queues, target)) {
    if (cycles <= pace) continue;
    pace = cycles;
    result.host_limiter = link;
  }
  result.cycles_per_sample = pace / result.copies;
  result.samples_per_second = pace > 0 ? target.clock_hz / result.cycles_per_sample : 0;
  return result;
}

Cycles host_transfer_time(const Netlist& netlist, const Target& target) {
  double total = 0;
  for (const auto& [link, cycles] :
       host_link_cycles(netlist, host_queues(resolve_epochs(netlist)), target))
    total += cycles;
  return whole_cycles(total);
}

Estimate estimate(const Netlist& netlist, const Target& target, int threads) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  std::vector<RouteCache> caches(thread_count(threads));
  std::vector<EpochEstimate> estimates(epochs.size());
  std::vector<Cycles> totals(epochs.size());
  parallel_for(epochs.size(), threads, [&](std::size_t index, int worker) {
    estimates[index] = estimate_epoch(epochs[index], target, Placement::as_written, caches[worker]);
    totals[index] = estimates[index].total();
  });
  return {throughput(netlist, epochs, totals, target), std::move(estimates)};
}

}  // namespace tw
