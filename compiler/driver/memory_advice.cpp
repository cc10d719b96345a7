#include "compiler/driver/memory_advice.h"

#include <fmt/core.h>

#include <set>
#include <string>
#include <vector>

#include "placer/addresses.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// The constants that `--weight-format` sets.
std::vector<Queue*> weights_of(Netlist& netlist) {
  std::set<std::string_view> factors;
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      if ((op.kind == OpKind::matmul && !op.is_sparse()) || op.kind == OpKind::depthwise)
        factors.insert(op.operands[1].name);
    }
  }
  std::vector<Queue*> weights;
  for (Queue& queue : netlist.queues) {
    if (queue.fed_by_host() && queue.entries == 1 && factors.contains(queue.name))
      weights.push_back(&queue);
  }
  return weights;
}

std::int64_t mebibytes_of(const std::vector<Queue*>& queues) {
  Bytes bytes;
  for (const Queue* queue : queues)
    bytes += buffer_bytes(*queue, false) * queue->blocking.grid.area();
  return ceil_div(bytes.count, std::int64_t{1} << 20);
}

std::string remedy_for(Netlist netlist, const Target& target) {
  using enum DataFormat;
  const std::vector<Queue*> weights = weights_of(netlist);
  const std::int64_t before = mebibytes_of(weights);
  for (const DataFormat format : {Float16_b, Bfp8_b, Bfp4_b, Bfp2_b}) {
    bool narrowed = false;
    for (Queue* queue : weights) {
      if (tile_bytes(format) >= tile_bytes(queue->format)) continue;
      queue->format = format;
      narrowed = true;
    }
    if (narrowed && fits_memory(netlist, target)) {
      return fmt::format(
          "the weights take {} MiB; with a weight format of {} they take {} MiB, "
          "and all fits",
          before, name_of(format), mebibytes_of(weights));
    }
  }
  return fmt::format(
      "the weights take {} MiB, and no narrower format is enough; use a smaller "
      "microbatch or more chips",
      before);
}

}  // namespace

Problems with_memory_advice(Problems problems, Netlist netlist, const Target& target) {
  if (problems.front().rule == "out-of-memory")
    problems.front().remedy = remedy_for(std::move(netlist), target);
  return problems;
}

}  // namespace tw
