#include "balancer/search/usual_overlays.h"

#include <algorithm>
#include <utility>

#include "support/error.h"

namespace tw {
namespace {

/// Placing may still close a gap of one part in this many.
constexpr int kCloseDivisor = 20;

bool needs_larger_overlay(const Schedule& schedule, Workspace& workspace) {
  const EarlierConfigs configs = configs_of(schedule, workspace.problem.dataflow);
  return std::ranges::any_of(schedule.epochs, [&](const EpochPlan& plan) {
    const Trial trial = try_plan(plan, workspace.context(&configs));
    return std::ranges::any_of(trial.resources,
                               [](const CoreUse& use) { return use.program_size > Bytes{}; });
  });
}

}  // namespace

std::vector<Settled> with_usual_overlay_rivals(std::span<Workspace> workspaces,
                                               const std::function<std::vector<Settled>()>& search,
                                               const Monitor& monitor) {
  std::vector<Settled> found = search();
  if (!needs_larger_overlay(found.front().schedule, workspaces.front())) return found;
  monitor.progress("searching again, without larger overlays");
  for (Workspace& workspace : workspaces) workspace.larger_overlays = false;
  const Cycles close = found.front().cost + (found.front().cost / kCloseDivisor);
  try {
    Settled rival = std::move(search().front());
    if (rival.cost <= close) found.push_back(std::move(rival));
  } catch (const Refusal&) {
    monitor.progress("some op cannot do without a larger overlay");
  }
  return found;
}

}  // namespace tw
