#include "balancer/search/segment.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "support/hash.h"

namespace tw {

int position_in(Segment segment, NodeId id) {
  // A producer is usually near its reader, at the end.
  const auto found = std::find(segment.rbegin(), segment.rend(), id);
  return static_cast<int>(segment.rend() - found) - 1;
}

std::uint64_t SegmentSignature::extend(NodeId id) {
  Hasher hasher;
  // With the count of its readers, the edges inside tell whether its result also leaves.
  hasher.add(digest_, table_.class_of(id), problem_.readers[id].operands.size());
  const std::vector<Edge>& operands = problem_.op(id).operands;
  for (int operand = 0; std::cmp_less(operand, operands.size()); ++operand) {
    const NodeId from = operands[operand].from;
    if (table_.class_of(from) < 0) continue;
    hasher.add(position_in(ops_, from));
    if (problem_.pins.buffers.contains({from, id, operand})) hasher.add(id);
  }
  ops_.push_back(id);
  return digest_ = hasher.digest();
}

std::uint64_t signature_of(const MappingProblem& problem, const CandidateTable& table,
                           Segment segment) {
  SegmentSignature signature(problem, table);
  std::uint64_t digest = 0;
  for (const NodeId id : segment) digest = signature.extend(id);
  return digest;
}

EpochPlan transplanted(const EpochPlan& plan, Segment segment) {
  std::unordered_map<NodeId, NodeId> twin;
  EpochPlan moved{.ops = plan.ops};
  for (std::size_t position = 0; position < segment.size(); ++position) {
    twin[plan.ops[position].node] = moved.ops[position].node = segment[position];
  }
  const auto move_key = [&twin](const EdgeKey& edge) {
    return EdgeKey{twin.at(edge.producer), twin.at(edge.consumer), edge.operand};
  };
  for (const auto& [edge, buffer] : plan.buffers) moved.buffers[move_key(edge)] = buffer;
  for (const auto& [edge, branch] : plan.fan_out_branch)
    moved.fan_out_branch[move_key(edge)] = branch;
  return moved;
}

}  // namespace tw
