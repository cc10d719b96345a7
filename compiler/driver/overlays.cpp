#include "compiler/driver/overlays.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "netlist/routing/unplaced_resources.h"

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

Target with_larger_overlays(Target target, Bytes extra) {
  // The runtime keeps every core's programs at the bottom of DRAM. Overlays are only a part of what
  // lies there, so it grows by no more than their own factor.
  Bytes& reserved = target.dram.reserved;
  reserved = std::min(reserved + (reserved * extra.count / target.core.overlay_bytes.count),
                      target.dram.channel_size);
  return target;
}

Problem larger_overlay_warning(const Target& target, Bytes extra) {
  return {.rule = "larger-overlay",
          .message = fmt::format("a stream program may need {} bytes more than the {} that a Buda "
                                 "runtime allows by default",
                                 extra.count, target.core.overlay_bytes.count),
          .remedy = fmt::format("on a card, run with TT_BACKEND_OVERLAY_MAX_EXTRA_BLOB_SIZE={}",
                                extra.count)};
}

}  // namespace tw
