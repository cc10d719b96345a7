#include "cost/epoch_time.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cost/fill/fill.h"
#include "cost/kernel_buffers.h"
#include "cost/lockstep.h"
#include "cost/stalls/stalls.h"
#include "cost/stream_time.h"

namespace tw {
namespace {

Limiter shared_limiter(const Bottleneck& shared, const Epoch& epoch, const Target& target) {
  const std::string name = shared.resource >= 0 ? Fabric(target).name(shared.resource) : "";
  const auto named = [&name](const char* otherwise) { return name.empty() ? otherwise : name; };
  switch (shared.kind) {
    case ResourceKind::dram_channel:
      return {LimiterKind::dram_channel, -1, named("DRAM")};
    case ResourceKind::pcie:
      return {LimiterKind::pcie, -1, named("PCIe")};
    case ResourceKind::ethernet:
      return {LimiterKind::ethernet, -1, name};
    case ResourceKind::noc_link:
    case ResourceKind::noc_port:
      break;
  }
  if (shared.op_index < 0) return {LimiterKind::noc_link, -1, name};
  return {LimiterKind::operand, shared.op_index,
          fmt::format("the NoC ports of {}", epoch.ops[shared.op_index].op->name)};
}

Limiter stream_limiter(const Flow& flow) {
  const Op& op = *flow.op->op;
  return {LimiterKind::operand, flow.op_index,
          flow.is_write() ? fmt::format("{} -> {}", op.name, flow.queue->name)
                          : fmt::format("{} -> {}", op.operands[flow.operand].name, op.name)};
}

void price_kernels(const Epoch& epoch, const Target& target, EpochEstimate& result) {
  result.ops.reserve(epoch.ops.size());
  for (const EpochOp& op : epoch.ops) {
    const Cycles kernel = kernel_cycles(op, target);
    result.ops.push_back({.kernel = kernel, .pace = kernel});
    if (op.op->kind.traits().on_workers) {
      result.cores += static_cast<int>(op.op->blocking.grid.area());
    }
  }
  const auto slowest = std::ranges::max_element(result.ops, {}, &OpEstimate::kernel);
  if (slowest == result.ops.end()) return;
  const auto index = static_cast<int>(slowest - result.ops.begin());
  result.period = slowest->kernel;
  result.limiter = {LimiterKind::kernel, index, epoch.ops[index].op->name};
}

void price_streams(const Epoch& epoch, std::span<const Flow> flows, const Target& target,
                   Placement placement, RouteCache& cache, EpochEstimate& result) {
  const std::vector<double> waits = placement == Placement::as_written
                                        ? lockstep_waits(epoch, flows, target, cache)
                                        : std::vector<double>(flows.size());
  const Flow* slowest = nullptr;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    const Flow& flow = flows[index];
    if (flow.once) continue;
    const Cycles cycles = whole_cycles(flow.stream_cycles() + waits[index]);
    result.ops[flow.op_index].pace = std::max(result.ops[flow.op_index].pace, cycles);
    if (cycles <= result.period) continue;
    result.period = cycles;
    slowest = &flow;
  }
  if (slowest != nullptr) result.limiter = stream_limiter(*slowest);
  const std::vector<FirmwareLoad> loads = firmware_loads(epoch, flows);
  for (int op = 0; std::cmp_less(op, loads.size()); ++op) {
    // Rounding down leaves a lone stream, which takes just as long, to be named.
    const Cycles cycles{static_cast<std::int64_t>(loads[op].cycles())};
    result.ops[op].pace = std::max(result.ops[op].pace, cycles);
    if (cycles <= result.period) continue;
    result.period = cycles;
    result.limiter = {LimiterKind::operand, op, loads[op].name(*epoch.ops[op].op)};
  }
}

Cycles margin_of(const Epoch& epoch, std::span<const Flow> flows, Cycles period) {
  if (std::ranges::all_of(flows, &Flow::is_measured)) return {};
  const std::vector<FirmwareLoad> loads = firmware_loads(epoch, flows);
  double feared = 0;
  for (const Flow& flow : flows) {
    if (flow.is_measured || flow.once) continue;
    feared = std::max({feared, flow.stream_cycles(), loads[flow.sender_index()].sending});
  }
  const Cycles longer = std::min(whole_cycles(kDoubt * feared), kLongestPeriod) - period;
  return std::max(Cycles{}, longer) * epoch.input_count;
}

/// The stalls for each input on the busiest link or port.
Cycles crowding_of(std::span<const Flow> flows, Cycles period, const Target& target) {
  const NocRouter router(target);
  const std::vector<double> loads = resource_loads(flows, Phase::each_input, router);
  double busiest = 0;
  for (ResourceId id = 0; id < router.fabric().size(); ++id) {
    const ResourceKind kind = router.fabric().kind(id);
    if (kind == ResourceKind::noc_link || kind == ResourceKind::noc_port)
      busiest = std::max(busiest, loads[id] / router.fabric().bandwidth(id).bytes_per_cycle);
  }
  // A window seldom finds more ahead of it than two other streams have under way.
  const double longest_wait = 2 * kInputFloor.real() / target.noc.link.bytes_per_cycle;
  return whole_cycles(std::clamp((busiest - (kRoomyLoad * period.real())) / 2, 0.0, longest_wait));
}

void price_fill(const Epoch& epoch, std::span<const Flow> flows, const Target& target,
                Placement placement, RouteCache& cache, EpochEstimate& result) {
  Paces paces{.period = result.period.real()};
  for (const OpEstimate& op : result.ops) {
    paces.kernels.push_back(op.kernel.real());
    paces.slowest_op = std::clamp(op.pace.real(), paces.slowest_op, paces.period);
  }
  const Fill fill = epoch_fill(epoch, flows, paces, target, placement, cache);
  result.fill = whole_cycles(fill.cycles);
  for (std::size_t index = 0; index < fill.passages.size(); ++index)
    result.ops[index].latency = whole_cycles(fill.passages[index].first);
}

}  // namespace

std::string_view name_of(LimiterKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"kernel",       "operand", "noc_link",
                                                   "dram_channel", "pcie",    "ethernet"};
  return kNames[static_cast<std::size_t>(kind)];
}

EpochEstimate estimate_pace(const Epoch& epoch, std::span<const Flow> flows, const Target& target,
                            Placement placement, RouteCache& cache) {
  EpochEstimate result{
      .name = epoch.name, .input_count = epoch.input_count, .switch_time = target.epoch_switch};
  price_kernels(epoch, target, result);
  price_streams(epoch, flows, target, placement, cache, result);
  const Bottleneck shared = bottleneck(flows, Phase::each_input, target, placement);
  if (whole_cycles(shared.cycles) > result.period) {
    result.period = whole_cycles(shared.cycles);
    result.limiter = shared_limiter(shared, epoch, target);
  }
  result.period = std::min(result.period, kLongestPeriod);
  result.prologue = prologue_cycles(flows, target, placement);
  result.margin = margin_of(epoch, flows, result.period);
  if (placement == Placement::as_written)
    result.stalls = crowding_of(flows, result.period, target) * std::max(0, epoch.input_count - 1);
  return result;
}

EpochEstimate estimate_epoch(const Epoch& epoch, const Target& target, Placement placement,
                             RouteCache& cache) {
  const std::vector<Flow> flows = epoch_flows(epoch, target, cache);
  EpochEstimate result = estimate_pace(epoch, flows, target, placement, cache);
  price_fill(epoch, flows, target, placement, cache, result);
  if (placement == Placement::as_written)
    result.stalls += stall_cycles(epoch, result, flows, target);
  return result;
}

}  // namespace tw
