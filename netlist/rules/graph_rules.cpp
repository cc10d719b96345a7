#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/findings.h"
#include "netlist/rules/netlist_rules.h"

namespace tw {
namespace {

void check_sections(const RuleContext& context, Problems& problems) {
  const Netlist& netlist = context.netlist;
  Findings findings(problems, "", {});
  findings.require(!netlist.queues.empty() && !netlist.graphs.empty() && !netlist.programs.empty(),
                   "section-empty",
                   "a netlist needs at least one queue, one graph and one program");
  const std::string& arch = context.target.arch;
  findings
      .require(std::ranges::find(netlist.archs, arch) != netlist.archs.end(), "arch-mismatch",
               "devices.arch does not name {}, the architecture of {}", arch, context.target.name)
      .help("choose another --target");

  // Chips without Ethernet are joined in a chain, by their numbers.
  std::set<int> devices;
  for (const OpGraph& graph : netlist.graphs) devices.insert(graph.device);
  for (const Queue& queue : netlist.queues) {
    if (queue.memory == Memory::dram) devices.insert(queue.device);
  }
  if (context.target.features.ethernet || devices.empty()) return;
  findings.require(std::cmp_equal(*devices.rbegin() - *devices.begin() + 1, devices.size()),
                   "device-gap", "on {} the chips in use, {} to {}, may leave no gap", arch,
                   *devices.begin(), *devices.rbegin());
}

void check_placement(const OpGraph& graph, const Target& target, Problems& problems) {
  std::map<CoreIndex, const Op*> owners;
  for (const Op& op : graph.ops) {
    const Extent size = op.footprint();
    if (size.rows < 1 || size.cols < 1) continue;
    Findings findings(problems, op);
    if (!op.kind.traits().on_workers) {
      // It runs on Ethernet cores, which its streams share, so only its size means anything.
      findings.require(size.area() <= target.grid.area(), "grid-off-chip",
                       "its grid of {} is larger than the {} of {}", size, target.grid,
                       target.name);
      continue;
    }
    const auto [top, left] = op.location;
    if (!findings.require(top >= 0 && left >= 0 && top + size.rows <= target.grid.rows &&
                              left + size.cols <= target.grid.cols,
                          "grid-off-chip", "{} cores from [{}, {}] do not lie within the {} of {}",
                          size, top, left, target.grid, target.name)) {
      continue;
    }
    for (int row = top; row < top + size.rows; ++row) {
      for (int col = left; col < left + size.cols; ++col) {
        const Op* owner = owners.emplace(CoreIndex{row, col}, &op).first->second;
        findings.require(owner == &op || !findings.clean(), "grid-overlap",
                         "it shares core [{}, {}] with {}", row, col, owner->name);
      }
    }
  }
}

void check_read(const RuleContext& context, const OpGraph& graph, const std::string& name,
                Findings& findings) {
  const bool ethernet = context.target.features.ethernet;
  if (const Queue* queue = context.names.queue(name)) {
    findings.require(!context.names.is_untilized(*queue), "untilize-output",
                     "it reads {}, which holds an untilized output", name);
    findings.require(ethernet || queue->memory == Memory::host || queue->device == graph.device,
                     "remote-queue", "it runs on chip {}, and on {} cannot read {} from chip {}",
                     graph.device, context.target.arch, name, queue->device);
  } else if (const OpGraph* home = context.names.graph_of_op(name)) {
    findings
        .require(home == &graph || (ethernet && home->device != graph.device), "cross-graph-edge",
                 "it reads the op {} of graph {}, which does not run alongside {}", name,
                 home->name, graph.name)
        .help("pass the data through a queue");
  }
}

void check_references(const RuleContext& context, const OpGraph& graph, const Op& op,
                      Findings& findings) {
  const NameIndex& names = context.names;
  findings.require(names.op(op.name) == &op && names.queue(op.name) == nullptr, "duplicate-name",
                   "another op or a queue has this name");
  for (const Operand& operand : op.operands) check_read(context, graph, operand.name, findings);
  for (const auto& [queue, reader] : op.forked_dram_inputs) {
    const bool is_input =
        std::ranges::find(op.operands, queue, &Operand::name) != op.operands.end();
    findings.require(
        is_input && names.queue(queue) != nullptr && names.graph_of_op(reader) == &graph,
        "forked-dram-input",
        "forked_dram_inputs needs {} to be a queue that it reads, and {} an op of {}", queue,
        reader, graph.name);
  }
}

/// The backend sizes its pointer steps for a FIFO once.
void check_input_counts(const RuleContext& context, Problems& problems) {
  std::map<const Queue*, const OpGraph*> first_readers;
  for (const OpGraph& graph : context.netlist.graphs) {
    for (const Op& op : graph.ops) {
      for (const Operand& operand : op.operands) {
        const Queue* queue = context.names.queue(operand.name);
        if (queue == nullptr || queue->kind != QueueKind::queue) continue;
        const OpGraph* first = first_readers.emplace(queue, &graph).first->second;
        Findings(problems, op)
            .require(first->input_count == graph.input_count, "input-count-mismatch",
                     "it reads {} with an input_count of {}, and graph {} with {}", queue->name,
                     graph.input_count, first->name, first->input_count);
      }
    }
  }
}

}  // namespace

void check_graphs(const RuleContext& context, Problems& problems) {
  check_sections(context, problems);
  for (const OpGraph& graph : context.netlist.graphs) {
    Findings findings(problems, graph);
    findings.require(context.names.graph(graph.name) == &graph, "duplicate-name",
                     "another graph has this name");
    findings.require(graph.name.size() > 1, "graph-name",
                     "the backend takes a graph's name of one character for an empty one");
    findings.require(graph.input_count > 0, "size-not-positive",
                     "input_count is {}, and must be positive", graph.input_count);
    findings.require(context.has_device(graph.device), "device-missing",
                     "its target_device is {}, and {} has {} chip(s)", graph.device,
                     context.target.name, context.target.chips.size());
    check_placement(graph, context.target, problems);
    for (const Op& op : graph.ops) {
      Findings of_op(problems, op);
      check_references(context, graph, op, of_op);
    }
  }
  check_input_counts(context, problems);
}

}  // namespace tw
