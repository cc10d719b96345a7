#include "balancer/search/settle.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "balancer/search/descent.h"
#include "balancer/search/realize.h"
#include "support/hash.h"

namespace tw {
namespace {

class Settler {
 public:
  Settler(Workspace& workspace, std::span<const DraftEpoch> epochs, bool improve)
      : workspace_(workspace),
        problem_(workspace.problem),
        improve_(improve),
        configs_(problem_.dataflow.nodes.size()),
        chosen_(configs_.size(), -1) {
    for (const DraftEpoch& epoch : epochs) {
      if (!improve || !epoch.realized) continue;
      drafted_[signature_of(problem_, workspace.table, epoch.ops)] += epoch.realized->cost;
      all_drafted_ += epoch.realized->cost;
    }
  }

  void add(Segment segment, const std::optional<Realized>& draft) {
    const auto [entry, is_new] = settled_.try_emplace(key_of(segment, draft));
    if (is_new) entry->second = work_out(segment, draft);
    const Realization& found = entry->second;
    if (found.best) {
      commit(segment, *found.best);
    } else if (segment.size() > 1) {
      add(segment.first(segment.size() / 2), {});
      add(segment.subspan(segment.size() / 2), {});
    } else {
      refuse(segment.front(), found.complaint);
    }
  }

  Settled finish() && {
    if (!problems_.empty()) throw Refusal(std::move(problems_));
    return {{problem_.microbatch,
             {std::make_move_iterator(plans_.begin()), std::make_move_iterator(plans_.end())}},
            cost_,
            needs_larger_overlay_};
  }

 private:
  [[nodiscard]] std::uint64_t key_of(Segment segment, const std::optional<Realized>& draft) const {
    Hasher hasher;
    hasher.add(signature_of(problem_, workspace_.table, segment), draft.has_value());
    for (const NodeId id : segment) {
      for (const Edge& edge : problem_.op(id).operands)
        hasher.add(workspace_.table.class_of(edge.from), chosen_[edge.from]);
    }
    return hasher.digest();
  }

  Realization work_out(Segment segment, const std::optional<Realized>& draft) {
    Realization found = realized_again(segment, draft);
    if (improve_ && found.best && is_mostly_fill(segment, *found.best))
      found.best = descended(segment, std::move(*found.best));
    return found;
  }

  [[nodiscard]] bool is_mostly_fill(Segment segment, const Realized& realized) const {
    return problem_.inputs_of(segment.front()) <= kFewInputs &&
           realized.cost > problem_.target.epoch_switch * 2;
  }

  /// Epochs that are alike share one descent.
  Realized descended(Segment segment, Realized start) {
    const auto [known, is_new] =
        descents_.try_emplace(signature_of(problem_, workspace_.table, segment));
    if (!is_new) {
      std::optional<Realized> same =
          attempt(workspace_, segment, known->second, {&configs_, true}).realized;
      return same && same->cost < start.cost ? std::move(*same) : std::move(start);
    }
    const std::int64_t size = std::ssize(segment);
    // An epoch that counts for little, with all that are like it, gets as little of the work.
    const Cycles time = std::max(start.cost, drafted_[known->first]);
    const double earned = static_cast<double>(problem_.tuning.descent_work) * time.real() /
                          std::max(time, all_drafted_).real();
    const std::int64_t trials =
        std::min({problem_.tuning.descent_trials_per_op * size,
                  static_cast<std::int64_t>(earned) / size, affordable_trials(problem_, segment)});
    Realized best = descend(workspace_, segment, std::move(start), configs_, trials);
    known->second = best.choice;
    return best;
  }

  Realization realized_again(Segment segment, const std::optional<Realized>& draft) {
    std::optional<Realized> again;
    if (draft) again = attempt(workspace_, segment, draft->choice, {&configs_}).realized;
    const Cycles unplaced = draft ? draft->cost - draft->congestion : Cycles{};
    if (again && improve_ && workspace_.rehearsal) {
      Realized rehearsed = with_congestion(workspace_, *again, &configs_);
      if (rehearsed.cost <= draft->cost + (draft->cost / 50)) return {std::move(rehearsed)};
    } else if (again && (!improve_ || again->cost <= unplaced + (unplaced / 50))) {
      // The blocking of its queues hardly changes which links are shared.
      again->congestion = draft->congestion;
      again->cost += draft->congestion;
      return {std::move(again)};
    }
    return realize(workspace_, segment, draft && improve_ ? Effort::thorough : Effort::quick,
                   &configs_, std::move(again));
  }

  void commit(Segment segment, const Realized& realized) {
    const EpochPlan& plan = plans_.emplace_back(transplanted(realized.plan, segment));
    for (std::size_t position = 0; position < segment.size(); ++position) {
      configs_[segment[position]] = &plan.ops[position].config;
      chosen_[segment[position]] = realized.choice[position];
    }
    cost_ += realized.cost;
    needs_larger_overlay_ |= realized.needs_larger_overlay;
  }

  void refuse(NodeId id, const std::optional<Problem>& complaint) {
    const Node& node = problem_.dataflow.nodes[id];
    Problem problem =
        complaint.value_or(Problem{.rule = "no-fit", .message = "it finds no place on the chip"});
    problem.subject = node.source_name.empty() ? node.name : node.source_name;
    problem.remedy = problem_.pins.ops.contains(id) ? "unpin it" : "";
    problems_.push_back(std::move(problem));
  }

  Workspace& workspace_;
  const MappingProblem& problem_;
  bool improve_;
  EarlierConfigs configs_;
  std::vector<int> chosen_;
  std::deque<EpochPlan> plans_;  // `configs_` points into these.
  Cycles cost_;
  bool needs_larger_overlay_ = false;
  std::unordered_map<std::uint64_t, Realization> settled_;
  std::unordered_map<std::uint64_t, Choice> descents_;
  std::unordered_map<std::uint64_t, Cycles> drafted_;  // By signature.
  Cycles all_drafted_;
  Problems problems_;
};

}  // namespace

Settled settle(Workspace& workspace, std::span<const DraftEpoch> epochs, Rigour rigour,
               const Monitor& monitor) {
  Settler settler(workspace, epochs, rigour == Rigour::improve);
  for (const DraftEpoch& epoch : epochs) {
    monitor.poll();
    settler.add(epoch.ops, epoch.realized);
  }
  return std::move(settler).finish();
}

}  // namespace tw
