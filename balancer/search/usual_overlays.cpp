#include "balancer/search/usual_overlays.h"

#include <utility>

#include "support/error.h"

namespace tw {
namespace {

/// Placing may still close a gap of one part in this many.
constexpr int kCloseDivisor = 20;

}  // namespace

std::vector<Settled> with_usual_overlay_rivals(std::span<Workspace> workspaces,
                                               const std::function<std::vector<Settled>()>& search,
                                               const Monitor& monitor) {
  std::vector<Settled> found = search();
  if (!found.front().needs_larger_overlay) return found;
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
