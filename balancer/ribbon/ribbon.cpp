#include "balancer/ribbon/ribbon.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "balancer/ribbon/preference.h"

namespace tw {
namespace {

using Bans = std::set<std::pair<int, int>>;  // Positions and candidates.

/// Places rectangles one after another in the first free spot, row by row, as PyBuda does.
class FirstFit {
 public:
  explicit FirstFit(Extent chip) : chip_(chip), taken_(chip.area()) {}

  bool place(Extent grid) {
    return place_as(grid) || (grid.rows > grid.cols && place_as(grid.transposed())) ||
           (grid.cols > chip_.cols && place_as(grid.transposed()));
  }

 private:
  template <class Visit>
  bool all_cells(CoreIndex corner, Extent size, const Visit& visit) {
    for (int row = corner.row; row < corner.row + size.rows; ++row) {
      for (int col = corner.col; col < corner.col + size.cols; ++col) {
        if (!visit(taken_[(row * chip_.cols) + col])) return false;
      }
    }
    return true;
  }

  bool place_as(Extent size) {
    for (int row = 0; row + size.rows <= chip_.rows; ++row) {
      for (int col = 0; col + size.cols <= chip_.cols; ++col) {
        if (!all_cells({row, col}, size, [](char taken) { return taken == 0; })) continue;
        return all_cells({row, col}, size, [](char& taken) { return (taken = 1) != 0; });
      }
    }
    return false;
  }

  Extent chip_;
  std::vector<char> taken_;
};

class Ribbon {
 public:
  Ribbon(Workspace& workspace, std::optional<Cycles> limit)
      : workspace_(workspace),
        problem_(workspace.problem),
        table_(workspace.table),
        limit_(limit) {}

  /// The first epoch of `ops`, which may be cut short anywhere. It is empty if it alone is over the
  /// limit.
  const DraftEpoch& first_epoch(Segment ops) {
    const auto [entry, is_new] = known_.try_emplace(signature_of(problem_, table_, ops));
    if (is_new) entry->second = solve(ops);
    return entry->second;
  }

 private:
  [[nodiscard]] const Candidate& candidate(Segment ops, const Choice& choice,
                                           std::size_t position) const {
    return table_.of(ops[position])[choice[position]];
  }

  [[nodiscard]] double period_of(Segment ops, const Choice& choice) const {
    double period = 0;
    for (std::size_t position = 0; position < choice.size(); ++position) {
      period = std::max(period, limiter_cycles(candidate(ops, choice, position), problem_));
    }
    return period;
  }

  const std::vector<int>& preference(NodeId id, int height) {
    const auto [entry, is_new] = preferences_.try_emplace({table_.class_of(id), height});
    if (is_new) entry->second = ribbon_preference(problem_, table_, id, height);
    return entry->second;
  }

  /// True when candidate `index` can follow `choice` with every edge direct.
  bool connects(Segment ops, const Choice& choice, int index) {
    const NodeId id = ops[choice.size()];
    const Bytes room = problem_.target.core.l1_usable * 9 / 10;
    const std::vector<Edge>& operands = problem_.op(id).operands;
    for (int operand = 0; std::cmp_less(operand, operands.size()); ++operand) {
      const int from = position_in(ops.first(choice.size()), operands[operand].from);
      if (from < 0) continue;
      const Link link = workspace_.links.between({ops[from], id, operand}, choice[from], index);
      const Candidate& maker = candidate(ops, choice, from);
      const Bytes held = tile_bytes(problem_.dataflow.nodes[ops[from]].format) *
                         maker.blocking.block().area() * 2 * (link.held_slices - 1);
      if (link.held_slices == 0 || link.fan_out > problem_.target.core.fork_streams ||
          (link.held_slices > 1 && maker.l1 + held > room))
        return false;
    }
    return table_.of(id)[index].l1 <= room;
  }

  /// Takes ops for as long as the favourite of each fits.
  Choice fill(Segment ops, int height, const Bans& bans) {
    FirstFit chip(problem_.target.grid);
    Choice choice;
    while (choice.size() < ops.size()) {
      const NodeId id = ops[choice.size()];
      const std::vector<int>& order = preference(id, height);
      const auto favourite = std::ranges::find_if(order, [&](int index) {
        return !bans.contains({static_cast<int>(choice.size()), index}) &&
               connects(ops, choice, index);
      });
      if (favourite == order.end() || !chip.place(table_.of(id)[*favourite].config.grid)) break;
      choice.push_back(*favourite);
    }
    // A picker stays with the op that it feeds.
    if (choice.size() > 1 && choice.size() < ops.size() &&
        problem_.op(ops[choice.size() - 1]).sparse())
      choice.pop_back();
    return choice;
  }

  [[nodiscard]] int cores_of(Segment ops, const Choice& choice) const {
    int cores = 0;
    for (std::size_t position = 0; position < choice.size(); ++position)
      cores += candidate(ops, choice, position).cores;
    return cores;
  }

  /// One round of speeding up the slowest ops. Empty when the result does not connect or place.
  Choice sped_up(Segment ops, const Choice& choice, int height, const Bans& bans, Bans& changed) {
    const double period = period_of(ops, choice);
    int free = problem_.cores() - cores_of(ops, choice);
    FirstFit chip(problem_.target.grid);
    Choice next;
    for (int position = 0; std::cmp_less(position, choice.size()); ++position) {
      const std::span<const Candidate> all = table_.of(ops[position]);
      const Candidate& current = all[choice[position]];
      const double pace = limiter_cycles(current, problem_);
      const bool slow = pace > 0.9 * period;
      int best = connects(ops, next, choice[position]) ? choice[position] : -1;
      for (const int index : preference(ops[position], height)) {
        if (best >= 0 && !slow) break;
        const double other = limiter_cycles(all[index], problem_);
        const bool better = best < 0 ? other <= pace
                                     : all[index].config.grid.rows == height &&
                                           other < limiter_cycles(all[best], problem_);
        if (better && all[index].cores - current.cores <= free &&
            !bans.contains({position, index}) && connects(ops, next, index))
          best = index;
      }
      if (best >= 0 && best != choice[position]) changed.emplace(position, best);
      if (best < 0 || !chip.place(all[best].config.grid)) return {};
      free -= all[best].cores - current.cores;
      next.push_back(best);
    }
    return next;
  }

  Choice refine(Segment ops, Choice choice, int height, Bans bans) {
    constexpr int kRounds = 10;
    constexpr int kFailures = 3;
    for (int round = 0, failures = 0; round < kRounds && failures < kFailures; ++round) {
      if (cores_of(ops, choice) >= 0.98 * problem_.cores()) break;
      Bans changed;
      Choice next = sped_up(ops, choice, height, bans, changed);
      if (!next.empty() && period_of(ops, next) < period_of(ops, choice)) {
        choice = std::move(next);
        failures = 0;
      } else {
        failures += changed.empty() ? kFailures : 1;
        bans.merge(changed);
      }
    }
    return choice;
  }

  /// Useful work for each cycle of the period, with dense matmuls counting most.
  [[nodiscard]] double utilisation(Segment ops, const Choice& choice) const {
    double work = 0;
    for (std::size_t position = 0; position < choice.size(); ++position) {
      const Compute& op = problem_.op(ops[position]);
      const double penalty = op.sparse() ? 128 : (op.kind.is<chip::Matmul>() ? 1 : 8);
      const Candidate& smallest = table_.of(ops[position]).front();
      work += smallest.kernel.real() * smallest.cores / penalty;
    }
    return work / period_of(ops, choice);
  }

  Choice best_ribbon(Segment ops, const Bans& bans) {
    Choice best;
    for (int height = 1; height <= problem_.target.grid.rows; ++height) {
      Choice choice = fill(ops, height, bans);
      if (choice.empty()) continue;
      choice = refine(ops, std::move(choice), height, bans);
      if (best.empty() || utilisation(ops, choice) > utilisation(ops, best))
        best = std::move(choice);
    }
    return best;
  }

  /// What breaks a rule is struck out and the epoch solved again; if that keeps happening, or the
  /// buffers do not fit, the last op is displaced.
  DraftEpoch solve(Segment ops) {
    constexpr int kRetries = 6;
    Bans bans;
    for (int retry = 1;; ++retry) {
      const Choice choice = best_ribbon(ops, bans);
      if (choice.empty()) return {{ops.front()}};
      const Segment taken = ops.first(choice.size());
      if (limit_ && period_of(taken, choice) * problem_.inputs_of(ops.front()) > limit_->real())
        return {};
      Attempt tried = attempt(workspace_, taken, choice);
      if (tried.realized) return {{taken.begin(), taken.end()}, std::move(tried.realized)};
      for (const int position : tried.culprits) bans.emplace(position, choice[position]);
      if (!tried.culprits.empty() && retry < kRetries) continue;
      if (taken.size() == 1) return {{ops.front()}};
      const int first_fault = tried.culprits.empty() ? 0 : std::ranges::min(tried.culprits);
      ops = taken.first(first_fault > 0 ? first_fault : taken.size() - 1);
    }
  }

  Workspace& workspace_;
  const MappingProblem& problem_;
  const CandidateTable& table_;
  std::optional<Cycles> limit_;
  std::map<std::pair<int, int>, std::vector<int>> preferences_;
  std::unordered_map<std::uint64_t, DraftEpoch> known_;
};

}  // namespace

std::vector<DraftEpoch> ribbon_cuts(Workspace& workspace, const OpOrder& order,
                                    const Monitor& monitor, std::optional<Cycles> limit) {
  Ribbon ribbon(workspace, limit);
  Cycles cost;
  std::vector<DraftEpoch> epochs;
  for (int begin = 0; std::cmp_less(begin, order.size());
       begin += static_cast<int>(epochs.back().ops.size())) {
    monitor.poll();
    int end = begin + 1;
    while (std::cmp_less(end, order.size()) && end - begin < workspace.problem.cores() &&
           !starts_epoch(workspace.problem, order, end))
      ++end;
    DraftEpoch& epoch =
        epochs.emplace_back(ribbon.first_epoch(Segment(order).subspan(begin, end - begin)));
    if (epoch.realized) cost += epoch.realized->cost;
    if (epoch.ops.empty() || (limit && cost > *limit)) return {};
    std::copy_n(order.begin() + begin, epoch.ops.size(), epoch.ops.begin());
  }
  return epochs;
}

}  // namespace tw
