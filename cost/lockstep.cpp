#include "cost/lockstep.h"

#include <algorithm>
#include <map>

#include "cost/kernel_buffers.h"
#include "cost/noc_routes.h"
#include "cost/traffic/edge.h"

namespace tw {
namespace {

/// One stream's use of one port, for each input.
struct PortUse {
  const Flow* flow = nullptr;
  double cycles = 0;
};

using PortUses = std::map<ResourceId, std::vector<PortUse>>;

/// By the port through which they leave their producer.
PortUses port_uses(std::span<const Flow* const> flows, const Target& target) {
  const NocRouter router(target);
  const auto kind_of = [&](ResourceId id) { return router.fabric().kind(id); };
  PortUses uses;
  Route route;
  for (const Flow* flow : flows) {
    for (const Transfer& transfer : flow->transfers()) {
      route.clear();
      router.route(*flow, transfer.from, transfer.to, 0, route);
      const auto port = std::ranges::find(route, ResourceKind::noc_port, kind_of);
      if (port == route.end()) continue;
      uses[*port].push_back({flow, flow->bytes_of(transfer) / target.noc.link.bytes_per_cycle});
    }
  }
  return uses;
}

/// If `own` is always last in line. While the port is behind, its streams advance by equal bytes,
/// with a `window` under way. Once a shorter one is through, `own` still has its remainder to send,
/// at no more than its own rate.
double longest_wait(const PortUse& own, std::span<const PortUse> uses, double window) {
  const double bytes = own.flow->bytes_by_core();
  const double alone = own.flow->turn_cycles();
  double longest = 0;
  for (const PortUse& shorter : uses) {
    const double started = std::max(window, shorter.flow->bytes_by_core());
    if (started >= bytes) continue;
    double cycles = (alone * (bytes - started) / bytes) + (own.cycles * (started - window) / bytes);
    for (const PortUse& other : uses) {
      if (&other != &own)
        cycles += other.cycles * std::min(1.0, started / other.flow->bytes_by_core());
    }
    longest = std::max(longest, cycles - alone);
  }
  return longest;
}

}  // namespace

std::vector<double> lockstep_waits(const Epoch& epoch, std::span<const Flow> flows,
                                   const Target& target, RouteCache& cache) {
  std::vector<std::vector<const Flow*>> sent_by_op(epoch.ops.size());
  for (const Flow& flow : flows) {
    if (flow.once || flow.tiles_by_core == 0) continue;
    const int producer = flow.is_write() ? flow.op_index : flow.op->sources[flow.operand].op_index;
    if (producer >= 0) sent_by_op[producer].push_back(&flow);
  }
  std::vector<double> waits(flows.size());
  for (std::size_t index = 0; index < sent_by_op.size(); ++index) {
    const EpochOp& op = epoch.ops[index];
    const std::vector<const Flow*>& sent = sent_by_op[index];
    const double window = kInputFloor.real() * pages_per_input(*op.op);
    const auto can_wait = [&](const Flow* flow) { return flow->bytes_by_core() > window; };
    if (sent.size() < 2 || std::ranges::none_of(sent, can_wait) || !scatters(epoch, op, cache))
      continue;
    for (const auto& [port, uses] : port_uses(sent, target)) {
      for (const PortUse& use : uses) {
        // Nothing says where in the line a stream stands, so it is taken to wait half of the most.
        double& wait = waits[use.flow - flows.data()];
        wait = std::max(wait, longest_wait(use, uses, window) / 2);
      }
    }
  }
  return waits;
}

}  // namespace tw
