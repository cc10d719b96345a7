#include "balancer/search/segment_wiring.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <set>
#include <utility>

namespace tw {

SegmentWiring::SegmentWiring(const MappingProblem& problem, Segment segment) : ops(segment.size()) {
  const Dataflow& dataflow = problem.dataflow;
  std::vector<boost::dynamic_bitset<>> ancestors(segment.size(),
                                                 boost::dynamic_bitset<>(segment.size()));
  std::vector<std::size_t> readers_inside(segment.size());
  std::set<Bytes> sizes;
  for (int position = 0; std::cmp_less(position, segment.size()); ++position) {
    const NodeId id = segment[position];
    const Compute& compute = problem.op(id);
    Op& op = ops[position];
    sizes.insert(tile_bytes(dataflow.nodes[id].format));
    if (compute.sparse())
      sizes.insert({tile_bytes(compute.kind.get<chip::SparseMatmul>().format),
                    tile_bytes(DataFormat::RawUInt32)});
    for (const int output : problem.readers[id].outputs) {
      if (dataflow.outputs[output].untilize)
        sizes.insert(untilized_tile_bytes(dataflow.nodes[id].format));
    }
    ancestors[position].set(position);
    for (int operand = 0; std::cmp_less(operand, compute.operands.size()); ++operand) {
      const NodeId from = compute.operands[operand].from;
      sizes.insert(tile_bytes(dataflow.nodes[from].format));
      const int producer = position_in(segment.first(position), from);
      if (producer >= 0) {
        op.inner.push_back({producer, operand});
        ops[producer].last_reader = position;
        ++readers_inside[producer];
        ancestors[position] |= ancestors[producer];
      } else if (!dataflow.nodes[from].is_constant()) {
        op.queued.push_back(operand);
      }
    }
    for (Inner& edge : op.inner) {
      edge.joins = std::ranges::any_of(op.inner, [&](const Inner& other) {
        return other.operand != edge.operand &&
               ancestors[other.producer].intersects(ancestors[edge.producer]);
      });
    }
  }
  for (std::size_t position = 0; position < segment.size(); ++position) {
    const Readers& readers = problem.readers[segment[position]];
    ops[position].writes = static_cast<int>(readers.outputs.size()) +
                           (readers_inside[position] < readers.operands.size() ? 1 : 0);
  }
  tile_sizes = static_cast<int>(sizes.size());
}

}  // namespace tw
