#include "netlist/lift/lift.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "ir/tm_algebra.h"
#include "netlist/epochs.h"
#include "netlist/lift/liftable.h"
#include "netlist/lift/unfuse.h"
#include "netlist/lift/unstream.h"

namespace tw {
namespace {

class Lifter {
 public:
  explicit Lifter(const Netlist& netlist)
      : netlist_(netlist),
        epochs_(resolve_epochs(netlist)),
        feeding_(feeding_of(netlist, epochs_)) {}

  Lifted run() {
    for (const Queue& queue : netlist_.queues) {
      if (queue.fed_by_host()) add_host_tensor(queue);
    }
    for (const Epoch& epoch : epochs_) {
      for (const EpochOp& op : epoch.ops) add_op(op);
    }
    for (const Queue& queue : netlist_.queues) {
      if (!queue.fed_by_host() && (queue.memory == Memory::host || !read_.contains(queue.name)))
        add_output(queue);
    }
    if (dataflow_.outputs.empty()) {
      throw Refusal(
          Problem{.rule = "not-inference", .message = "no op writes a queue for the host to read"});
    }
    Lifted lifted{.dataflow = std::move(dataflow_), .microbatch = feeding_.microbatch};
    if (!frozen_.empty()) {
      lifted.warnings.push_back(
          {.rule = "blocking-kept",
           .subject = frozen_.front(),
           .message = fmt::format(
               "this op and {} more keep their grids and blocks: their values depend on "
               "them, or on tensors that a netlist does not hold",
               frozen_.size() - 1)});
    }
    return lifted;
  }

 private:
  NodeId append(Node node) {
    dataflow_.nodes.push_back(std::move(node));
    return static_cast<NodeId>(dataflow_.nodes.size()) - 1;
  }

  void add_host_tensor(const Queue& queue) {
    HostTensor host{.constant = feeding_.constants.contains(queue.name),
                    .memory = queue.memory,
                    .layout = queue.layout,
                    .original = queue};
    values_[queue.name] = {
        append({queue.name, queue.name, queue.blocking.shape(), queue.format, std::move(host)})};
  }

  void add_op(const EpochOp& resolved) {
    const Op& op = *resolved.op;
    std::vector<Edge> operands;
    for (const Operand& operand : op.operands) {
      const Edge& value = values_.at(operand.name);
      operands.push_back({value.from, composed(value.tms, operand.tms)});
      read_.insert(operand.name);
    }
    if (!op.kind.traits().has_output) return;

    std::optional<std::vector<Node>> steps;
    if (resolved.fused != nullptr) steps = unfuse(op, *resolved.fused, operands, dataflow_);
    NodeId id = 0;
    if (steps) {
      for (Node& step : *steps) id = append(std::move(step));
    } else {
      id = append({op.name, op.name, op.blocking.shape(), op.out_format,
                   compute_of(resolved, std::move(operands))});
    }
    values_[op.name] = {id};
    ops_[op.name] = &op;
    for (const Queue* sink : resolved.sinks) values_[sink->name] = {id, sink->input_tms};
  }

  Compute compute_of(const EpochOp& resolved, std::vector<Edge> operands) {
    const Op& op = *resolved.op;
    Compute compute{.kind = op.kind,
                    .attributes = without_blocking(op.attributes),
                    .operands = std::move(operands),
                    .intermed_format = op.intermed_format,
                    .acc_format = op.acc_format,
                    .fidelity = op.fidelity};
    if (op.kind == OpKind::buffer || op.kind.is<chip::Ethernet>()) compute.kind = OpKind::nop;
    if (op.kind.is<chip::Fused>()) compute.kind = chip::Fused{};
    if (chip::Product* product = compute.kind.product()) {
      product->l1_acc = false;
      product->min_buffer_input.reset();
    }
    if (op.kind.traits().keeps_blocking) {
      compute.frozen = op;
      compute.frozen->forked_dram_inputs.clear();
      compute.frozen->grid_transpose = compute.frozen->untilize_output = false;
      if (resolved.fused != nullptr) compute.frozen_definition = *resolved.fused;
      frozen_.push_back(op.name);
    }
    return compute;
  }

  void add_output(const Queue& queue) {
    const auto producer = ops_.find(queue.input);
    if (producer == ops_.end()) return;
    Edge value = values_.at(queue.name);
    if (!value.tms.empty()) {
      const Op& op = *producer->second;
      value.from = append({queue.name + ".reblock", op.name, queue.blocking.shape(), queue.format,
                           Compute{.operands = {value},
                                   .intermed_format = queue.format,
                                   .acc_format = op.acc_format,
                                   .fidelity = op.fidelity}});
    }
    dataflow_.outputs.push_back(
        {queue.name, value.from, queue.memory, producer->second->untilize_output, queue});
  }

  const Netlist& netlist_;
  std::vector<Epoch> epochs_;
  Feeding feeding_;
  Dataflow dataflow_;
  std::map<std::string_view, Edge> values_;
  std::map<std::string_view, const Op*> ops_;
  std::set<std::string_view> read_;
  std::vector<std::string> frozen_;
};

/// Reads past every NOP that only passes its operand on. Those that write an output stay.
Dataflow without_plain_nops(Dataflow dataflow) {
  const auto is_plain_nop = [&dataflow](const Node& node) {
    const Compute* op = node.compute();
    return op != nullptr && op->kind == OpKind::nop && op->operands[0].tms.empty() &&
           op->attributes.relu_mode == ReluMode::none &&
           dataflow.nodes[op->operands[0].from].format == node.format;
  };
  for (Node& node : dataflow.nodes) {
    if (node.compute() == nullptr) continue;
    for (Edge& edge : node.compute()->operands) {
      const Node& producer = dataflow.nodes[edge.from];
      if (is_plain_nop(producer)) edge.from = producer.compute()->operands[0].from;
    }
  }
  return compacted(std::move(dataflow));
}

}  // namespace

Lifted lift(const Netlist& netlist) {
  Lifted lifted = Lifter(netlist).run();
  lifted.dataflow = without_plain_nops(unstreamed(without_plain_nops(std::move(lifted.dataflow))));
  verify(lifted.dataflow);
  return lifted;
}

}  // namespace tw
