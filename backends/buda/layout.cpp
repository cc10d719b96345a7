#include "backends/buda/layout.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "backends/buda/host_window.h"
#include "backends/buda/static_queues.h"
#include "netlist/timing/estimate.h"
#include "placer/addresses.h"
#include "support/error.h"

namespace tw {
namespace {

/// Nothing when memory runs out.
std::optional<Netlist> placed_if_room(const Netlist& netlist, const Platform& target,
                                      const PlaceOptions& options, const Monitor& monitor) {
  try {
    return with_layout(netlist, place(netlist, target, options, monitor));
  } catch (const OutOfMemory&) {
    return std::nullopt;
  }
}

bool is_within_toll(double cycles, double best) { return cycles * (1 - kRuntimeToll) < best; }

struct WindowPrice {
  double cycles = 0;  ///< For each sample.
  double least = 0;   ///< The same, had the epochs that read the window been placed ideally.
};

WindowPrice price_window(const Netlist& netlist, const Platform& target,
                         const PlaceOptions& options) {
  const auto reads_window = [&](const EpochOp& op) {
    return std::ranges::any_of(op.sources, [&](const Source& source) {
      return source.queue != nullptr && options.in_window.contains(source.queue->name);
    });
  };
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  RouteCache routes;
  std::vector<Cycles> totals;
  std::vector<Cycles> least;
  for (const Epoch& epoch : epochs) {
    const auto total = [&](Placement placement) {
      return estimate_epoch(epoch, target, placement, routes).total();
    };
    totals.push_back(total(Placement::as_written));
    least.push_back(std::ranges::any_of(epoch.ops, reads_window) ? total(Placement::ideal)
                                                                 : totals.back());
  }
  return {throughput(netlist, epochs, totals, target).cycles_per_sample,
          throughput(netlist, epochs, least, target).cycles_per_sample};
}

/// The window is part of one DRAM channel, where a heavy input would otherwise spread over all.
/// Nothing when the inputs are better off outside it.
std::optional<Netlist> placed_with_window(const Netlist& netlist, const Platform& target,
                                          const PlaceOptions& options, const Monitor& monitor) {
  PlaceOptions windowed = options;
  windowed.in_window = inputs_for_window(netlist, target);
  if (windowed.in_window.empty()) return std::nullopt;
  std::optional<Netlist> direct = placed_if_room(netlist, target, windowed, monitor);
  if (!direct) return std::nullopt;
  const auto [cycles, least] = price_window(*direct, target, windowed);
  if (is_within_toll(cycles, least)) return direct;
  std::optional<Netlist> spread = placed_if_room(netlist, target, options, monitor);
  if (spread && !is_within_toll(cycles, estimate(*spread, target).cycles_per_sample)) return spread;
  return direct;
}

}  // namespace

Netlist placed_for_runtime(const Netlist& netlist, const Platform& target,
                           const PlaceOptions& options, const Monitor& monitor) {
  if (const Netlist fixed = with_static_queues(netlist);
      fixed.programs != netlist.programs && fits_memory(fixed, target)) {
    if (auto result = placed_with_window(fixed, target, options, monitor))
      return std::move(*result);
    if (auto result = placed_if_room(fixed, target, options, monitor)) return std::move(*result);
  }
  if (auto result = placed_with_window(netlist, target, options, monitor))
    return std::move(*result);
  return with_layout(netlist, place(netlist, target, options, monitor));
}

}  // namespace tw
