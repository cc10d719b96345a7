#include "balancer/bounds.h"

#include <algorithm>
#include <utility>

#include "balancer/search/variant.h"

namespace tw {
namespace {

Cycles work_bound(const MappingProblem& problem, const CandidateTable& table, const OpOrder& ops) {
  std::vector<std::int64_t> least;
  for (int index = 0; index < table.classes(); ++index) {
    const auto work = [](const Candidate& candidate) {
      return candidate.kernel.count * candidate.cores;
    };
    least.push_back(work(*std::ranges::min_element(table.of_class(index), {}, work)));
  }
  Cycles total;
  for (const NodeId id : ops) total += Cycles{least[table.class_of(id)]} * problem.inputs_of(id);
  return total / problem.cores();
}

/// What the host's tensors take to cross DRAM and PCIe, if each is read only once. A constant is
/// read once for a microbatch, and a table only where it is looked up.
Cycles traffic_bound(const MappingProblem& problem) {
  const Dataflow& dataflow = problem.dataflow;
  double dram = 0;
  double inward = 0;
  double outward = 0;
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    const double tile = untilized_tile_bytes(node.format, kFullTile).real();
    const double times = node.is_constant() ? 1 : problem.microbatch;
    for (const int output : problem.readers[id].outputs) {
      const double bytes = tile * times * static_cast<double>(node.shape.tiles());
      outward += bytes;
      if (dataflow.outputs[output].memory == Memory::dram) dram += bytes;
    }
    if (node.host() == nullptr) continue;
    std::int64_t tiles = 0;
    for (const auto& [consumer, operand] : problem.readers[id].operands) {
      const Compute& op = problem.op(consumer);
      if (!role_of(op, operand).is_lookup())
        tiles = std::max(tiles, operand_shape(dataflow, op, operand).tiles());
    }
    const double bytes = tile * times * static_cast<double>(std::min(tiles, node.shape.tiles()));
    if (!node.is_constant()) inward += bytes;
    if (node.host()->memory == Memory::dram) dram += bytes;
  }
  const Target& target = problem.target;
  return {static_cast<std::int64_t>(
      std::max(dram / target.dram.bytes_per_cycle(),
               std::max(inward, outward) / target.host.bandwidth.bytes_per_cycle))};
}

}  // namespace

Bounds bounds_of(const Variant& variant) {
  const Cycles work = std::max(work_bound(variant.problem, variant.table, variant.orders.front()),
                               traffic_bound(variant.problem));
  return {work, std::max(work, variant.segments.bound())};
}

}  // namespace tw
