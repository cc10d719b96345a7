#include "backends/buda/layout.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "backends/buda/host_window.h"
#include "backends/buda/static_queues.h"
#include "netlist/timing/estimate.h"
#include "placer/addresses.h"
#include "support/error.h"
#include "support/parallel.h"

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

/// What `flows` read of the window for each input.
double window_bytes(std::span<const Flow> flows, const PlaceOptions& options) {
  double bytes = 0;
  for (const Flow& flow : flows) {
    if (flow.queue == nullptr || !options.in_window.contains(flow.queue->name)) continue;
    for (const Transfer& transfer : flow.transfers()) bytes += flow.bytes_of(transfer);
  }
  return bytes;
}

/// True when even the whole time for which the window is read would be within the toll.
bool is_lightly_read(const Netlist& netlist, const Platform& target, const PlaceOptions& options) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  RouteCache own_routes;
  RouteCache& routes = options.routes != nullptr ? *options.routes : own_routes;
  std::vector<Cycles> least;
  std::vector<Cycles> most;
  for (const Epoch& epoch : epochs) {
    const std::vector<Flow> flows = epoch_flows(epoch, target, routes);
    least.push_back(estimate_pace(epoch, flows, target, Placement::ideal, routes).total());
    most.push_back(least.back() + whole_cycles(window_bytes(flows, options) * epoch.input_count /
                                               target.dram.channel_bandwidth.bytes_per_cycle));
  }
  return is_within_toll(throughput(netlist, epochs, most, target).cycles_per_sample,
                        throughput(netlist, epochs, least, target).cycles_per_sample);
}

double cycles_to_compare(const Netlist& placed, const Platform& target) {
  const std::vector<Epoch> epochs = resolve_epochs(placed);
  RouteCache routes;
  std::vector<Cycles> totals;
  for (const Epoch& epoch : epochs) {
    totals.push_back((epoch.input_count < kManyInputs
                          ? estimate_epoch(epoch, target, Placement::as_written, routes)
                          : estimate_pace(epoch, epoch_flows(epoch, target, routes), target,
                                          Placement::as_written, routes))
                         .total());
  }
  return throughput(placed, epochs, totals, target).cycles_per_sample;
}

/// The window is part of one DRAM channel, where a heavy input would otherwise spread over all.
/// So the inputs may be placed outside it. Nothing if it can take none, or memory runs out.
std::optional<Netlist> placed_with_window(const Netlist& netlist, const Platform& target,
                                          const PlaceOptions& options, const Monitor& monitor) {
  PlaceOptions windowed = options;
  windowed.in_window = inputs_for_window(netlist, target);
  if (windowed.in_window.empty()) return std::nullopt;
  if (is_lightly_read(netlist, target, windowed))
    return placed_if_room(netlist, target, windowed, monitor);

  std::array ways{windowed, options};
  ways.back().routes = nullptr;  // They serve one thread.
  std::array<std::optional<Netlist>, 2> results;
  std::array<double, 2> cycles{};
  parallel_for(ways.size(), options.threads, [&](std::size_t way, int worker) {
    results[way] = placed_if_room(netlist, target, ways[way], worker == 0 ? monitor : Monitor{});
    if (results[way]) cycles[way] = cycles_to_compare(*results[way], target);
  });
  auto& [direct, spread] = results;
  const bool spreads = spread && (!direct || !is_within_toll(cycles[0], cycles[1]));
  return std::move(spreads ? spread : direct);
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
