#include "backends/buda/overlays.h"

#include <algorithm>
#include <map>

#include "backends/buda/layout.h"
#include "netlist/routing/unplaced_resources.h"
#include "backends/buda/limits.h"

namespace tw {

Bytes size_overlays(Netlist& netlist, const Target& target) {
  const Bytes usual = target.core.overlay_bytes;
  RouteCache routes;
  std::map<const Op*, Bytes> sizes;
  Bytes largest = usual;
  for (const Epoch& epoch : resolve_epochs(netlist)) {
    const std::vector<OpResources> resources = measure_unplaced(epoch, target, routes);
    for (std::size_t op = 0; op < resources.size(); ++op) {
      const Bytes size = std::max(usual, overlay_size_for(resources[op], target));
      sizes[epoch.ops[op].op] = size;
      largest = std::max(largest, size);
    }
  }
  if (largest == usual) return {};
  // The runtime must then be told of the largest, which becomes the default; so every op states its
  // own.
  for (OpGraph& graph : netlist.graphs) {
    for (Op& op : graph.ops) op.overlay_size = sizes.at(&op);
  }
  return largest - usual;
}

double overlay_handicap(const Netlist& netlist, const Target& target) {
  return buda::overlay_setting(netlist, target) > Bytes{} ? 1 / (1 - kRuntimeToll) : 1;
}

}  // namespace tw
