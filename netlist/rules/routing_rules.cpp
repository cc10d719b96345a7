#include "netlist/rules/routing_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cost/traffic/edge_rules.h"

namespace tw {

Problems routing_problems(const Epoch& epoch, const Platform& target, RouteCache& cache) {
  Problems problems;
  const auto append = [&](Problems more) { std::ranges::move(more, std::back_inserter(problems)); };
  for (const EpochOp& op : epoch.ops) {
    const std::optional<Problem> buffer = output_buffer_problem(*op.op);
    if (buffer && !(op.uses.empty() && op.sinks.empty())) problems.push_back(*buffer);
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      append(edge_problems(op, operand, *target.runtime, cache));
    }
    for (const Queue* queue : op.sinks) append(sink_problems(op, *queue, cache));
  }
  // Ops that overlap this much are refused already, and their cores would take memory to count.
  constexpr std::int64_t kMostCores = 1 << 16;
  std::int64_t cores = 0;
  for (const EpochOp& op : epoch.ops) cores += op.op->blocking.grid.area();
  if (cores > std::max(kMostCores, std::ssize(target.chips) * target.grid.area())) return problems;

  std::vector<CoreUse> uses = target.runtime->measure(epoch, target, cache, {});
  for (std::size_t index = 0; index < uses.size(); ++index) {
    if (auto overflow = l1_problem(*epoch.ops[index].op, uses[index].l1, target))
      problems.push_back(std::move(*overflow));
    append(std::move(uses[index].problems));
  }
  append(target.runtime->placement_problems(epoch, target));
  return problems;
}

}  // namespace tw
