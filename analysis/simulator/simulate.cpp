#include "analysis/simulator/simulate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include "analysis/executor/run.h"
#include "analysis/simulator/build_machine.h"
#include "analysis/simulator/deadlock.h"
#include "analysis/simulator/engine.h"
#include "analysis/simulator/machine_digest.h"
#include "cost/traffic/edge_rules.h"
#include "cost/transfer_time.h"
#include "support/parallel.h"

namespace tw {
namespace {

/// These bound the memory and the time of one epoch.
constexpr double kMostSteps = 1 << 25;
constexpr std::int64_t kMostEvents = 400'000'000;

/// A quick simulation shares these events among its epochs, with a floor for each.
constexpr std::int64_t kQuickEvents = 3'000'000;
constexpr std::int64_t kLeastPatience = 100'000;
/// One that has this share of the time, and was cut short before this many inputs, runs again with
/// its share of more events.
constexpr double kHeavyShare = 0.08;
constexpr int kTellingInputs = 24;
constexpr double kEventsForHeavyEpochs = 24e6;
/// An epoch of fewer events is not worth the small error of standing in for its equals.
constexpr std::int64_t kLeastTwinEvents = 200'000;

Cycles nearest_cycles(double cycles) { return {std::llround(std::min(cycles, 0x1p62))}; }

[[noreturn]] void refuse_size(const Epoch& epoch, const std::string& cause) {
  throw TooLargeToSimulate(Problem{.rule = "too-large-to-simulate",
                                   .subject = epoch.name,
                                   .message = cause,
                                   .remedy = "use `estimate`, which has no such limit",
                                   .line = epoch.graphs.front()->line.number});
}

void check_edges(const Epoch& epoch, const Platform& target, RouteCache& cache) {
  Problems problems;
  const auto add = [&](const Problems& more) {
    problems.insert(problems.end(), more.begin(), more.end());
  };
  for (const EpochOp& op : epoch.ops) {
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      add(edge_problems(op, operand, *target.runtime, cache));
    }
    for (const Queue* queue : op.sinks) add(sink_problems(op, *queue, cache));
  }
  if (!problems.empty()) throw Refusal(std::move(problems));
}

/// Counts the tiles that pipes list and the turns that kernels take, for one input.
void check_size(const Epoch& epoch, std::span<const Flow> flows) {
  double steps = 0;
  for (const Flow& flow : flows) {
    const Extent grid = flow.op->op->blocking.grid;
    const double rows = flow.multicast == Multicast::along_column ? 1 : grid.rows;
    const double pipes = rows * (flow.multicast == Multicast::along_row ? 1 : grid.cols);
    steps += static_cast<double>(flow.tiles_by_core) * pipes;
  }
  for (const EpochOp& op : epoch.ops) {
    const Blocking& blocking = op.op->blocking;
    double turns = 1;
    if (op.fused != nullptr) {
      for (const std::vector<SubOp>& schedule : op.fused->schedules) {
        if (!schedule.empty()) turns += std::max(1, schedule.back().attributes.m_k);
      }
    }
    steps += turns * static_cast<double>(blocking.mblock.area()) * blocking.t;
    steps += static_cast<double>(blocking.grid.area());
  }
  if (steps > kMostSteps) {
    refuse_size(epoch, fmt::format("each input takes {:.0f} tiles and kernel steps; at most {:.0f} "
                                   "can be simulated",
                                   steps, kMostSteps));
  }
}

/// Graph and queue, wherever a program has the graph free the queue's entries as it reads them.
using SelfFreeing = std::set<std::pair<std::string_view, std::string_view>>;

SelfFreeing self_freeing_queues(const Netlist& netlist) {
  SelfFreeing found;
  for (const Program& program : netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      const auto* execute = std::get_if<Execute>(&instruction.action);
      if (execute == nullptr) continue;
      for (const QueueSetting& setting : execute->settings) {
        const std::optional<ProgramValue>& step = setting.global_rdptr_autoinc;
        if (step && (step->literal != 0 || !step->variable.empty())) {
          found.emplace(execute->graph, setting.queue);
        }
      }
    }
  }
  return found;
}

std::vector<const Queue*> self_freeing_in(const Epoch& epoch, const SelfFreeing& all) {
  std::vector<const Queue*> queues;
  for (const EpochOp& op : epoch.ops) {
    for (const Source& source : op.sources) {
      if (source.queue != nullptr && all.contains({op.graph->name, source.queue->name})) {
        queues.push_back(source.queue);
      }
    }
  }
  return queues;
}

/// The part of the chip with the most to do. An op that waits for one of its pipes is not busy, so
/// pipes count too.
void find_busiest(const Epoch& epoch, std::span<const Flow> flows, const Platform& target,
                  SimulatedEpoch& result) {
  double longest = 0;
  const auto consider = [&](double cycles, const auto& name) {
    if (cycles <= longest) return;
    longest = cycles;
    result.busiest = name();
  };
  for (const SimulatedOp& op : result.ops) consider(op.busy.real(), [&] { return op.name; });
  for (const Flow& flow : flows) {
    if (flow.once) continue;
    const Op& op = *flow.op->op;
    consider(flow.stream_cycles() * result.input_count, [&] {
      return flow.is_write() ? op.name + " -> " + flow.queue->name
                             : op.operands[flow.operand].name + " -> " + op.name;
    });
  }
  const std::vector<FirmwareLoad> loads = firmware_loads(epoch, flows);
  for (std::size_t op = 0; op < loads.size(); ++op) {
    consider(loads[op].cycles() * result.input_count,
             [&] { return loads[op].name(*epoch.ops[op].op); });
  }
  const Bottleneck shared = bottleneck(flows, Phase::each_input, target, Placement::as_written);
  consider(shared.cycles * result.input_count,
           [&] { return Fabric(target).name(shared.resource); });
  result.busiest_load = longest / std::max(1.0, result.pipeline.real());
}

SimulatedEpoch summarised(const Epoch& epoch, std::span<const Flow> flows, const Platform& target,
                          sim::Run& run) {
  const double period = epoch.input_count > 1
                            ? (run.last_input - run.first_input) / (epoch.input_count - 1)
                            : run.first_input;
  SimulatedEpoch result{.name = epoch.name,
                        .input_count = epoch.input_count,
                        .switch_time = target.epoch_switch,
                        .prologue = prologue_cycles(flows, target, Placement::as_written),
                        .first_input = nearest_cycles(run.first_input),
                        .period = nearest_cycles(run.ring.empty() ? period : 0),
                        .pipeline = nearest_cycles(run.end),
                        .skipped = run.skipped,
                        .repeats_earlier = run.is_twins};
  for (std::size_t index = 0; index < epoch.ops.size(); ++index) {
    const auto [busy, starved, blocked] = run.op_times[index];
    SimulatedOp& op = result.ops.emplace_back(epoch.ops[index].op->name, std::vector<std::string>{},
                                              nearest_cycles(busy), nearest_cycles(starved),
                                              nearest_cycles(blocked));
    for (const Operand& operand : epoch.ops[index].op->operands)
      op.operands.push_back(operand.name);
    if (!run.op_spans.empty()) op.spans = std::move(run.op_spans[index]);
  }
  if (run.ring.empty()) find_busiest(epoch, flows, target, result);
  return result;
}

/// Says which of `cures` overflow L1, all of one op's being applied together.
void check_l1(const Epoch& epoch, const Platform& target, RouteCache& cache,
              std::vector<Cure>& cures) {
  const std::vector<CoreUse> resources = target.runtime->measure(epoch, target, cache, {});
  for (std::size_t index = 0; index < epoch.ops.size(); ++index) {
    const EpochOp& op = epoch.ops[index];
    const auto is_own = [&](const Cure& cure) {
      return cure.kind == Cure::Kind::input_buffer && cure.name == op.op->name;
    };
    Bytes used = resources[index].l1.total();
    for (const Cure& cure : cures) {
      if (is_own(cure)) used += input_tile_bytes(op, cure.operand) * (cure.needed - cure.size);
    }
    for (Cure& cure : cures) {
      if (is_own(cure)) cure.l1_shortfall = std::max(Bytes{}, used - target.core.l1_usable);
    }
  }
}

struct Outcome {
  SimulatedEpoch epoch;
  std::optional<Deadlock> deadlock;
  std::optional<sim::Run> model_run;  ///< If it may stand in for the runs of equal epochs.
};

/// What is wanted of an epoch.
enum class Goal : std::uint8_t { time, deadlock, cures };

class Simulator {
 public:
  Simulator(const Netlist& netlist, const Platform& target, const SimulationOptions& options,
            std::int64_t patience = sim::kPatienceEvents)
      : epochs_(resolve_epochs(netlist)),
        target_(target),
        options_(options),
        self_freeing_(self_freeing_queues(netlist)),
        caches_(thread_count(options.threads)),
        patience_(patience) {}

  [[nodiscard]] const std::vector<Epoch>& epochs() const { return epochs_; }

  /// Of the epochs up to and including the first that deadlocks.
  [[nodiscard]] std::vector<Outcome> outcomes(Goal goal) {
    std::vector<Outcome> all(epochs_.size());
    if (options_.quick && !epochs_.empty())
      patience_ = std::max(kLeastPatience, kQuickEvents / std::ssize(epochs_));
    const std::vector<std::size_t> models = first_equals();
    run_each(std::vector(all.size(), patience_), models, goal, all);
    if (options_.quick && goal == Goal::time) run_each(longer_patience(all), models, goal, all);
    const auto stuck = std::ranges::find_if(
        all, [](const Outcome& outcome) { return outcome.deadlock.has_value(); });
    if (stuck == all.end()) return all;
    if (options_.find_cures) {
      stuck->deadlock->cures =
          run(epochs_[stuck - all.begin()], Goal::cures, 0, patience_).deadlock.value().cures;
    }
    all.erase(stuck + 1, all.end());
    return all;
  }

 private:
  /// Runs the epochs that have any patience: first the models, and then their equals.
  void run_each(const std::vector<std::int64_t>& patience, const std::vector<std::size_t>& models,
                Goal goal, std::vector<Outcome>& all) {
    std::vector<std::size_t> distinct;
    std::vector<std::size_t> repeats;
    const auto has_model = [&](std::size_t index) {
      return models[index] != index && patience[models[index]] > 0;
    };
    for (std::size_t index = 0; index < models.size(); ++index) {
      if (patience[index] > 0) (has_model(index) ? repeats : distinct).push_back(index);
    }
    for (const std::vector<std::size_t>& batch : {distinct, repeats}) {
      parallel_for(batch.size(), options_.threads, [&](std::size_t position, int worker) {
        const std::size_t index = batch[position];
        const std::optional<sim::Run>& twin = all[models[index]].model_run;
        all[index] = run(epochs_[index], goal, worker, patience[index],
                         has_model(index) && twin ? &*twin : nullptr);
      });
    }
  }

  /// A pace from a few inputs can be far off. That matters where one epoch is much of the time;
  /// the others get 0.
  [[nodiscard]] std::vector<std::int64_t> longer_patience(const std::vector<Outcome>& all) const {
    double total = 0;
    for (const Outcome& outcome : all) total += outcome.epoch.total().real();
    std::vector<std::int64_t> longer(all.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      const SimulatedEpoch& epoch = all[index].epoch;
      const double share = epoch.total().real() / total;
      if (epoch.skipped.settled || share < kHeavyShare ||
          epoch.input_count - epoch.skipped.count >= kTellingInputs)
        continue;
      const auto patience = static_cast<std::int64_t>(share * kEventsForHeavyEpochs);
      if (patience > patience_) longer[index] = patience;
    }
    return longer;
  }

  /// For each epoch, the first that is equal to it; itself, unless the simulation is quick.
  [[nodiscard]] std::vector<std::size_t> first_equals() {
    std::vector<std::uint64_t> digests(epochs_.size());
    std::iota(digests.begin(), digests.end(), 0);
    if (options_.quick && epochs_.size() > 1 && patience_ >= kLeastTwinEvents) {
      parallel_for(epochs_.size(), options_.threads, [&](std::size_t index, int worker) {
        if (worker == 0) options_.monitor.poll();
        const Epoch& epoch = epochs_[index];
        digests[index] =
            sim::digest_without_routes(machine_of(epoch, checked_flows(epoch, worker), worker));
      });
    }
    std::map<std::uint64_t, std::size_t> first_with;
    std::vector<std::size_t> firsts;
    for (const std::uint64_t digest : digests)
      firsts.push_back(first_with.emplace(digest, firsts.size()).first->second);
    return firsts;
  }

  [[nodiscard]] std::vector<Flow> checked_flows(const Epoch& epoch, int worker) {
    check_edges(epoch, target_, caches_[worker]);
    std::vector<Flow> flows = epoch_flows(epoch, target_, caches_[worker]);
    check_size(epoch, flows);
    return flows;
  }

  [[nodiscard]] sim::Machine machine_of(const Epoch& epoch, std::span<const Flow> flows,
                                        int worker) {
    const std::vector<const Queue*> self_freeing = self_freeing_in(epoch, self_freeing_);
    return sim::build_machine({&epoch, &target_, flows, self_freeing}, caches_[worker]);
  }

  [[nodiscard]] Outcome run(const Epoch& epoch, Goal goal, int worker, std::int64_t patience,
                            const sim::Run* twin = nullptr) {
    const std::vector<Flow> flows = checked_flows(epoch, worker);
    sim::Machine machine = machine_of(epoch, flows, worker);
    const sim::Poll poll = [&](std::int64_t events) {
      // Only worker 0 is on the caller's thread.
      if (worker == 0) options_.monitor.poll();
      if (events > kMostEvents) {
        refuse_size(epoch, fmt::format("it takes more than {} events", kMostEvents));
      }
    };
    poll(0);
    sim::Run run = goal == Goal::time
                       ? sim::run_machine(
                             machine, {options_.trace, options_.every_input, poll, patience, twin})
                       : sim::run_for_deadlock(machine, poll);
    Outcome outcome;
    if (options_.quick && run.ring.empty() && run.events >= kLeastTwinEvents)
      outcome.model_run = run;
    if (goal == Goal::time) outcome.epoch = summarised(epoch, flows, target_, run);
    if (run.ring.empty()) return outcome;
    outcome.deadlock = {epoch.name, nearest_cycles(run.end), run.inputs_done,
                        sim::ring_of_ops(epoch, machine, run.ring)};
    if (goal == Goal::cures) {
      outcome.deadlock->cures = sim::find_cures(epoch, std::move(machine), run.ring, poll);
      check_l1(epoch, target_, caches_[worker], outcome.deadlock->cures);
    }
    return outcome;
  }

  std::vector<Epoch> epochs_;
  const Platform& target_;
  const SimulationOptions& options_;
  SelfFreeing self_freeing_;
  std::vector<RouteCache> caches_;  // By worker.
  std::int64_t patience_;
};

}  // namespace

Simulation simulate(const Netlist& netlist, const Platform& target,
                    const SimulationOptions& options) {
  Simulator simulator(netlist, target, options);
  Simulation result;
  result.clock_hz = target.clock_hz;
  std::vector<Cycles> totals;
  for (Outcome& outcome : simulator.outcomes(Goal::time)) {
    totals.push_back(outcome.epoch.total());
    result.epochs.push_back(std::move(outcome.epoch));
    result.deadlock = std::move(outcome.deadlock);
  }
  if (!result.deadlock) {
    static_cast<Throughput&>(result) = throughput(netlist, simulator.epochs(), totals, target);
  }
  return result;
}

std::optional<Cycles> glance_at(const Netlist& netlist, const Platform& target) {
  const SimulationOptions options{.find_cures = false, .threads = 1};
  try {
    const std::vector<Outcome> outcomes =
        Simulator(netlist, target, options, kLeastPatience).outcomes(Goal::time);
    Cycles total;
    for (const Outcome& outcome : outcomes) {
      if (outcome.deadlock) return std::nullopt;
      total += outcome.epoch.total();
    }
    return total;
  } catch (const TooLargeToSimulate&) {
    return std::nullopt;
  }
}

std::optional<Deadlock> first_deadlock(const Netlist& netlist, const Platform& target,
                                       const SimulationOptions& options) {
  std::vector<Outcome> outcomes = Simulator(netlist, target, options).outcomes(Goal::deadlock);
  return outcomes.empty() ? std::nullopt : std::move(outcomes.back().deadlock);
}

}  // namespace tw
