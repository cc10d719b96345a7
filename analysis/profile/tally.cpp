#include "analysis/profile/tally.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "netlist/rules/name_index.h"

namespace tw::profiling {
namespace {

using Weights = std::vector<double>;  // By op.

bool runs(const Netlist& netlist, const std::string& program, const Epoch& epoch) {
  const auto found = std::ranges::find(netlist.programs, program, &Program::name);
  return program.empty() || found == netlist.programs.end() ||
         std::ranges::any_of(found->instructions, [&](const Instruction& instruction) {
           const auto* execute = std::get_if<Execute>(&instruction.action);
           return execute != nullptr && execute->graph == epoch.name;
         });
}

/// `earlier` has the ops before it in its epoch.
ModelNotes::Op note_of(const EpochOp& op, const ModelNotes& notes,
                       const std::vector<Tally::OpTime>& earlier) {
  const auto found = notes.ops.find(op.op->name);
  ModelNotes::Op note = found != notes.ops.end() ? found->second : ModelNotes::Op{};
  // A buffer that the compiler added belongs with the op whose result it holds.
  const int producer = op.sources.empty() ? -1 : op.sources.front().op_index;
  if (note.source.empty() && !notes.ops.empty() && producer >= 0 && producer < std::ssize(earlier))
    note.source = earlier[producer].note.source;
  if (note.source.empty()) note.source = op.op->name;
  if (note.kind.empty()) note.kind = op.op->kind.label();
  return note;
}

/// Copies of a model stand on equal runs of chips.
int chips_of_one_copy(const Netlist& netlist, int copies) {
  int chips = 1;
  for (const OpGraph& graph : netlist.graphs) chips = std::max(chips, graph.device + 1);
  return std::max(1, chips / copies);
}

double bytes_moved(const Flow& flow) {
  double bytes = 0;
  for (const Transfer& transfer : flow.transfers()) bytes += flow.bytes_of(transfer);
  return bytes;
}

Weights memory_traffic(const Epoch& epoch, std::span<const Flow> flows, Phase phase,
                       Memory memory) {
  Weights bytes(epoch.ops.size());
  for (const Flow& flow : flows) {
    if (flow.queue != nullptr && flow.queue->memory == memory && moves_in(flow, phase))
      bytes[flow.op_index] += bytes_moved(flow);
  }
  return bytes;
}

/// The search gives an op cores until it keeps pace with the rest, so which op is then the slowest
/// is an accident, and an op's cost shows in the cores that it holds. But cores that stand free
/// mean that the slowest could not use them, and so they are charged to it.
Weights core_time(const Epoch& epoch, const EpochEstimate& estimate, const Target& target) {
  Weights weights;
  for (std::size_t op = 0; op < epoch.ops.size(); ++op) {
    weights.push_back(estimate.ops[op].pace.real() *
                      static_cast<double>(epoch.ops[op].op->blocking.grid.area()));
  }
  const std::int64_t free = (target.grid.area() * std::ssize(epoch.graphs)) - estimate.cores;
  if (estimate.limiter.op_index >= 0 && free > 0)
    weights[estimate.limiter.op_index] += static_cast<double>(free) * estimate.period.real();
  return weights;
}

void deal(double cycles, const Weights& weights, std::vector<Tally::OpTime>& ops) {
  const double whole = std::reduce(weights.begin(), weights.end());
  for (std::size_t op = 0; op < ops.size(); ++op)
    ops[op].cycles +=
        cycles * (whole > 0 ? weights[op] / whole : 1.0 / static_cast<double>(ops.size()));
}

void deal_time(const Epoch& epoch, std::span<const Flow> flows, const Target& target,
               Tally::EpochTime& time) {
  const EpochEstimate& estimate = *time.estimate;
  const double steady = ((estimate.period * estimate.input_count) + estimate.stalls).real();
  // One full bank can set the period while DRAM as a whole is nearly idle. So the traffic is
  // charged only what it would take at the full rate.
  double moving = 0;
  if (estimate.limiter.kind == LimiterKind::dram_channel) {
    moving = std::min(steady, time.dram_cycles);
    deal(moving, memory_traffic(epoch, flows, Phase::each_input, Memory::dram), time.ops);
  } else if (estimate.limiter.kind == LimiterKind::pcie) {
    moving = steady;
    deal(moving, memory_traffic(epoch, flows, Phase::each_input, Memory::host), time.ops);
  }
  deal(steady - moving, core_time(epoch, estimate, target), time.ops);

  Weights paces;
  for (const OpEstimate& op : estimate.ops) paces.push_back(op.pace.real());
  deal(estimate.fill.real(), paces, time.ops);
  deal(estimate.prologue.real(), memory_traffic(epoch, flows, Phase::prologue, Memory::dram),
       time.ops);
}

double weight_padding(const EpochOp& op, const ModelNotes& notes) {
  const Queue* weights = op.op->kind.is<chip::Matmul>() ? op.sources.at(1).queue : nullptr;
  if (weights == nullptr || !weights->fed_by_host() || weights->kind != QueueKind::ram) return 0;
  const auto padding = notes.padding.find(weights->name);
  return padding != notes.padding.end() ? padding->second : 0;
}

}  // namespace

Tally tally(const Netlist& netlist, const Estimate& estimate, const Target& target,
            const ModelNotes& notes, const std::string& program, RouteCache& cache) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  const NameIndex names(netlist);
  const int chips = chips_of_one_copy(netlist, estimate.copies);
  Tally result;
  for (int index = 0; std::cmp_less(index, epochs.size()); ++index) {
    const Epoch& epoch = epochs[index];
    if (epoch.ops.empty() || !runs(netlist, program, epoch)) continue;
    Tally::EpochTime& time = result.epochs.emplace_back(index, &estimate.epochs[index]);
    for (const EpochOp& op : epoch.ops)
      time.ops.push_back({op.op, note_of(op, notes, time.ops), 0, weight_padding(op, notes)});
    const std::vector<Flow> flows = epoch_flows(epoch, target, cache);
    result.cycles += time.estimate->total().real();

    const double inputs = std::max(1, epoch.input_count);
    const double dram_rate =
        target.dram.bytes_per_cycle() * static_cast<double>(epoch.graphs.size());
    for (const Flow& flow : flows) {
      if (flow.queue == nullptr) continue;
      const Queue& queue = *flow.queue;
      const double bytes = bytes_moved(flow) * (flow.once ? 1 : inputs);
      if (queue.memory == Memory::dram) time.dram_cycles += bytes / dram_rate;
      if (flow.op->graph->device >= chips) continue;
      const bool is_view = names.queue(queue.alias) != nullptr;
      Tally::QueueUse& use = result.queues[is_view ? queue.alias : queue.name];
      use.traffic += bytes / inputs;
      if (use.source.empty() || flow.is_write()) use.source = time.ops[flow.op_index].note.source;
    }
    deal_time(epoch, flows, target, time);
  }
  return result;
}

}  // namespace tw::profiling
