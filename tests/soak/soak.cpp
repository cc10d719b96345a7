#include "soak/soak.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "analysis/executor/run.h"
#include "analysis/simulator/simulate.h"
#include "compiler/driver/driver.h"
#include "compiler/graph/evaluate.h"
#include "soak/random_graph.h"
#include "support/rng.h"

namespace tw {
namespace {

double relative_error(const std::vector<float>& found, const std::vector<float>& expected) {
  if (found.size() != expected.size()) return std::numeric_limits<double>::infinity();
  double difference = 0;
  // An output that cancels to zero is judged on the scale of the inputs.
  double norm = 1e-4 * static_cast<double>(expected.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    difference += std::pow(found[index] - expected[index], 2);
    norm += std::pow(expected[index], 2);
  }
  return std::isnan(difference) ? std::numeric_limits<double>::infinity()
                                : std::sqrt(difference / norm);
}

double output_error(const Graph& graph, const Package& package, Rng& rng) {
  NamedValues values;
  Arrays arrays;
  for (const GraphNode& node : graph.nodes) {
    if (node.as<ops::Input>() == nullptr) continue;
    std::vector<float>& input = values[node.name];
    input.resize(element_count(node.shape));
    for (float& value : input) value = static_cast<float>((4 * rng.unit()) - 2);
    arrays[node.name] = {.shape = node.shape, .values = input};
  }
  const Arrays outputs = run(package, arrays, {.exact = true, .threads = 1}).outputs;
  double error = 0;
  for (const auto& [name, expected] : evaluate(graph, values)) {
    error = std::max(error, relative_error(outputs.at(name).floats(), expected));
  }
  return error;
}

bool is_for_fork_join(const BufferNote& note) {
  return note.reason == "progress" || note.reason == "pace";
}

bool has_op(const OpGraph& graph, const std::string& name) {
  return std::ranges::count(graph.ops, name, &Op::name) > 0;
}

void judge_time(const Compiled& compiled, SoakResult& result) {
  const SimulationOptions options{.find_cures = false, .threads = 1};
  const Simulation buffered = simulate(compiled.package.netlist, compiled.target, options);
  result.deadlocks = buffered.deadlock.has_value();
  if (result.deadlocks) return;
  // The estimate's stalls are what the buffers allow at worst, so any part of them may come about.
  double busy = 0;
  double stalls = 0;
  for (const EpochEstimate& epoch : compiled.estimate.epochs) {
    busy += epoch.total().real();
    stalls += epoch.stalls.real();
  }
  const double ratio = buffered.cycles_per_sample / compiled.estimate.cycles_per_sample;
  result.simulated_over_estimated = ratio / std::clamp(ratio, 1 - (stalls / busy), 1.0);
  if (compiled.buffering.empty()) return;
  const Simulation bare = simulate(without_buffering(compiled), compiled.target, options);
  result.deadlocks_unbuffered = bare.deadlock.has_value();
  if (!bare.deadlock) {
    result.unbuffered_over_buffered = bare.cycles_per_sample / buffered.cycles_per_sample;
  }
}

}  // namespace

std::string SoakResult::fault() const {
  if (!refusal.empty()) return refusal;
  if (deadlocks) return "it deadlocks";
  if (error > kErrorLimit) return fmt::format("its outputs are off by {:.2g}", error);
  return {};
}

SoakResult soak(std::uint64_t seed, const TargetRequest& target) {
  constexpr std::array kMicrobatches{1, 4, 16, kDefaultMicrobatch, kDefaultMicrobatch};
  Rng rng(scramble(seed));
  SoakResult result{.microbatch = rng.pick(kMicrobatches)};
  const Graph graph = random_graph(seed);
  try {
    const Compiled compiled =
        compile(graph, target, {.microbatch = result.microbatch, .threads = 1});
    const auto count = [&](std::string_view kind) {
      return static_cast<int>(std::ranges::count_if(
          compiled.buffering,
          [&](const BufferNote& note) { return note.kind == kind && is_for_fork_join(note); }));
    };
    result.l1_buffers = count("l1");
    result.nop_buffers = count("nop");
    result.queue_buffers = count("queue");
    result.error = output_error(graph, compiled.package, rng);
    judge_time(compiled, result);
  } catch (const std::exception& error) {
    result.refusal = error.what();
  }
  return result;
}

Netlist without_buffering(const Compiled& compiled) {
  Netlist netlist = compiled.package.netlist;
  std::set<std::string> bypassed;
  for (OpGraph& graph : netlist.graphs) {
    for (const BufferNote& note : compiled.buffering) {
      const auto reader = std::ranges::find(graph.ops, note.to, &Op::name);
      if (reader == graph.ops.end()) continue;
      Operand& operand = reader->operands[note.operand];
      if (!is_for_fork_join(note) && !has_op(graph, operand.name)) continue;
      operand.buffer_tiles = 0;
      if (!is_for_fork_join(note)) continue;
      for (int hop = 0; note.kind == "nop" && hop < note.count; ++hop) {
        bypassed.insert(operand.name);
        operand.name = std::ranges::find(graph.ops, operand.name, &Op::name)->operands[0].name;
      }
      if (note.kind == "queue") bypassed.insert(std::exchange(operand.name, note.from));
    }
    std::erase_if(graph.ops, [&](const Op& op) { return bypassed.contains(op.name); });
  }
  std::erase_if(netlist.queues, [&](const Queue& queue) { return bypassed.contains(queue.name); });
  return netlist;
}

}  // namespace tw
