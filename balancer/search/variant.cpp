#include "balancer/search/variant.h"

#include <utility>

namespace tw {

Variant::Variant(Dataflow ops, const Platform& target, int microbatch, const Overrides& overrides,
                 const Tuning& tuning, KnownCandidates& known, int threads, const Monitor& monitor)
    : dataflow(std::move(ops)),
      problem(dataflow, target, microbatch, resolve_overrides(overrides, dataflow), tuning),
      orders(op_orders(problem)),
      table(problem, threads, monitor, &known),
      staircases(problem, table),
      segments(problem, table, staircases, orders, threads),
      expected(segments.expected_path()) {}

std::unordered_map<std::string, double> Variant::expected_periods() const {
  std::unordered_map<std::string, double> periods;
  for (const SegmentGraph::Step& step : expected.steps) {
    const double period = segments.kinds()[step.kind].weight.period;
    for (const NodeId id : step.segment) {
      periods[dataflow.nodes[id].name] = period;
      for (const std::string& name : dataflow.nodes[id].absorbed) periods[name] = period;
    }
  }
  return periods;
}

}  // namespace tw
