#include "netlist/mapping/graph_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "netlist/emit/buffer_names.h"
#include "ir/mapping/configure.h"
#include "ir/mapping/queue_blocking.h"
#include "ir/mapping/queues.h"
#include "ir/tm_algebra.h"
#include "support/error.h"

namespace tw {
namespace {

/// The blocking of the queue that carries node `id` to later epochs.
Blocking spilled(const Dataflow& dataflow, NodeId id, const Readers& readers,
                 const OpConfig& config) {
  const Node& node = dataflow.nodes[id];
  const Blocking made = blocking_of(node, config);
  // Each further buffer on another chip would take an Ethernet stream.
  if (node.compute()->relay_streams) return made;
  Extent unpadded{0, 0};
  for (const auto& [consumer, operand] : readers.operands) {
    const Tms& tms = dataflow.nodes[consumer].compute()->operands[operand].tms;
    if (tms.empty() || tms.front().kind != TmKind::unpad) continue;
    unpadded = {std::max(unpadded.rows, tms.front().tiles.rows),
                std::max(unpadded.cols, tms.front().tiles.cols)};
  }
  return spill_blocking(made,
                        {config.padding.rows + unpadded.rows, config.padding.cols + unpadded.cols});
}

}  // namespace

using Access = QueueAccess::Kind;

GraphWriter::GraphWriter(const Dataflow& dataflow, const std::vector<Readers>& readers,
                         const EarlierConfigs& earlier, const Target& target, int microbatch)
    : dataflow_(dataflow),
      readers_(readers),
      earlier_(earlier),
      target_(target),
      microbatch_(microbatch) {
  result_.netlist.archs = {target.arch};
}

void GraphWriter::add_epoch(const EpochPlan& plan) {
  const bool once = !plan.ops.empty() && dataflow_.nodes[plan.ops.front().node].compute()->once;
  const std::string name = fmt::format("{}_{}", once ? "const" : "fwd", runs_.size());
  result_.netlist.graphs.push_back({.name = name, .input_count = once ? 1 : microbatch_});
  result_.netlist.graphs.back().ops.reserve(plan.ops.size());
  runs_.push_back({name, once});
  made_.clear();
  for (const ScheduledOp& scheduled : plan.ops) made_[scheduled.node].config = &scheduled.config;
  for (const ScheduledOp& scheduled : plan.ops) add_op(scheduled, plan);
}

void GraphWriter::add_unread_queues() {
  for (const Node& node : dataflow_.nodes) {
    if (node.host() != nullptr && !queue_names_.contains(node.name))
      add_queue(host_queue(node, microbatch_, nullptr, 0));
  }
}

EmittedEpoch GraphWriter::finish() && {
  result_.netlist.programs.push_back(write_program(runs_, microbatch_));
  return std::move(result_);
}

void GraphWriter::add_op(const ScheduledOp& scheduled, const EpochPlan& plan) {
  const auto& [id, config] = scheduled;
  const Compute& compute = *dataflow_.nodes[id].compute();
  std::optional<ConfiguredOp> configured = configure(dataflow_, id, config, target_.features);
  if (!configured) fail_internally("a scheduled sparse matmul has no encoding");
  Op& op = configured->op;
  if (configured->fused) op.attributes.fused_op_id = define(std::move(*configured->fused));
  if (compute.sparse) {
    result_.sparse[op.name] = configured->sparse_load;
    for (const int operand : {0, 2}) {
      add_queue(sparse_queue(op, operand));
      note_access({op.operands[operand].name, Access::read_constant, true});
    }
  }

  for (int index = 0; std::cmp_less(index, compute.operands.size()); ++index) {
    const NodeId from = compute.operands[index].from;
    const int operand = netlist_operand(compute, index);
    if (dataflow_.nodes[from].host() != nullptr) {
      read_host_tensor(op, operand, from, config.operands[index].resident);
    } else if (made_.contains(from)) {
      read_this_epoch(op.operands[operand], {from, id, index}, plan);
    } else {
      read_earlier_epoch(op.operands[operand], from, config.operands[index].resident);
    }
  }
  write_results(op, id);

  std::vector<Op>& ops = result_.netlist.graphs.back().ops;
  made_[id].index = ops.size();
  ops.push_back(std::move(op));
  result_.provenance.push_back({id});
}

void GraphWriter::read_host_tensor(Op& op, int operand, NodeId from, bool resident) {
  const Node& node = dataflow_.nodes[from];
  const bool sole_reader = readers_[from].operands.size() == 1;
  Queue queue = host_queue(node, microbatch_, sole_reader ? &op : nullptr, operand);
  Access kind = Access::read_input;
  if (node.is_constant())
    kind = queue.kind == QueueKind::ram ? Access::read_constant : Access::read_fifo_constant;
  note_access({node.name, kind, resident, queue.entries});
  add_queue(std::move(queue));
}

void GraphWriter::read_earlier_epoch(Operand& operand, NodeId from, bool resident) {
  const Node& node = dataflow_.nodes[from];
  const OpConfig* config = std::cmp_less(from, earlier_.size()) ? earlier_[from] : nullptr;
  Queue queue = spill_queue(node,
                            config != nullptr ? spilled(dataflow_, from, readers_[from], *config)
                                              : typical_blocking(node.shape),
                            microbatch_);
  queue.name = unclaimed(dataflow_, queue.name);
  if (config != nullptr) operand.tms = composed(restoring_tms(*config), operand.tms);
  // The period was worked out for a queue of one t-slice.
  if (queue.blocking.t > 1) operand.kernel_broadcast = 0;
  operand.name = queue.name;
  note_access(
      {queue.name, node.is_constant() ? Access::read_constant : Access::read_spill, resident});
  add_queue(std::move(queue));
}

void GraphWriter::read_this_epoch(Operand& operand, const EdgeKey& edge, const EpochPlan& plan) {
  const Made& producer = made_.at(edge.producer);
  const Node& node = dataflow_.nodes[edge.producer];
  operand.tms = composed(restoring_tms(*producer.config), operand.tms);

  const auto found = plan.buffers.find(edge);
  const EdgeBuffer buffer = found != plan.buffers.end() ? found->second : EdgeBuffer{};
  if (buffer.kind == BufferKind::queue) {
    Queue queue = spill_queue(node, blocking_of(node, *producer.config), microbatch_);
    queue.name = buffer_queue_name(dataflow_, edge);
    queue.kind = QueueKind::queue;
    queue.entries = buffer.count > 0 ? buffer.count : microbatch_;
    operand.name = queue.name;
    note_access({queue.name, Access::buffer});
    add_queue(std::move(queue));
    return;
  }
  if (const auto branch = plan.fan_out_branch.find(edge); branch != plan.fan_out_branch.end()) {
    const std::string name = fan_out_name(dataflow_, edge.producer, branch->second);
    const std::vector<Op>& ops = result_.netlist.graphs.back().ops;
    if (std::ranges::find(ops, name, &Op::name) == ops.end())
      add_nop(name, node.name, edge, 0, true);
    operand.name = name;
  }
  if (buffer.kind != BufferKind::nops) return;
  for (int index = 0; index < buffer.count; ++index) {
    operand.name = add_nop(nop_name(dataflow_, edge, index), operand.name, edge,
                           buffer.buffer_tiles, index + 1 == buffer.count);
  }
}

void GraphWriter::write_results(Op& op, NodeId id) {
  const Node& node = dataflow_.nodes[id];
  const Readers& readers = readers_[id];
  if (std::ranges::any_of(readers.operands,
                          [&](Readers::Operand use) { return !made_.contains(use.consumer); })) {
    Queue queue =
        spill_queue(node, spilled(dataflow_, id, readers, *made_.at(id).config), microbatch_);
    queue.name = unclaimed(dataflow_, queue.name);
    note_access({queue.name, node.is_constant() ? Access::write_constant : Access::write_spill});
    add_queue(std::move(queue));
  }
  for (const int index : readers.outputs) {
    op.untilize_output = dataflow_.outputs[index].untilize;
    add_queue(output_queue(dataflow_.outputs[index], op, microbatch_));
  }
}

std::string GraphWriter::add_nop(std::string name, const std::string& input, const EdgeKey& edge,
                                 int buffer_tiles, bool last) {
  std::vector<Op>& ops = result_.netlist.graphs.back().ops;
  const Op& producer = ops[made_.at(edge.producer).index];
  // The last NOP stands where the producer stood, so it must hold as much for the edge's stacks.
  Op nop{.name = name,
         .operands = {{.name = input, .format = producer.out_format, .buffer_tiles = buffer_tiles}},
         .blocking = producer.blocking,
         .tile = producer.tile,
         .buf_size_mb = last ? producer.buf_size_mb : 2,
         .out_format = producer.out_format,
         .intermed_format = producer.out_format,
         .acc_format = producer.acc_format,
         .fidelity = producer.fidelity};
  ops.push_back(std::move(nop));
  result_.provenance.push_back({edge.producer, edge});
  return name;
}

void GraphWriter::add_queue(Queue queue) {
  if (queue_names_.insert(queue.name).second) result_.netlist.queues.push_back(std::move(queue));
}

void GraphWriter::note_access(QueueAccess access) {
  std::vector<QueueAccess>& accesses = runs_.back().accesses;
  const auto known = std::ranges::find(accesses, access.queue, &QueueAccess::queue);
  if (known == accesses.end()) {
    accesses.push_back(std::move(access));
  } else {
    known->prologue |= access.prologue;  // A graph has one setting for all readers of a queue.
  }
}

int GraphWriter::define(FusedOp fused) {
  std::map<int, FusedOp>& definitions = result_.netlist.fused_ops;
  for (const auto& [id, definition] : definitions) {
    if (definition == fused) return id;
  }
  return definitions.emplace(static_cast<int>(definitions.size()), std::move(fused)).first->first;
}

}  // namespace tw
