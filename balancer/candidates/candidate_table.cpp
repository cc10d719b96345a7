#include "balancer/candidates/candidate_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include "balancer/candidates/enumerate.h"
#include "balancer/candidates/op_likeness.h"
#include "support/parallel.h"

namespace tw {
namespace {

int distance(Extent a, Extent b) { return std::abs(a.rows - b.rows) + std::abs(a.cols - b.cols); }

/// How many steps of the pinned values lie between `pins` and `candidate`.
int distance(const OpPins& pins, const Candidate& candidate) {
  const OpConfig& config = candidate.config;
  int steps = 0;
  if (pins.grid) steps += distance(*pins.grid, config.grid);
  if (pins.mblock) steps += distance(*pins.mblock, candidate.blocking.mblock);
  if (pins.ublock) steps += distance(*pins.ublock, config.ublock);
  if (pins.u_kt) steps += std::abs(*pins.u_kt - config.u_kt);
  if (pins.streaming) {
    const bool same_axis = pins.streaming->axis == config.streaming.axis;
    steps += same_axis ? std::abs(pins.streaming->factor - config.streaming.factor)
                       : pins.streaming->factor + config.streaming.factor - 2;
  }
  return steps;
}

/// The keys that `pins` sets, with the values that `candidate` has.
std::string as_pins(const OpPins& pins, const Candidate& candidate) {
  const OpConfig& config = candidate.config;
  std::string text;
  const auto add = [&text](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  const auto add_extent = [&add](const char* key, Extent extent) {
    add(fmt::format("{}: [{}, {}]", key, extent.rows, extent.cols));
  };
  if (pins.grid) add_extent("grid", config.grid);
  if (pins.mblock) add_extent("mblock", candidate.blocking.mblock);
  if (pins.ublock) add_extent("ublock", config.ublock);
  if (pins.u_kt) add(fmt::format("u_kt: {}", config.u_kt));
  if (pins.streaming)
    add(fmt::format("streaming: {{{}: {}}}", config.streaming.axis == Axis::r ? "r" : "c",
                    config.streaming.factor));
  return '{' + text + '}';
}

Problem no_candidate(const MappingProblem& problem, NodeId id, const Enumeration& failed) {
  Problem found =
      failed.obstacle.value_or(Problem{.rule = "no-fit", .message = "no grid and blocks suit it"});
  const Node& node = problem.dataflow.nodes[id];
  found.subject = node.source_name.empty() ? node.name : node.source_name;
  const auto pins = problem.pins.ops.find(id);
  if (pins == problem.pins.ops.end()) return found;
  const std::vector<Candidate> free = enumerate_candidates(problem, id, {}).candidates;
  if (free.empty()) return found;
  const Candidate& nearest = *std::ranges::min_element(free, {}, [&](const Candidate& candidate) {
    return std::pair(distance(pins->second, candidate), candidate.pace);
  });
  found.remedy = fmt::format("unpin it, or use {}, which needs {} KiB of L1 per core",
                             as_pins(pins->second, nearest), nearest.l1.count / 1024);
  return found;
}

CandidateList known_list(const KnownCandidates* known, const OpLikeness& likeness) {
  if (known == nullptr) return nullptr;
  const auto found = std::ranges::find(*known, likeness, &KnownCandidates::value_type::first);
  return found != known->end() ? found->second : nullptr;
}

}  // namespace

CandidateTable::CandidateTable(const MappingProblem& problem, int threads, const Monitor& monitor,
                               KnownCandidates* known)
    : class_of_(problem.dataflow.nodes.size(), -1) {
  std::vector<OpLikeness> classes;
  std::vector<NodeId> first_of_class;
  for (NodeId id = 0; std::cmp_less(id, class_of_.size()); ++id) {
    if (problem.dataflow.nodes[id].compute() == nullptr) continue;
    OpLikeness likeness(problem, id);
    class_of_[id] = static_cast<int>(std::ranges::find(classes, likeness) - classes.begin());
    if (class_of_[id] < std::ssize(classes)) continue;
    classes.push_back(std::move(likeness));
    first_of_class.push_back(id);
  }

  for (const OpLikeness& likeness : classes) lists_.push_back(known_list(known, likeness));
  std::vector<Enumeration> found(first_of_class.size());
  parallel_for(found.size(), threads, [&](std::size_t index, int worker) {
    if (lists_[index]) return;
    if (worker == 0) monitor.poll();
    const NodeId id = first_of_class[index];
    const auto pins = problem.pins.ops.find(id);
    found[index] =
        enumerate_candidates(problem, id, pins != problem.pins.ops.end() ? pins->second : OpPins{});
  });

  Problems problems;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (lists_[index]) continue;
    if (found[index].candidates.empty()) {
      problems.push_back(no_candidate(problem, first_of_class[index], found[index]));
      continue;
    }
    lists_[index] =
        std::make_shared<const std::vector<Candidate>>(std::move(found[index].candidates));
    // Another version numbers its nodes otherwise.
    if (known != nullptr && !classes[index].only)
      known->emplace_back(std::move(classes[index]), lists_[index]);
  }
  if (!problems.empty()) throw Refusal(std::move(problems));
}

}  // namespace tw
