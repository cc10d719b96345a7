#include "balancer/search/cuts.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "balancer/search/realize.h"
#include "support/parallel.h"

namespace tw {
namespace {

class CutSearch {
 public:
  CutSearch(std::span<Workspace> workspaces, const SegmentGraph& segments, const Monitor& monitor)
      : workspaces_(workspaces),
        monitor_(monitor),
        graph_(segments),
        tuning_(workspaces[0].problem.tuning),
        budget_(tuning_.base_work + (tuning_.work_per_class * workspaces[0].table.classes())) {}

  std::vector<DraftEpoch> run() {
    explore();
    join_short_epochs();
    polish();
    prove();
    return draft();
  }

  /// After `run`: goes on as though each epoch cost `toll` more.
  std::vector<DraftEpoch> run_again(Cycles toll) {
    toll_ = toll.real();
    budget_ += work_;
    explore();
    polish();
    return draft();
  }

 private:
  std::vector<DraftEpoch> draft() {
    std::vector<DraftEpoch> epochs;
    const SegmentGraph::Path path = polished_path();
    for (const SegmentGraph::Step& step : path.steps) {
      epochs.push_back(
          {{step.segment.begin(), step.segment.end()}, known_.at(step.kind).found.best});
    }
    return epochs;
  }

  struct Known {
    Realization found;
    Effort effort = Effort::quick;
  };

  /// A lone op that found no way stays possible at a prohibitive price, so that there is a path
  /// and the failure can be reported.
  [[nodiscard]] double true_weight(int kind, const Known& known) const {
    constexpr double kProhibitive = 1e18;
    if (known.found.best) return known.found.best->cost.real();
    return graph_.kinds()[kind].example.size() == 1 ? kProhibitive
                                                    : std::numeric_limits<double>::infinity();
  }

  SegmentGraph::Path shortest_path() { return graph_.shortest_path(weights_, toll_); }

  /// The shortest path, guessing the weights of kinds that have not had `effort` spent on them.
  template <class Guess>
  SegmentGraph::Path path_by(const Guess& guess, Effort effort = Effort::quick) {
    weights_.clear();
    for (int kind = 0; std::cmp_less(kind, graph_.kinds().size()); ++kind)
      weights_.push_back(guess(kind));
    for (const auto& [kind, known] : known_) {
      const double weight = true_weight(kind, known);
      weights_[kind] = known.effort >= effort ? weight : std::min(weight, weights_[kind]);
    }
    return shortest_path();
  }

  SegmentGraph::Path realized_path() {
    return path_by([](int) { return std::numeric_limits<double>::infinity(); });
  }

  SegmentGraph::Path polished_path() {
    weights_.assign(graph_.kinds().size(), std::numeric_limits<double>::infinity());
    for (const auto& [kind, known] : known_) {
      if (known.effort == Effort::thorough) weights_[kind] = true_weight(kind, known);
    }
    return shortest_path();
  }

  /// Realises the steps of `path` that have had less than `effort`. False if there are none.
  bool realize_path(const SegmentGraph::Path& path, Effort effort) {
    std::vector<int> kinds;
    for (const SegmentGraph::Step& step : path.steps) {
      const auto known = known_.find(step.kind);
      if (known == known_.end() || known->second.effort < effort) kinds.push_back(step.kind);
    }
    std::ranges::sort(kinds);
    kinds.erase(std::ranges::unique(kinds).begin(), kinds.end());
    for (const int kind : kinds) known_[kind].effort = effort;
    parallel_for(
        kinds.size(), static_cast<int>(workspaces_.size()), [&](std::size_t index, int worker) {
          if (worker == 0) monitor_.poll();
          Realization& found = known_.at(kinds[index]).found;
          const Segment segment = graph_.kinds()[kinds[index]].example;
          // A quick realisation is rough, so its cost has to be taken again.
          Workspace& workspace = workspaces_[worker];
          // A rehearsal needs the buffers that only an epoch with known queues is given.
          const EarlierConfigs* earlier =
              workspace.rehearsal && effort == Effort::thorough ? &typical_queues_ : nullptr;
          std::optional<Realized> best =
              found.best ? attempt(workspace, segment, found.best->choice, {earlier}).realized
                         : std::nullopt;
          found = realize(workspace, segment, effort, earlier, std::move(best));
        });
    for (const int kind : kinds) work_ += known_.at(kind).found.work + 1;
    return !kinds.empty();
  }

  /// How true weights have compared with expected ones, in the better third of the cases.
  [[nodiscard]] double typical_ratio() const {
    std::vector<double> ratios;
    for (const auto& [kind, known] : known_) {
      if (known.found.best)
        ratios.push_back(known.found.best->cost.real() / graph_.kinds()[kind].weight.expected);
    }
    if (ratios.empty()) return 1;
    const auto third = ratios.begin() + (std::ssize(ratios) / 3);
    std::ranges::nth_element(ratios, third);
    return *third;
  }

  /// By kind. Where ops ran short of cores, they will do no better with more ops beside them.
  [[nodiscard]] std::vector<double> period_floors() const {
    std::vector<double> periods(graph_.kinds().size());
    for (const auto& [kind, known] : known_) {
      if (known.found.best && known.found.best->is_paced_by_an_op)
        periods[kind] = known.found.best->period.real();
    }
    return graph_.most_within(std::move(periods));
  }

  /// Realises the shortest path by expected weights, scaled by `hope`. False if it was all known.
  bool follow_expectations(double hope) {
    const double scale = typical_ratio() * hope;
    const std::vector<double> floors = period_floors();
    SegmentGraph::Path path = path_by([&](int kind) {
      const auto& [example, weight] = graph_.kinds()[kind];
      const double longer = std::max(0.0, floors[kind] - weight.period) *
                            workspaces_[0].problem.inputs_of(example.front());
      return std::max(weight.optimistic, (scale * weight.expected) + (hope * longer));
    });
    // Most guesses prove too low, so the paths that would then be next are realised along with it.
    constexpr std::size_t kLeastBatch = 6;
    std::set<int> batch;
    for (std::size_t before = 0;; path = shortest_path()) {
      for (const SegmentGraph::Step& step : path.steps) {
        if (known_.contains(step.kind)) continue;
        batch.insert(step.kind);
        weights_[step.kind] = std::numeric_limits<double>::infinity();
      }
      if (batch.size() >= kLeastBatch || std::exchange(before, batch.size()) == batch.size()) break;
    }
    path.steps.clear();
    for (const int kind : batch) path.steps.push_back({.kind = kind});
    return realize_path(path, Effort::quick);
  }

  [[nodiscard]] bool is_gain(double length, double before) const {
    return length + (length / tuning_.least_gain) < before;
  }

  /// Each time the path has only true weights, hopes for a little more of the untried segments.
  void explore() {
    double shortest = std::numeric_limits<double>::infinity();
    const SegmentGraph::Path guess = graph_.expected_path();
    const double expected = guess.length + (toll_ * static_cast<double>(guess.steps.size()));
    const std::int64_t start = work_;
    std::int64_t limit = (start + budget_) / 2;
    // A path far above what was expected has gaps that were filled badly, which more work may mend.
    const auto goes_on = [&] {
      return work_ < (shortest > tuning_.far_off * expected ? 2 * budget_ : limit);
    };
    for (double hope = 1; hope > tuning_.wildest_hope && goes_on();) {
      if (!follow_expectations(hope)) {
        hope *= 0.98;
      } else if (const double length = realized_path().length; is_gain(length, shortest)) {
        shortest = length;
        limit = std::min((start + budget_) / 2, (2 * work_) - start + tuning_.patience);
      }
    }
    budget_ = std::max(budget_, work_ + (budget_ / 2));
    // Growing doubt makes the path settle for what is known, and fill only the gaps.
    for (double doubt = 1; realized_path().steps.empty(); doubt *= 1.3) follow_expectations(doubt);
  }

  /// Exploring can run out of work and leave small pieces between the segments that it knows. Each
  /// of those is tried together with its neighbours.
  void join_short_epochs() {
    constexpr int kRounds = 4;
    const double short_epoch = 4 * workspaces_[0].problem.target.epoch_switch.real();
    for (int round = 0; round < kRounds; ++round) {
      const std::vector<SegmentGraph::Step> steps = realized_path().steps;
      const auto is_short = [&](const SegmentGraph::Step& step) {
        return step.segment.size() == 1 || weights_[step.kind] < short_epoch;
      };
      SegmentGraph::Path joined;
      for (std::size_t at = 0; at + 1 < steps.size(); ++at) {
        if (steps[at].with_next >= 0 && (is_short(steps[at]) || is_short(steps[at + 1])))
          joined.steps.push_back({.kind = steps[at].with_next});
      }
      if (!realize_path(joined, Effort::quick)) return;
    }
  }

  /// Spends more on the epochs that are in use, and places them. That can show one to be slower,
  /// and turn the path to others.
  void polish() {
    while (realize_path(realized_path(), Effort::thorough) && work_ < budget_ &&
           is_gain(realized_path().length, polished_path().length)) {
    }
  }

  /// With work to spare for every kind, follows weights that are never too high. If that ends
  /// within the budget, no other cuts can be better.
  void prove() {
    constexpr std::int64_t kWorkPerKind = 200;
    if (std::ssize(graph_.kinds()) * kWorkPerKind > budget_) return;
    const auto optimistic = [this](int kind) { return graph_.kinds()[kind].weight.optimistic; };
    while (work_ < budget_ &&
           realize_path(path_by(optimistic, Effort::thorough), Effort::thorough)) {
    }
  }

  std::span<Workspace> workspaces_;
  const Monitor& monitor_;
  const SegmentGraph& graph_;
  const Tuning& tuning_;
  std::int64_t budget_;
  EarlierConfigs typical_queues_ = EarlierConfigs(workspaces_[0].problem.dataflow.nodes.size());
  std::int64_t work_ = 0;
  double toll_ = 0;
  std::map<int, Known> known_;
  std::vector<double> weights_;
};

}  // namespace

std::vector<DraftEpoch> best_cuts(std::span<Workspace> workspaces, const SegmentGraph& segments,
                                  const Monitor& monitor) {
  return CutSearch(workspaces, segments, monitor).run();
}

std::vector<std::vector<DraftEpoch>> promising_cuts(std::span<Workspace> workspaces,
                                                    const SegmentGraph& segments,
                                                    const Monitor& monitor) {
  CutSearch search(workspaces, segments, monitor);
  std::vector<std::vector<DraftEpoch>> drafts{search.run()};
  const MappingProblem& problem = workspaces.front().problem;
  if (problem.microbatch > kFewInputs || drafts.front().size() < 2) return drafts;
  std::vector<DraftEpoch> fewer = search.run_again(problem.target.epoch_switch);
  if (fewer.size() < drafts.front().size()) drafts.push_back(std::move(fewer));
  return drafts;
}

}  // namespace tw
