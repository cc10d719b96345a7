#include "balancer/search/realize.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace tw {
namespace {

/// Until something is legal, the search goes on for this many trials.
constexpr int kMostAttempts = 24;
/// A segment with at most this many choices that could still win has them all tried.
constexpr std::int64_t kMostEnumerated = 400;

/// Placing an epoch, in ops tried.
constexpr std::int64_t kPlacingWork = 100;

class Realizer {
 public:
  Realizer(Workspace& workspace, Segment segment, Effort effort, const EarlierConfigs* earlier,
           std::optional<Realized> known)
      : workspace_(workspace),
        problem_(workspace.problem),
        segment_(segment),
        effort_(effort),
        limits_(effort == Effort::quick ? problem_.tuning.quick : problem_.tuning.thorough),
        earlier_(earlier),
        inputs_(problem_.inputs_of(segment.front())) {
    affordable_ = affordable_trials(problem_, segment);
    limits_.attempts = static_cast<int>(std::clamp<std::int64_t>(affordable_, 1, limits_.attempts));
    if (known) {
      tried_.insert(known->choice);
      legal_.emplace(known->cost, known->choice);
    }
    result_.best = std::move(known);
  }

  Realization run() {
    for (const NodeId id : segment_) {
      if (!periods_.add(workspace_.staircases.likely[workspace_.table.class_of(id)])) return {};
    }
    follow_forecasts();
    if (effort_ == Effort::thorough) enumerate_if_few();
    if (!result_.best && segment_.size() == 1) try_every_candidate();
    if (effort_ == Effort::thorough && result_.best) place_the_best();
    return std::move(result_);
  }

 private:
  struct Lead {
    Assignment assignment;
    double period = 0;
  };

  [[nodiscard]] double best_cost() const {
    return result_.best ? (result_.best->cost - problem_.target.epoch_switch).real()
                        : std::numeric_limits<double>::infinity();
  }

  /// Runs the beam at `period`, and keeps its best assignments that pack.
  void forecast(double period) {
    const std::vector<Assignment> found =
        assign(problem_, workspace_.table, workspace_.links, segment_,
               {period, limits_.width, limits_.options, &banned_});
    result_.work += std::ssize(segment_) * limits_.width * limits_.options / 100;
    int kept = 0;
    int misses = 0;
    for (const Assignment& assignment : found) {
      if (kept == (effort_ == Effort::quick ? 1 : 3) || misses == 4) break;
      if (tried_.contains(assignment.choice)) continue;
      if (!packs(workspace_, segment_, assignment.choice, assignment.nop_grids)) {
        ++misses;
        continue;
      }
      leads_.push_back({assignment, period});
      ++kept;
    }
  }

  /// Forecasts at longer periods for as long as one of them might beat what is in hand.
  void widen(int count) {
    for (int done = 0; !exhausted_ && (done < count || leads_.empty()); ++done) {
      const double period = periods_.period();
      double promising = best_cost();
      for (const Lead& lead : leads_) promising = std::min(promising, lead.assignment.cost);
      if (inputs_ * period >= promising) return;
      forecast(period);
      // Steps grow while nothing works, so that a hard segment is given up in few of them.
      const double next =
          period * (1.02 + (0.01 * steps_ * (result_.best || !leads_.empty() ? 1 : steps_)));
      ++steps_;
      do {
        exhausted_ = !periods_.relax();
      } while (!exhausted_ && periods_.period() < next);
      exhausted_ &= periods_.period() == period;
    }
  }

  void follow_forecasts() {
    widen(limits_.periods);
    for (int count = 0; count < (result_.best ? limits_.attempts : kMostAttempts); ++count) {
      if (leads_.empty()) widen(1);
      if (leads_.empty()) break;
      const auto next = std::ranges::min_element(
          leads_, {}, [](const Lead& lead) { return lead.assignment.cost; });
      const Lead lead = std::move(*next);
      leads_.erase(next);
      if (lead.assignment.cost > best_cost() * (effort_ == Effort::quick ? 0.98 : 1.05)) break;
      if (!tried_.insert(lead.assignment.choice).second) continue;

      const Attempt tried = try_choice(lead.assignment.choice);
      std::vector<int> blamed = tried.culprits;
      // An op that was slower among its neighbours than forecast gets another candidate too.
      if (tried.limiter >= 0 &&
          (!tried.realized || tried.realized->period.real() > 1.02 * lead.period))
        blamed.push_back(tried.limiter);
      if (blamed.empty()) continue;
      for (const int position : blamed) banned_.emplace(position, lead.assignment.choice[position]);
      if (tried.overflows_l1) ban_as_large(tried.culprits.front(), lead.assignment.choice);
      std::erase_if(leads_, [&](const Lead& other) {
        return std::ranges::any_of(tried.culprits, [&](int position) {
          return other.assignment.choice[position] == lead.assignment.choice[position];
        });
      });
      forecast(lead.period);
    }
  }

  /// Where pipes have pushed a full core over its L1, others as full would go the same way.
  void ban_as_large(int position, const Choice& choice) {
    const std::span<const Candidate> candidates = workspace_.table.of(segment_[position]);
    const Bytes l1 = candidates[choice[position]].l1;
    if (l1 < problem_.target.core.l1_usable * 3 / 4) return;
    for (int index = 0; std::cmp_less(index, candidates.size()); ++index) {
      if (candidates[index].l1 >= l1 - (l1 / 100)) banned_.emplace(position, index);
    }
  }

  Attempt try_choice(const Choice& choice) {
    result_.work += std::ssize(segment_) + 2;
    Attempt tried =
        attempt(workspace_, segment_, choice,
                {.earlier = earlier_,
                 .to_beat = result_.best ? std::optional(result_.best->cost) : std::nullopt,
                 .rough = effort_ == Effort::quick && earlier_ == nullptr});
    if (tried.least_cost) legal_.emplace(*tried.least_cost, choice);
    if (tried.realized && !is_placing_) result_.best = tried.realized;
    if (!result_.complaint) result_.complaint = tried.complaint;
    return tried;
  }

  /// Placing is slow and seldom adds much, so others are placed only if it does.
  void place_the_best() {
    constexpr int kMostPlaced = 4;
    Realized& best = *result_.best;
    const Choice first = best.choice;
    Cycles latest = best.cost;
    is_placing_ = true;
    best = with_congestion(workspace_, std::move(best), earlier_);
    result_.work += kPlacingWork;
    // Proving that none is better must allow for those that only the unplaced cost ruled out.
    if (best.congestion > Cycles{} && std::exchange(result_.proven, false)) enumerate_if_few();
    int placed = 1;
    for (const auto& [least, choice] : legal_) {
      const Cycles to_beat =
          best.cost - (result_.proven ? Cycles{} : best.cost / problem_.tuning.least_gain);
      if (least >= to_beat || (placed == kMostPlaced && !result_.proven)) break;
      // A choice that costs almost the same differs in some small op, and would meet the same fate.
      constexpr int kAlmost = 2000;
      if (choice == first || (!result_.proven && least < latest + (latest / kAlmost))) continue;
      latest = least;
      ++placed;
      result_.work += std::ssize(segment_) + kPlacingWork;
      std::optional<Realized> rival =
          attempt(workspace_, segment_, choice, {earlier_, true, to_beat}).realized;
      if (rival && rival->cost < best.cost) best = std::move(*rival);
    }
  }

  /// Calls `visit` on each choice that fits the cores and whose kernels alone do not already lose,
  /// until it returns false.
  template <class Visit>
  bool for_each_contender(Choice& choice, int spare, const Visit& visit) {
    if (choice.size() == segment_.size()) return visit(choice);
    const std::span<const Candidate> candidates = workspace_.table.of(segment_[choice.size()]);
    const auto later = static_cast<int>(segment_.size() - choice.size() - 1);
    for (int index = 0;
         std::cmp_less(index, candidates.size()) && candidates[index].cores + later <= spare;
         ++index) {
      if (--enumeration_steps_ < 0) return false;
      if (inputs_ * candidates[index].kernel.real() >= best_cost()) continue;
      choice.push_back(index);
      const bool go_on = for_each_contender(choice, spare - candidates[index].cores, visit);
      choice.pop_back();
      if (!go_on) return false;
    }
    return true;
  }

  void enumerate_if_few() {
    Choice choice;
    std::int64_t count = 0;
    enumeration_steps_ = 50 * kMostEnumerated;
    if (!for_each_contender(choice, problem_.cores(), [&](const Choice&) {
          return ++count <= std::min(kMostEnumerated, affordable_);
        }))
      return;
    enumeration_steps_ = std::numeric_limits<std::int64_t>::max();
    for_each_contender(choice, problem_.cores(), [this](const Choice& contender) {
      if (tried_.insert(contender).second) try_choice(contender);
      return true;
    });
    result_.proven = true;
  }

  /// The last resort of an op on its own, fastest first.
  void try_every_candidate() {
    const std::span<const Candidate> candidates = workspace_.table.of(segment_.front());
    std::vector<int> by_pace(candidates.size());
    for (int index = 0; std::cmp_less(index, candidates.size()); ++index) by_pace[index] = index;
    std::ranges::stable_sort(by_pace, {}, [&](int index) {
      return likely_pace(candidates[index], candidates.back().cores, problem_);
    });
    for (const int index : by_pace) {
      if (!tried_.contains({index}) && try_choice({index}).realized) return;
    }
  }

  Workspace& workspace_;
  const MappingProblem& problem_;
  Segment segment_;
  Effort effort_;
  RealizeLimits limits_;
  const EarlierConfigs* earlier_;
  double inputs_;
  std::int64_t affordable_ = 0;  // Trials.

  PeriodFinder periods_{problem_.cores()};
  int steps_ = 0;
  bool exhausted_ = false;
  std::vector<Lead> leads_;
  std::set<std::pair<int, int>> banned_;
  std::set<Choice> tried_;
  std::set<std::pair<Cycles, Choice>> legal_;  // By the least that they cost.
  bool is_placing_ = false;                    // From then on, a trial only adds to those.
  std::int64_t enumeration_steps_ = 0;
  Realization result_;
};

}  // namespace

std::int64_t affordable_trials(const MappingProblem& problem, Segment segment) {
  constexpr std::int64_t kMostTilesTried = 4'000'000;
  std::int64_t tiles = 1;
  for (const NodeId id : segment) tiles += problem.dataflow.nodes[id].shape.tiles();
  return kMostTilesTried / tiles;
}

Realization realize(Workspace& workspace, Segment segment, Effort effort,
                    const EarlierConfigs* earlier, std::optional<Realized> known) {
  return Realizer(workspace, segment, effort, earlier, std::move(known)).run();
}

}  // namespace tw
