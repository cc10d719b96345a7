#include "balancer/balance.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "balancer/rewrites/rewrites.h"
#include "balancer/ribbon/ribbon.h"
#include "balancer/search/settle.h"
#include "balancer/search/usual_overlays.h"
#include "balancer/search/variant.h"
#include "ir/text/stage_text.h"
#include "support/parallel.h"

namespace tw {
namespace {

Settled greedy(Workspace& workspace, const OpOrder& order, const Monitor& monitor) {
  return settle(workspace, ribbon_cuts(workspace, order, monitor), Rigour::keep, monitor);
}

/// Empty if it falls so far behind `to_beat` that settling cannot help.
std::vector<DraftEpoch> greedy_draft(Workspace& workspace, const OpOrder& order, Cycles to_beat,
                                     const Monitor& monitor) {
  return ribbon_cuts(workspace, order, monitor,
                     to_beat + (to_beat / workspace.problem.tuning.hopeless_margin));
}

Settled optimal(std::span<Workspace> workspaces, const SegmentGraph& segments,
                const Monitor& monitor) {
  const std::vector<std::vector<DraftEpoch>> drafts = promising_cuts(workspaces, segments, monitor);
  std::vector<Settled> settled(drafts.size());
  parallel_for(drafts.size(), static_cast<int>(workspaces.size()),
               [&](std::size_t index, int worker) {
                 settled[index] = settle(workspaces[worker], drafts[index], Rigour::improve,
                                         worker == 0 ? monitor : Monitor{});
               });
  return std::move(*std::ranges::min_element(settled, {}, &Settled::cost));
}

/// Our schedule and, if it is better or nearly as good, the baseline's; the cheaper first. Both
/// searches are heuristic, so only running both makes sure that the result is never the worse.
std::vector<Settled> searched(std::span<Workspace> workspaces, const SegmentGraph& segments,
                              const OpOrder& order, const Monitor& monitor) {
  std::vector<Settled> found;
  try {
    found.push_back(optimal(workspaces, segments, monitor));
  } catch (const Refusal& refusal) {
    try {
      return {greedy(workspaces.front(), order, monitor)};
    } catch (const Refusal&) {
      throw Refusal(refusal.problems());
    }
  }
  const std::vector<DraftEpoch> draft =
      greedy_draft(workspaces.front(), order, found.front().cost, monitor);
  if (draft.empty()) return found;
  try {
    Settled rival = settle(workspaces.front(), draft, Rigour::keep, monitor);
    if (rival.schedule == found.front().schedule) return found;
    found.push_back(std::move(rival));
  } catch (const Refusal&) {
    return found;
  }
  std::ranges::stable_sort(found, {}, &Settled::cost);
  const Cycles best = found.front().cost;
  if (found.back().cost > best + (best / workspaces[0].problem.tuning.rival_margin))
    found.pop_back();
  return found;
}

struct Outcome {
  Balanced balanced;
  Cycles cost;
};

/// Which policies map a variant.
enum class Policies : std::uint8_t { ribbon, optimal, both };

bool same_ops(const Dataflow& a, const Dataflow& b) {
  return std::ranges::equal(a.nodes, b.nodes, [](const Node& x, const Node& y) {
    return x.name == y.name && x.shape == y.shape;
  });
}

class Balancer {
 public:
  Balancer(Dataflow dataflow, const Platform& target, const BalanceOptions& options,
           const Monitor& monitor)
      : dataflow_(std::move(dataflow)),
        target_(target),
        options_(options),
        monitor_(monitor),
        context_{target, options.microbatch, {}, options.tuning},
        overrides_(options.overrides) {
    const Pins pins = resolve_overrides(overrides_, dataflow_);
    for (const NodeId id : pins.epoch_breaks) context_.kept.insert(dataflow_.nodes[id].name);
    for (const auto& [edge, buffer] : pins.buffers)
      context_.kept.insert(
          {dataflow_.nodes[edge.producer].name, dataflow_.nodes[edge.consumer].name});
    for (const auto& [id, op] : pins.ops) context_.pinned[dataflow_.nodes[id].name] = op;
    // An entry that sets only numbers has been applied, and its op may now be merged away.
    std::erase_if(overrides_.ops,
                  [](const Overrides::Ops& entry) { return entry.pins == OpPins{}; });
  }

  Balanced balance() {
    const std::unique_ptr<Variant> plain = variant_of(rewritten(false));
    monitor_.progress(fmt::format("balancing {} ops on {}x{} cores", plain->orders.front().size(),
                                  target_.grid.rows, target_.grid.cols));
    if (options_.policy == Policy::ribbon) return finished(search(*plain, Policies::ribbon));
    // The baseline's epochs are not rehearsed, so it would win by its stalls going uncounted.
    const Policies policies = options_.rehearsal ? Policies::optimal : Policies::both;
    if (!options_.rewrites) return finished(search(*plain, policies));

    const std::unique_ptr<Variant> planned = planned_variant(*plain);
    std::optional<Outcome> best =
        planned ? search_if_it_fits(*planned, Policies::optimal) : std::nullopt;
    std::optional<Outcome> other;
    if (!best) {
      other = search(*plain, policies);
    } else if (Workspace workspace(plain->problem, plain->table, plain->staircases);
               policies == Policies::both &&
               !greedy_draft(workspace, plain->orders.front(), best->cost, monitor_).empty()) {
      other = search_if_it_fits(*plain, Policies::ribbon);
    }
    if (other && (!best || other->cost < best->cost)) best = std::move(other);

    const Variant& whole = planned ? *planned : *plain;
    const Cycles to_beat = best->cost - (best->cost / options_.tuning.split_margin);
    context_.periods = scaled(whole.expected_periods(), scale_);
    if (const std::unique_ptr<Variant> split = variant_if_new(true, {&whole});
        split && split->expected.length < options_.tuning.split_promise * whole.expected.length &&
        bounds_of(*split).search < to_beat) {
      other = search_if_it_fits(*split, Policies::optimal);
      if (other && other->cost < to_beat) best = std::move(other);
    }
    return finished(std::move(*best));
  }

 private:
  using Periods = std::unordered_map<std::string, double>;

  static Periods scaled(Periods periods, double factor) {
    for (auto& [name, period] : periods) period *= factor;
    return periods;
  }

  [[nodiscard]] bool is_wanted(Rewrite::Purpose purpose, bool splits) const {
    switch (purpose) {
      case Rewrite::Purpose::speed:
        return options_.rewrites;
      case Rewrite::Purpose::split:
        return splits;
      case Rewrite::Purpose::stages:
        return options_.relays;
      case Rewrite::Purpose::legality:
        break;
    }
    return true;
  }

  [[nodiscard]] Dataflow rewritten(bool splits) const {
    return rewritten(splits, context_, monitor_);
  }

  [[nodiscard]] Dataflow rewritten(bool splits, const RewriteContext& context,
                                   const Monitor& monitor) const {
    Dataflow dataflow = dataflow_;
    for (const Rewrite& rewrite : rewrites()) {
      if (!is_wanted(rewrite.purpose, splits)) continue;
      dataflow = rewrite.apply(std::move(dataflow), context);
      verify(dataflow);
      monitor.stage(fmt::format("{}{}.yaml", rewrite.name,
                                splits                    ? "-with-splits"
                                : context.periods.empty() ? ""
                                                          : "-for-periods"),
                    [&] { return to_text(dataflow); });
    }
    return dataflow;
  }

  [[nodiscard]] std::unique_ptr<Variant> variant_of(Dataflow dataflow) {
    return std::make_unique<Variant>(std::move(dataflow), target_, options_.microbatch, overrides_,
                                     options_.tuning, candidates_, options_.threads, monitor_);
  }

  /// Keeps apart, from now on, what was merged into the ops that `refusal` names. False if nothing
  /// was.
  bool unmerge(const Dataflow& dataflow, const Refusal& refusal) {
    const std::size_t before = context_.kept.size();
    for (const Node& node : dataflow.nodes) {
      const bool is_named = std::ranges::any_of(refusal.problems(), [&](const Problem& problem) {
        return problem.subject == node.name || problem.subject == node.source_name;
      });
      if (is_named && !node.absorbed.empty()) context_.kept.insert(node.name);
    }
    return context_.kept.size() > before;
  }

  /// Null for ops that are `known` already, or that do not fit. `ready` spares the first rewriting.
  [[nodiscard]] std::unique_ptr<Variant> variant_if_new(bool splits,
                                                        const std::vector<const Variant*>& known,
                                                        std::optional<Dataflow> ready = {}) {
    constexpr int kAttempts = 3;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Dataflow dataflow = attempt == 0 && ready ? std::move(*ready) : rewritten(splits);
      if (std::ranges::any_of(
              known, [&](const Variant* other) { return same_ops(other->dataflow, dataflow); }))
        return nullptr;
      try {
        return variant_of(dataflow);
      } catch (const Refusal& refusal) {
        if (!unmerge(dataflow, refusal)) break;
      }
    }
    monitor_.progress("a rewritten op does not fit, so it is left as it was");
    return nullptr;
  }

  /// Rewrites for periods about those that `plain` is expected to have. Null if none looks better.
  std::unique_ptr<Variant> planned_variant(const Variant& plain) {
    const Periods periods = plain.expected_periods();
    std::vector<std::unique_ptr<Variant>> tried;
    std::vector<const Variant*> known{&plain};
    std::unique_ptr<Variant>* best = nullptr;
    tried.reserve(options_.tuning.period_scales.size());
    double least = plain.expected.length;
    const auto& scales = options_.tuning.period_scales;
    std::vector<std::optional<Dataflow>> ready(scales.size());
    // Stages are dumped in order, on the caller's thread.
    parallel_for(scales.size(), monitor_.on_stage ? 1 : options_.threads,
                 [&](std::size_t index, int worker) {
                   RewriteContext context = context_;
                   context.periods = scaled(periods, scales[index]);
                   ready[index] = rewritten(false, context, worker == 0 ? monitor_ : Monitor{});
                 });
    for (const double scale : scales) {
      context_.periods = scaled(periods, scale);
      std::optional<Dataflow> own = std::move(ready[tried.size()]);
      std::unique_ptr<Variant>& variant =
          tried.emplace_back(variant_if_new(false, known, std::move(own)));
      if (!variant) continue;
      known.push_back(variant.get());
      if (variant->expected.length > least) continue;
      least = variant->expected.length;
      best = &variant;
      scale_ = scale;
    }
    return best != nullptr ? std::move(*best) : nullptr;
  }

  [[nodiscard]] Outcome search(const Variant& variant, Policies policies) const {
    std::vector<Workspace> workspaces;
    for (int thread = 0; thread < thread_count(options_.threads); ++thread)
      workspaces.emplace_back(variant.problem, variant.table, variant.staircases).rehearsal =
          options_.rehearsal;
    const OpOrder& order = variant.orders.front();
    const auto once = [&]() -> std::vector<Settled> {
      if (policies == Policies::both)
        return searched(workspaces, variant.segments, order, monitor_);
      if (policies == Policies::ribbon) return {greedy(workspaces.front(), order, monitor_)};
      return {optimal(workspaces, variant.segments, monitor_)};
    };
    std::vector<Settled> found = with_usual_overlay_rivals(workspaces, once, monitor_);
    Outcome outcome{{variant.dataflow,
                     variant.problem.pins,
                     {},
                     bounds_of(variant),
                     alternatives_of(variant.problem, variant.table)},
                    found.front().cost};
    for (Settled& settled : found)
      outcome.balanced.schedules.push_back(std::move(settled.schedule));
    return outcome;
  }

  [[nodiscard]] std::optional<Outcome> search_if_it_fits(const Variant& variant,
                                                         Policies policies) const {
    try {
      return search(variant, policies);
    } catch (const Refusal&) {
      monitor_.progress("one way to map the ops does not fit, so another is taken");
      return std::nullopt;
    }
  }

  static Balanced finished(Outcome outcome) {
    for (const Schedule& schedule : outcome.balanced.schedules)
      verify(schedule, outcome.balanced.dataflow);
    return std::move(outcome.balanced);
  }

  Dataflow dataflow_;
  const Platform& target_;
  const BalanceOptions& options_;
  const Monitor& monitor_;
  RewriteContext context_;
  Overrides overrides_;
  KnownCandidates candidates_;
  double scale_ = 1;
};

}  // namespace

Balanced balance(Dataflow dataflow, const Platform& target, const BalanceOptions& options,
                 const Monitor& monitor) {
  return Balancer(std::move(dataflow), target, options, monitor).balance();
}

}  // namespace tw
