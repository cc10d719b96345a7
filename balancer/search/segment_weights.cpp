#include "balancer/search/segment_weights.h"

#include <algorithm>
#include <utility>

namespace tw {
namespace {

/// The bytes that must cross the edge of a growing segment, whatever its candidates.
class Crossings {
 public:
  Crossings(const MappingProblem& problem, Segment segment)
      : problem_(problem), segment_(segment) {}

  void add(std::size_t position) {
    const NodeId id = segment_[position];
    const Compute& op = problem_.op(id);
    std::vector<int>& inside = producers_.emplace_back();
    for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
      const NodeId from = op.operands[operand].from;
      const Node& producer = problem_.dataflow.nodes[from];
      const int at = producer.host() != nullptr ? -1 : position_in(segment_.first(position), from);
      if (at >= 0) {
        inside.push_back(at);
        if (--readers_left_[at] == 0) per_input -= bytes_of(from);
      } else if (!role_of(op, operand).is_lookup() &&
                 (producer.host() == nullptr || producer.host()->memory == Memory::dram)) {
        const std::int64_t tiles =
            std::min(producer.shape.tiles(), operand_shape(problem_.dataflow, op, operand).tiles());
        (producer.is_constant() ? once : per_input) += (tile_bytes(producer.format) * tiles).real();
      }
    }
    readers_left_.push_back(std::ssize(problem_.readers[id].operands));
    if (readers_left_.back() > 0) per_input += bytes_of(id);
  }

  [[nodiscard]] const std::vector<int>& producers_of(std::size_t position) const {
    return producers_[position];
  }

  double per_input = 0;
  double once = 0;

 private:
  [[nodiscard]] double bytes_of(NodeId id) const {
    const Node& node = problem_.dataflow.nodes[id];
    return (tile_bytes(node.format) * node.shape.tiles()).real();
  }

  const MappingProblem& problem_;
  Segment segment_;
  std::vector<std::ptrdiff_t> readers_left_;
  std::vector<std::vector<int>> producers_;
};

}  // namespace

std::vector<SegmentWeight> prefix_weights(const MappingProblem& problem,
                                          const CandidateTable& table, const Staircases& staircases,
                                          Segment segment) {
  const double inputs = problem.inputs_of(segment.front());
  const double bandwidth = problem.target.dram.bytes_per_cycle();
  const double epoch_switch = problem.target.epoch_switch.real();

  PeriodFinder optimistic(problem.cores());
  PeriodFinder likely(problem.cores());
  Crossings crossings(problem, segment);
  std::vector<SegmentWeight> weights;
  std::vector<double> latency(segment.size());
  for (std::size_t last = 0; last < segment.size(); ++last) {
    optimistic.add(staircases.optimistic[table.class_of(segment[last])]);
    likely.add(staircases.likely[table.class_of(segment[last])]);
    crossings.add(last);

    double prologue = 0;
    double dram = crossings.per_input;
    double fill = 0;
    for (std::size_t position = 0; position <= last; ++position) {
      const Stair& stair = likely.stair_of(position);
      prologue += stair.candidate->prologue.real();
      dram += stair.candidate->constant_reads.real();
      latency[position] = 0;
      for (const int producer : crossings.producers_of(position)) {
        latency[position] = std::max(
            latency[position], latency[producer] + problem.target.firmware.window +
                                   (problem.tuning.fill_share * likely.stair_of(producer).pace));
      }
      fill = std::max(fill, latency[position]);
    }
    const double period = std::max(likely.period(), dram / bandwidth);
    weights.push_back(
        {epoch_switch + std::max(inputs * optimistic.period(),
                                 (crossings.once + (inputs * crossings.per_input)) / bandwidth),
         epoch_switch + (prologue / bandwidth) + fill + (inputs * period), period});
    weights.back().expected = std::max(weights.back().expected, weights.back().optimistic);
  }
  return weights;
}

}  // namespace tw
