#include "compiler/driver/cut_reasons.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/state.h"

namespace tw {
namespace {

/// What an epoch writes for later ones, for each input.
Bytes spilled_bytes(const Dataflow& dataflow, const std::vector<Readers>& readers,
                    const EpochPlan& epoch) {
  Bytes bytes;
  for (const ScheduledOp& op : epoch.ops) {
    const bool leaves = std::ranges::any_of(readers[op.node].operands, [&](Readers::Operand use) {
      return std::ranges::find(epoch.ops, use.consumer, &ScheduledOp::node) == epoch.ops.end();
    });
    if (leaves)
      bytes += tile_bytes(dataflow.nodes[op.node].format) * dataflow.nodes[op.node].shape.tiles();
  }
  return bytes;
}

std::string reason_before(NodeId next, const Balanced& balanced, const EpochEstimate& epoch,
                          const Target& target) {
  const std::string& name = balanced.dataflow.nodes[next].name;
  if (balanced.pins.epoch_breaks.contains(next))
    return fmt::format("An override starts an epoch at {}.", name);
  const std::vector<Alternative>& ways =
      balanced.alternatives.lists[balanced.alternatives.list_of[next]];
  const auto keeps_pace =
      std::ranges::find_if(ways, [&](const Alternative& way) { return way.pace <= epoch.period; });
  if (keeps_pace == ways.end()) {
    return fmt::format("The next op, {}, is slower on any grid than this epoch's {} cycles.", name,
                       epoch.period.count);
  }
  const std::int64_t free = target.grid.area() - epoch.cores;
  if (keeps_pace->grid.area() > free) {
    return fmt::format(
        "The next op, {}, needs {} cores to keep the pace of {} cycles, and {} are free.", name,
        keeps_pace->grid.area(), epoch.period.count, free);
  }
  return fmt::format(
      "The next op, {}, might fit the {} free cores, but the search found no lower total that way.",
      name, free);
}

}  // namespace

std::vector<std::string> cut_reasons(const Balanced& balanced, const Schedule& schedule,
                                     const Estimate& estimate, const Target& target) {
  const Dataflow& dataflow = balanced.dataflow;
  const std::vector<Readers> readers = readers_of(dataflow);
  const std::vector<int> rounds = cache_rounds(dataflow);
  std::vector<std::string> reasons;
  for (std::size_t index = 0; index + 1 < schedule.epochs.size() && index < estimate.epochs.size();
       ++index) {
    const EpochPlan& epoch = schedule.epochs[index];
    if (dataflow.nodes[epoch.ops.front().node].is_constant()) {
      reasons.emplace_back(
          "These ops read only constants, so they run once, ahead of the samples.");
      continue;
    }
    const auto relays = [&](const ScheduledOp& op) {
      return dataflow.nodes[op.node].compute()->relay_streams.has_value();
    };
    if (relays(epoch.ops.back()) && !relays(schedule.epochs[index + 1].ops.front())) {
      reasons.emplace_back("The model outgrows one chip's DRAM, and can pass to another here.");
      continue;
    }
    if (rounds[epoch.ops.front().node] != rounds[schedule.epochs[index + 1].ops.front().node]) {
      reasons.emplace_back("A cache has been written, and only a later epoch can read it.");
      continue;
    }
    reasons.push_back(fmt::format("{} The cut sends {} KiB for each sample through DRAM.",
                                  reason_before(schedule.epochs[index + 1].ops.front().node,
                                                balanced, estimate.epochs[index], target),
                                  spilled_bytes(dataflow, readers, epoch).count / 1024));
  }
  reasons.emplace_back("The model ends here.");
  return reasons;
}

}  // namespace tw
