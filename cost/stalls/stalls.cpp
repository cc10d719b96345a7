#include "cost/stalls/stalls.h"

#include <algorithm>
#include <utility>

#include "cost/traffic/edge.h"

namespace tw {
namespace {

/// Bounds the time and memory that one epoch's waits take.
constexpr std::int64_t kMostTiles = 1 << 20;

bool is_describable(const Epoch& epoch, std::span<const Flow> flows) {
  const auto has_whole_pages = [](const EpochOp& op) {
    return op.op->blocking.t % buffered_slices(*op.op) == 0 && !op.op->gradient_op &&
           op.op->blocking.tiles_per_cell() <= kMostTiles;
  };
  const auto is_plain = [&](const Flow& flow) {
    if (flow.tiles_by_core == 0 || flow.tiles_by_core > kMostTiles) return false;
    if (!flow.is_write()) return true;
    return std::ranges::none_of(flows, [&](const Flow& read) {
      return !read.is_write() && read.op->sources[read.operand].queue == flow.queue &&
             (read.op_index <= flow.op_index || flow.queue->entries < epoch.input_count);
    });
  };
  return std::ranges::all_of(epoch.ops, has_whole_pages) && std::ranges::all_of(flows, is_plain);
}

}  // namespace

Pipeline pipeline_of(const Epoch& epoch, const EpochEstimate& estimate, std::vector<Flow> flows,
                     const Target& target, double slowdown) {
  const double period = estimate.period.real();
  const auto slowed = [&](double cycles) {
    return whole_cycles(std::min(period, cycles * slowdown));
  };
  const std::vector<FirmwareLoad> firmware = firmware_loads(epoch, flows);
  for (Flow& flow : flows)
    flow.cycles_per_tile *= std::clamp(period / flow.stream_cycles(), 1.0, slowdown);
  std::vector<Pipeline::OpFacts> facts;
  facts.reserve(epoch.ops.size());
  for (int index = 0; std::cmp_less(index, epoch.ops.size()); ++index) {
    facts.push_back({slowed(estimate.ops[index].pace.real()), slowed(firmware[index].sending),
                     std::ranges::equal_range(flows, index, {}, &Flow::op_index)});
  }
  return {epoch, facts, target};
}

Cycles stall_cycles(const Epoch& epoch, const EpochEstimate& estimate,
                    const std::vector<Flow>& flows, const Target& target) {
  if (epoch.ops.size() < 2 || !is_describable(epoch, flows)) return {};
  Pipeline pipeline = pipeline_of(epoch, estimate, flows, target);
  if (pipeline.find_deadlock()) return {};
  const auto leave = [](const Pipeline::Ring&, Cycles) { return false; };
  return pipeline.steady_stalls(estimate.period, epoch.input_count, leave) +
         pipeline.first_input_stall();
}

}  // namespace tw
