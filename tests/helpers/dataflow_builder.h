#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ir/dataflow.h"

namespace tw::test {

/// Writes a small Dataflow by hand, inferring the shapes.
struct DataflowBuilder {
  Dataflow dataflow;

  NodeId input(const std::string& name, TileShape shape, bool constant = false) {
    return append({name, name, shape, DataFormat::Float16_b, HostTensor{.constant = constant}});
  }

  NodeId op(const std::string& name, Compute op) {
    TileShape shape = operand_shape(dataflow, op, 0);
    if (op.kind.is<chip::Matmul>()) shape.cols = operand_shape(dataflow, op, 1).cols;
    if (op.kind == OpKind::reduce)
      (op.kind.get<chip::Reduce>().dim == Axis::r ? shape.rows : shape.cols) = 1;
    return append({name, name, shape, DataFormat::Float16_b, std::move(op)});
  }
  NodeId op(const std::string& name, const ChipOp& kind, std::vector<Edge> operands) {
    return op(name, {.kind = kind, .operands = std::move(operands)});
  }

  NodeId reduce(const std::string& name, Edge from, Axis dim) {
    return op(name, chip::Reduce{dim}, {std::move(from)});
  }

  void output(NodeId from) {
    dataflow.outputs.push_back({"out_" + dataflow.nodes[from].name, from});
  }

  NodeId append(Node node) {
    dataflow.nodes.push_back(std::move(node));
    return static_cast<NodeId>(dataflow.nodes.size()) - 1;
  }
  [[nodiscard]] TileShape shape(NodeId node) const { return dataflow.nodes[node].shape; }
};

}  // namespace tw::test
