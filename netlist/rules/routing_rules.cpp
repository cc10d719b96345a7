#include "netlist/rules/routing_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "netlist/routing/operand_scan.h"
#include "backends/buda/streams/resources.h"

namespace tw {
namespace {

void report(Problems& problems, const Op& subject, const char* rule, std::string message) {
  problems.push_back({.rule = rule,
                      .subject = subject.name,
                      .message = std::move(message),
                      .line = subject.line.number});
}

/// A fault in an op's output buffer shows on each edge that leaves it, and is told once.
void append(Problems& problems, Problems more) {
  for (Problem& problem : more) {
    const bool told = problem.rule == "output-buffer-size" &&
                      std::ranges::find(problems, problem) != problems.end();
    if (!told) problems.push_back(std::move(problem));
  }
}

void check_ethernet(const Op& op, const Target& target, Problems& problems) {
  const std::int64_t cores = op.blocking.grid.area();
  for (const auto* channels : {&op.attributes.ingress_channels, &op.attributes.egress_channels}) {
    if (!channels->empty() && std::ssize(*channels) != cores) {
      report(problems, op, "ethernet-channels",
             fmt::format("it lists {} channels for {} cores", channels->size(), cores));
    }
    for (const int channel : *channels) {
      if (channel >= 0 && std::cmp_less(channel, target.ethernet.cores.size())) continue;
      report(problems, op, "ethernet-channels",
             fmt::format("it names channel {}, but a chip has {}", channel,
                         target.ethernet.cores.size()));
    }
  }
}

void check_fused_multicasts(const EpochOp& op, Problems& problems) {
  constexpr int kNocs = 2;
  if (op.fused == nullptr) return;
  int multicasts = 0;
  for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
    multicasts += operand_scan(op, operand).blocking.grid != op.op->blocking.grid ? 1 : 0;
  }
  if (multicasts > kNocs) {
    report(problems, *op.op, "fused-multicasts",
           fmt::format("{} of its inputs are multicast; the limit is {}", multicasts, kNocs));
  }
}

/// True when the producer's cores lie just upstream of the rows or columns that `scan` multicasts
/// along, one for each. The NoC wraps round.
bool adjoins(const Op& producer, const Op& consumer, const OperandScan& scan, Extent chip) {
  if (scan.blocking.grid == consumer.blocking.grid) return false;
  const bool along_x = (scan.multicast == Multicast::along_row) != consumer.grid_transpose;
  const auto turned = [&](Extent extent) { return along_x ? extent : extent.transposed(); };
  const Extent from = turned({producer.location.row, producer.location.col});
  const Extent to = turned({consumer.location.row, consumer.location.col});
  const Extent size = turned(consumer.footprint());
  const std::int64_t ring = turned(chip).cols;
  const bool after = from.cols == (std::int64_t{to.cols} + size.cols) % ring;
  const bool before = !after && to.cols == (std::int64_t{from.cols} + 1) % ring;
  return turned(producer.footprint()) == Extent{size.rows, 1} && from.rows == to.rows &&
         (scan.sent_from_end ? after : before);
}

}  // namespace

Problems direct_multicast_problems(const Epoch& epoch, const Target& target) {
  Problems problems;
  if (!target.features.direct_multicast) return problems;
  for (const EpochOp& producer : epoch.ops) {
    const auto direct = std::ranges::count_if(producer.uses, [&](Use use) {
      const EpochOp& consumer = epoch.ops[use.op_index];
      return consumer.graph == producer.graph &&
             adjoins(*producer.op, *consumer.op, operand_scan(consumer, use.operand), target.grid);
    });
    if (direct > 1) {
      report(problems, *producer.op, "direct-multicast",
             fmt::format("it adjoins {} multicasts of its output, but its packer can send only one",
                         direct));
    }
  }
  return problems;
}

Problems routing_problems(const Epoch& epoch, const Target& target, RouteCache& cache) {
  Problems problems;
  for (const EpochOp& op : epoch.ops) {
    if (op.op->kind == OpKind::ethernet_datacopy) check_ethernet(*op.op, target, problems);
    check_fused_multicasts(op, problems);
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      append(problems, edge_problems(op, operand, target, cache));
    }
    for (const Queue* queue : op.sinks) append(problems, sink_problems(op, *queue, cache));
  }
  // Ops that overlap this much are refused already, and their cores would take memory to count.
  constexpr std::int64_t kMostCores = 1 << 16;
  std::int64_t cores = 0;
  for (const EpochOp& op : epoch.ops) cores += op.op->blocking.grid.area();
  if (cores > std::max(kMostCores, std::ssize(target.chips) * target.grid.area())) return problems;

  const std::vector<OpResources> resources = measure_resources(epoch, target, cache);
  for (std::size_t index = 0; index < resources.size(); ++index) {
    append(problems, resource_problems(epoch.ops[index], resources[index], target));
  }
  append(problems, direct_multicast_problems(epoch, target));
  return problems;
}

}  // namespace tw
