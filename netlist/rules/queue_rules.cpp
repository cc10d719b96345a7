#include <algorithm>
#include <utility>

#include "ir/findings.h"
#include "netlist/rules/netlist_rules.h"

namespace tw {
namespace {

std::int64_t elements_of(const Queue& queue) {
  return queue.blocking.shape().tiles() * queue.entries * queue.tile.area();
}

void check_alias(const Queue& queue, const NameIndex& names, Findings& findings) {
  const Queue* base = names.queue(queue.alias);
  if (!findings.require(base != nullptr, "unknown-reference", "its alias {} is no queue",
                        queue.alias)) {
    return;
  }
  findings.require(base->alias.empty(), "alias", "it is an alias of {}, which is itself an alias",
                   base->name);
  findings.require(queue.kind == QueueKind::ram && base->kind == QueueKind::ram, "alias",
                   "it and its alias {} must both be rams", base->name);
  findings.require(queue.allocations == base->allocations, "alias",
                   "it must have the addresses of its alias {}", base->name);
  findings.require(elements_of(queue) == elements_of(*base), "alias",
                   "it holds {} values, and its alias {} holds {}", elements_of(queue), base->name,
                   elements_of(*base));
}

void check_ports(const Queue& queue, const std::vector<int>& ports, const Target& target,
                 Findings& findings) {
  if (ports.empty() || queue.memory != Memory::dram) return;
  if (!findings.require(target.features.dram_ports, "feature-missing",
                        "{} has no choice of DRAM ports", target.arch)) {
    return;
  }
  const auto count = static_cast<int>(target.dram.channels.front().size());
  const auto [lowest, highest] = std::ranges::minmax(ports);
  findings.require(ports.size() == queue.allocations.size() && lowest >= 0 && highest < count,
                   "dram-port", "it needs a port from 0 to {} for each of its {} buffers",
                   count - 1, queue.allocations.size());
}

void check_queue(const Queue& queue, const RuleContext& context, Findings& findings) {
  const Target& target = context.target;
  findings.require(context.names.queue(queue.name) == &queue, "duplicate-name",
                   "another queue has this name");
  findings.require(queue.fed_by_host() || context.names.writer(queue) != nullptr,
                   "unknown-reference", "its input {} is neither HOST nor an op", queue.input);
  findings.require(queue.entries > 0, "size-not-positive", "entries is {}, and must be positive",
                   queue.entries);
  const RuntimeLimits limits = context.target.runtime->limits();
  const int most = queue.kind == QueueKind::queue ? limits.fifo_entries : limits.ram_entries;
  findings
      .require(queue.entries <= most, "pointer-range",
               "it has {} entries, and its 16-bit pointers can tell at most {} apart",
               queue.entries, most)
      .help("give it fewer entries, with a smaller microbatch if need be");
  if (require_positive(findings, queue.blocking)) {
    findings.require(std::cmp_equal(queue.allocations.size(), queue.blocking.grid.area()),
                     "allocation-count", "it lists {} address(es) for a grid of {}",
                     queue.allocations.size(), queue.blocking.grid);
  }
  findings.require(context.has_device(queue.device), "device-missing",
                   "its target_device is {}, and {} has {} chip(s)", queue.device, target.name,
                   target.chips.size());
  findings.require(queue.tile == kFullTile || target.features.small_tiles, "feature-missing",
                   "{} has no tiles smaller than 32x32", target.arch);
  for (const Tm& tm : queue.input_tms) {
    findings.require(tm.is_slice() || tm.is_stack() || tm.kind == TmKind::broadcast, "tm-placement",
                     "'{}' needs a kernel, so a queue cannot do it", tm);
  }
  check_ports(queue, queue.read_ports, target, findings);
  check_ports(queue, queue.write_ports, target, findings);
  if (!queue.alias.empty()) check_alias(queue, context.names, findings);
}

}  // namespace

void check_queues(const RuleContext& context, Problems& problems) {
  for (const Queue& queue : context.netlist.queues) {
    Findings findings(problems, queue);
    check_queue(queue, context, findings);
  }
}

}  // namespace tw
