#include "balancer/rewrites/work.h"

#include <algorithm>

#include "balancer/candidates/blocks.h"
#include "ir/mapping/configure.h"
#include "netlist/rules/op_rules.h"

namespace tw {

std::optional<Cycles> work_of(const Dataflow& dataflow, NodeId id, const Platform& target) {
  const Node& node = dataflow.nodes[id];
  OpConfig config{.u_kt = u_kt_choices(dataflow, node).back()};
  config.operands.resize(node.compute()->operands.size());
  std::optional<Cycles> least;
  for (const Extent ublock : ublock_choices(dataflow, node, node.shape.slice(), target)) {
    config.ublock = ublock;
    std::optional<ConfiguredOp> configured = configure(dataflow, id, config, target);
    if (!configured) continue;

    const EpochOp op{.op = &configured->op,
                     .fused = configured->fused ? &*configured->fused : nullptr};
    if (!op_problems(op, target).empty()) continue;
    const Cycles cycles = kernel_cycles(op, target);
    least = std::min(least.value_or(cycles), cycles);
  }
  return least;
}

double most_cores(const Node& node, const Platform& target, int rows) {
  std::int64_t most = 1;
  for (const Spread& spread : spread_choices(node, {}, false, target.grid)) {
    if (spread.grid.rows <= rows) most = std::max(most, spread.grid.area());
  }
  return static_cast<double>(most);
}

}  // namespace tw
