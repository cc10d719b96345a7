#include "balancer/search/beam.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "balancer/search/forecast.h"
#include "balancer/search/staircase.h"
#include "support/hash.h"

namespace tw {
namespace {

class Beam {
 public:
  Beam(const MappingProblem& problem, const CandidateTable& table, LinkTable& links,
       Segment segment, const BeamSettings& settings)
      : problem_(problem),
        table_(table),
        segment_(segment),
        settings_(settings),
        wiring_(problem, segment),
        forecaster_(problem, table, links, segment, wiring_),
        inputs_(problem.inputs_of(segment.front())) {}

  std::vector<Assignment> run() {
    if (!count_cores()) return {};
    states_ = {{std::vector<OpForecast>(segment_.size()), {.period = settings_.period}}};
    for (int position = 0; std::cmp_less(position, segment_.size()) && !states_.empty(); ++position)
      advance(position);

    std::vector<Assignment> found;
    for (const State& state : states_) {
      Assignment& assignment =
          found.emplace_back(Assignment{.cost = forecaster_.cycles(state.totals)});
      for (std::size_t position = 0; position < segment_.size(); ++position) {
        const OpForecast& op = state.ops[position];
        assignment.choice.push_back(op.candidate);
        assignment.nop_grids.insert(assignment.nop_grids.end(), op.nops,
                                    table_.of(segment_[position])[op.candidate].config.grid);
      }
    }
    std::ranges::stable_sort(found, {}, &Assignment::cost);
    return found;
  }

 private:
  struct State {
    std::vector<OpForecast> ops;
    EpochForecast totals;
  };
  struct Move {
    double rank = 0;
    int state = 0;
    int candidate = 0;
    std::uint64_t future = 0;  // Equal for moves that leave the ops to come the same choices.
  };

  [[nodiscard]] bool allowed(int position, int index) const {
    const std::span<const Candidate> candidates = table_.of(segment_[position]);
    return likely_pace(candidates[index], candidates.back().cores, problem_) <= settings_.period &&
           (settings_.banned == nullptr || !settings_.banned->contains({position, index}));
  }

  bool count_cores() {
    needed_after_.assign(segment_.size() + 1, 0);
    for (auto position = static_cast<int>(segment_.size()); position-- > 0;) {
      const std::span<const Candidate> candidates = table_.of(segment_[position]);
      int index = 0;
      while (std::cmp_less(index, candidates.size()) && !allowed(position, index)) ++index;
      if (std::cmp_equal(index, candidates.size())) return false;
      needed_after_[position] = needed_after_[position + 1] + candidates[index].cores;
    }
    slack_ = problem_.cores() - needed_after_.front();
    // A core is worth its share of the epoch when cores are short, and little when they are not.
    const double scarcity =
        std::clamp(problem_.tuning.core_price * static_cast<double>(segment_.size()) / (slack_ + 1),
                   0.01, 1.0);
    core_price_ = scarcity * inputs_ * settings_.period / problem_.cores();
    return slack_ >= 0;
  }

  /// The best few candidates of each streaming, taking turns, so that neighbours can find a match.
  [[nodiscard]] std::vector<int> options(int position) const {
    const std::span<const Candidate> candidates = table_.of(segment_[position]);
    const int fewest = needed_after_[position] - needed_after_[position + 1];
    const double bandwidth = problem_.target.dram.bytes_per_cycle();
    const double usable = problem_.target.core.l1_usable.real();
    std::vector<std::pair<double, int>> scored;
    for (int index = 0;
         std::cmp_less(index, candidates.size()) && candidates[index].cores <= fewest + slack_;
         ++index) {
      if (!allowed(position, index)) continue;
      const Candidate& candidate = candidates[index];
      double dram = candidate.constant_reads.real();
      for (const int operand : wiring_.ops[position].queued)
        dram += candidate.reads[operand].from_queue.real();
      const double crowding =
          std::max(0.0, (candidate.l1.real() / usable) - problem_.tuning.roomy_l1);
      scored.emplace_back(
          (candidate.pace.real() / candidate.blocking.t) + (core_price_ * candidate.cores) +
              (crowding * settings_.period) +
              ((candidate.prologue.real() + (problem_.tuning.read_price * inputs_ * dram)) /
               bandwidth),
          index);
    }
    std::ranges::sort(scored);

    std::map<Streaming, int> turns;
    std::vector<std::pair<int, int>> by_turn;
    bool has_smallest = false;
    for (const auto& [score, index] : scored) {
      const Candidate& candidate = candidates[index];
      const Streaming streaming = candidate.config.streaming;
      // Whole results suit every neighbour, and bands of columns few.
      int turn = turns[streaming]++ * 2;
      turn = streaming.factor == 1 ? turn / 2 : turn * (streaming.axis == Axis::c ? 2 : 1) + 1;
      if (candidate.cores == fewest && !std::exchange(has_smallest, true)) turn = -1;
      by_turn.emplace_back(turn, index);
    }
    std::ranges::stable_sort(by_turn, {}, &std::pair<int, int>::first);
    std::vector<int> kept;
    for (std::size_t rank = 0; rank < by_turn.size() && std::cmp_less(rank, settings_.options);
         ++rank)
      kept.push_back(by_turn[rank].second);
    return kept;
  }

  [[nodiscard]] int spare_cores(const State& state, int position, int candidate) const {
    return problem_.cores() - state.totals.cores - table_.of(segment_[position])[candidate].cores -
           needed_after_[position + 1];
  }

  void score_moves(int index, int position, const std::vector<int>& candidates) {
    State& state = states_[index];
    const SegmentWiring::Op& wires = wiring_.ops[position];
    Hasher open;
    for (int earlier = 0; earlier < position; ++earlier) {
      if (wiring_.ops[earlier].last_reader > position) open.add(state.ops[earlier].candidate);
    }
    saved_.clear();
    for (const SegmentWiring::Inner& edge : wires.inner) saved_.push_back(state.ops[edge.producer]);
    for (const int candidate : candidates) {
      const int spare = spare_cores(state, position, candidate);
      if (spare < 0) continue;
      EpochForecast totals = state.totals;
      forecaster_.extend(state.ops, totals, position, candidate, spare);
      for (std::size_t edge = 0; edge < saved_.size(); ++edge)
        state.ops[wires.inner[edge].producer] = saved_[edge];
      const bool last = std::cmp_equal(position + 1, segment_.size());
      moves_.push_back(
          {forecaster_.cycles(totals) + (core_price_ * totals.cores * (last ? 0.1 : 1)), index,
           candidate, Hasher(open).add(candidate, totals.cores, last ? index : 0).digest()});
    }
  }

  void advance(int position) {
    const std::vector<int> candidates = options(position);
    moves_.clear();
    for (int index = 0; std::cmp_less(index, states_.size()); ++index)
      score_moves(index, position, candidates);
    std::ranges::stable_sort(moves_, {}, &Move::rank);

    std::vector<State> next;
    std::vector<std::uint64_t> futures;
    std::vector<int> uses(table_.of(segment_[position]).size());
    for (const Move& move : moves_) {
      if (std::cmp_equal(next.size(), settings_.width)) break;
      // One candidate must not crowd out the others that a later op may match better.
      const bool crowded = uses[move.candidate] >= std::max(2, settings_.width / 4) &&
                           std::cmp_greater(candidates.size(), 4);
      if (crowded || std::ranges::find(futures, move.future) != futures.end()) continue;
      ++uses[move.candidate];
      futures.push_back(move.future);
      State& state = next.emplace_back(states_[move.state]);
      forecaster_.extend(state.ops, state.totals, position, move.candidate,
                         spare_cores(state, position, move.candidate));
    }
    states_ = std::move(next);
  }

  const MappingProblem& problem_;
  const CandidateTable& table_;
  Segment segment_;
  const BeamSettings& settings_;
  SegmentWiring wiring_;
  Forecaster forecaster_;
  double inputs_;
  std::vector<int> needed_after_;  // The fewest cores for the ops from each position on.
  int slack_ = 0;
  double core_price_ = 0;
  std::vector<State> states_;
  std::vector<Move> moves_;
  std::vector<OpForecast> saved_;
};

}  // namespace

std::vector<Assignment> assign(const MappingProblem& problem, const CandidateTable& table,
                               LinkTable& links, Segment segment, const BeamSettings& settings) {
  return Beam(problem, table, links, segment, settings).run();
}

}  // namespace tw
