#include "placer/chips/over_chips.h"

#include <algorithm>
#include <map>
#include <optional>

#include "arch/chip_routes.h"
#include "cost/epoch_time.h"
#include "netlist/timing/estimate.h"
#include "placer/addresses.h"
#include "placer/chips/copies.h"
#include "placer/chips/pipeline.h"
#include "placer/chips/stages.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace tw {
namespace {

bool fits_ethernet(const Epoch& epoch, const Platform& target) {
  std::map<std::pair<int, int>, std::int64_t> streams;
  for (const EpochOp& op : epoch.ops) {
    for (const Queue* queue : op.sinks) {
      int from = op.graph->device;
      const auto path = ethernet_path(target, from, queue->device);
      // Without Ethernet the two chips must see each other over PCIe.
      if (!path && target.features.ethernet) return false;
      for (const int to : path.value_or(std::vector<int>{})) {
        std::int64_t& open = streams[std::minmax(from, to)];
        open += streams_to(*op.op, *queue);
        if (open > ethernet_streams(target, from, to)) return false;
        from = to;
      }
    }
  }
  return true;
}

/// An op that now writes a queue's twin as well needs more streams and more L1.
bool fits_cores(const Epoch& epoch, const Platform& target, RouteCache& routes) {
  return std::ranges::all_of(
      target.runtime->measure(epoch, target, routes, {.larger_programs = true}),
      [&](const CoreUse& use) {
        return use.problems.empty() && use.l1.total() <= target.core.l1_usable;
      });
}

/// True when every run of `chips` chips is linked within itself as the first is.
bool blocks_are_alike(const Platform& target, int chips) {
  for (int first = 0; first + chips <= static_cast<int>(target.chips.size()); first += chips) {
    for (int from = 0; from < chips; ++from) {
      for (int to = 0; to < from; ++to) {
        auto path = ethernet_path(target, from, to).value_or(std::vector<int>{});
        if (!path.empty() && std::ranges::max(path) >= chips) return false;
        for (int& chip : path) chip += first;
        if (path != ethernet_path(target, first + from, first + to).value_or(std::vector<int>{}))
          return false;
      }
    }
  }
  return true;
}

class ChipChooser {
 public:
  ChipChooser(const Platform& target, const Monitor& monitor)
      : target_(target), monitor_(monitor) {}

  Package choose(Package package) {
    const int chips = static_cast<int>(target_.chips.size());
    const std::vector<Epoch> epochs = resolve_epochs(package.netlist);
    const std::vector<Cycles> totals = totals_of(epochs);
    consider(with_copies(package, chips, 1, target_), totals);
    // No pipeline keeps every chip busier than copies do.
    if (best_ && best_pace_.host_limiter.empty()) return std::move(*best_);

    for (const int stages : divisors(chips)) {
      if (stages == 1 || !blocks_are_alike(target_, stages)) continue;
      for (const std::vector<int>& plan :
           stage_plans(package.netlist, epochs, totals, stages, target_)) {
        monitor_.poll();
        consider_pipeline(package, as_pipeline(package, plan, target_), stages);
      }
    }
    if (best_) return std::move(*best_);
    return widest_ ? std::move(*widest_) : std::move(package);
  }

 private:
  std::vector<Cycles> totals_of(std::span<const Epoch> epochs) {
    std::vector<Cycles> totals;
    for (const Epoch& epoch : epochs) {
      totals.push_back(estimate_epoch(epoch, target_, Placement::ideal, routes_).total());
    }
    return totals;
  }

  void consider_pipeline(const Package& original, const Package& pipeline, int stages) {
    // Without bindings the host's queues go by name, and nothing would fill a twin.
    const auto fed = [](const Package& package) {
      return std::ranges::count_if(package.netlist.queues, &Queue::fed_by_host);
    };
    if (original.host.inputs.empty() && fed(pipeline) > fed(original)) return;
    const std::vector<Epoch> epochs = resolve_epochs(pipeline.netlist);
    const bool legal = std::ranges::all_of(epochs, [&](const Epoch& epoch) {
      return fits_ethernet(epoch, target_) && fits_cores(epoch, target_, routes_);
    });
    if (!legal) return;
    const int copies = static_cast<int>(target_.chips.size()) / stages;
    if (copies == 1) widest_ = pipeline;
    consider(with_copies(pipeline, copies, stages, target_), totals_of(epochs));
  }

  /// `totals` are those of one copy's epochs, which the other copies' run beside.
  void consider(Package candidate, std::span<const Cycles> totals) {
    const std::vector<Epoch> epochs = resolve_epochs(candidate.netlist);
    ensure(epochs.size() == totals.size(), "copies share their epochs");
    const Throughput pace = throughput(candidate.netlist, epochs, totals, target_);
    if (best_ && pace.cycles_per_sample >= best_pace_.cycles_per_sample) return;
    if (!fits_memory(candidate.netlist, target_)) return;
    best_ = std::move(candidate);
    best_pace_ = pace;
  }

  const Platform& target_;
  const Monitor& monitor_;
  RouteCache routes_;
  std::optional<Package> best_;
  Throughput best_pace_;
  std::optional<Package> widest_;  // A pipeline over every chip: the nearest to fitting.
};

}  // namespace

Package over_chips(Package package, const Platform& target, const Monitor& monitor) {
  if (target.chips.size() == 1) return package;
  return ChipChooser(target, monitor).choose(std::move(package));
}

}  // namespace tw
