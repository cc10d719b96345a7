#include "balancer/search/descent.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "balancer/search/forecast.h"
#include "support/rng.h"

namespace tw {
namespace {

/// Makes choices near a given one.
class Neighbours {
 public:
  Neighbours(Workspace& workspace, Segment segment)
      : workspace_(workspace), segment_(segment), wiring_(workspace.problem, segment) {}

  /// The best of a few draws by the forecast, which weeds out the hopeless ones cheaply.
  std::optional<Choice> next(const Choice& now) {
    constexpr int kDraws = 6;
    std::optional<Choice> best;
    double least = 0;
    for (int draw = 0; draw < kDraws; ++draw) {
      Choice choice = changed(now);
      if (choice == now || cores_of(choice) > workspace_.problem.cores() || given_.contains(choice))
        continue;
      const double cycles = forecast(choice);
      if (!best || cycles < least) std::tie(best, least) = std::pair(std::move(choice), cycles);
    }
    if (best) given_.insert(*best);
    return best;
  }

 private:
  [[nodiscard]] std::span<const Candidate> candidates(int position) const {
    return workspace_.table.of(segment_[position]);
  }

  [[nodiscard]] int cores_of(const Choice& choice) const {
    int cores = 0;
    for (int position = 0; std::cmp_less(position, choice.size()); ++position)
      cores += candidates(position)[choice[position]].cores;
    return cores;
  }

  /// Gives that op any candidate that `suits`, if it has one.
  template <class Suits>
  bool redraw(Choice& choice, int position, const Suits& suits) {
    std::vector<int> indices;
    for (int index = 0; std::cmp_less(index, candidates(position).size()); ++index) {
      if (suits(candidates(position)[index])) indices.push_back(index);
    }
    if (!indices.empty()) choice[position] = rng_.pick(indices);
    return !indices.empty();
  }

  Choice changed(Choice choice) {
    constexpr int kGrowth = 4;
    const auto size = static_cast<int>(segment_.size());
    const int first = rng_.below(size);
    const int had = candidates(first)[choice[first]].cores;
    redraw(choice, first, [&](const Candidate& each) { return each.cores <= kGrowth * had; });
    // Tiles pass in order only between ops that are cut alike, so those must change together.
    const OpConfig& lead = candidates(first)[choice[first]].config;
    const int last = std::min(size - 1, first + rng_.below(3));
    for (int position = first + 1; position <= last; ++position) {
      redraw(choice, position, [&](const Candidate& each) {
        return each.config.grid == lead.grid && each.config.streaming == lead.streaming;
      });
    }
    for (int tries = 0; tries < size && cores_of(choice) > workspace_.problem.cores(); ++tries) {
      const int giver = rng_.below(size);
      const int cores = candidates(giver)[choice[giver]].cores;
      if (giver >= first && giver <= last) continue;
      redraw(choice, giver,
             [&](const Candidate& each) { return each.cores < cores && 3 * each.cores >= cores; });
    }
    return choice;
  }

  double forecast(const Choice& choice) {
    Forecaster forecaster(workspace_.problem, workspace_.table, workspace_.links, segment_,
                          wiring_);
    std::vector<OpForecast> ops(segment_.size());
    EpochForecast totals;
    for (int position = 0; std::cmp_less(position, choice.size()); ++position)
      forecaster.extend(ops, totals, position, choice[position], 0);
    return forecaster.cycles(totals);
  }

  Workspace& workspace_;
  Segment segment_;
  SegmentWiring wiring_;
  Rng rng_{0};
  std::set<Choice> given_;
};

/// Only a placed epoch shows how long its first reads wait behind the weights that others fetch.
/// So some neighbours that are about as good unplaced are placed too.
Realized descended_in_place(Workspace& workspace, Segment segment, Realized best,
                            const EarlierConfigs& earlier, Neighbours& neighbours,
                            std::int64_t placings) {
  constexpr int kTrialsForAPlacing = 6;
  constexpr double kSlack = 1.015;
  constexpr double kLeastChange = 0.001;
  for (std::int64_t trials = kTrialsForAPlacing * placings; trials > 0 && placings > 0; --trials) {
    const std::optional<Choice> next = neighbours.next(best.choice);
    if (!next) continue;
    const double unplaced = (best.cost - best.congestion).real();
    std::optional<Realized> tried =
        attempt(workspace, segment, *next, {&earlier, false, whole_cycles(kSlack * unplaced)})
            .realized;
    if (!tried || std::abs(tried->cost.real() - unplaced) < kLeastChange * unplaced) continue;
    --placings;
    Realized placed = with_congestion(workspace, std::move(*tried), &earlier);
    if (placed.cost < best.cost) best = std::move(placed);
  }
  return best;
}

}  // namespace

Realized descend(Workspace& workspace, Segment segment, Realized start,
                 const EarlierConfigs& earlier, std::int64_t trials) {
  Neighbours neighbours(workspace, segment);
  Choice choice = start.choice;
  Cycles cost = start.cost - start.congestion;
  for (std::int64_t trial = 0; trial < trials; ++trial) {
    const std::optional<Choice> next = neighbours.next(choice);
    if (!next) continue;
    const std::optional<Realized> tried =
        attempt(workspace, segment, *next,
                {&earlier, false, cost - (cost / workspace.problem.tuning.least_gain)})
            .realized;
    if (tried) std::tie(choice, cost) = std::pair(*next, tried->cost);
  }
  if (choice != start.choice) {
    std::optional<Realized> placed = attempt(workspace, segment, choice, {&earlier, true}).realized;
    if (placed && placed->cost < start.cost) start = std::move(*placed);
  }
  const auto placings = static_cast<std::int64_t>(workspace.problem.tuning.descent_placings *
                                                  static_cast<double>(trials));
  return descended_in_place(workspace, segment, std::move(start), earlier, neighbours, placings);
}

}  // namespace tw
