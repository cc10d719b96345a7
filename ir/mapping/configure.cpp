#include "ir/mapping/configure.h"

#include <algorithm>
#include <utility>

#include "ir/ops/fused_encoding.h"
#include "ir/ops/model.h"
#include "ir/tm_algebra.h"

namespace tw {
namespace {

ConfiguredOp thaw(const Dataflow& dataflow, const Node& node, const OpConfig& config) {
  const Compute& op = *node.compute();
  ConfiguredOp configured{.op = *op.frozen, .fused = op.frozen_definition};
  configured.op.buf_size_mb = config.buf_size_mb;
  for (std::size_t index = 0; index < op.operands.size(); ++index) {
    Operand& operand = configured.op.operands[index];
    operand.name = dataflow.nodes[op.operands[index].from].name;
    operand.tms = op.operands[index].tms;
    operand.buffer_tiles = config.operands[index].buffer_tiles;
    operand.kernel_broadcast = config.operands[index].kernel_broadcast;
  }
  return configured;
}

}  // namespace

TileShape made_shape(const Node& node, const OpConfig& config) {
  const auto [axis, factor] = config.streaming;
  const int rows = node.shape.rows + config.padding.rows;
  const int cols = node.shape.cols + config.padding.cols;
  return {node.shape.t * factor, axis == Axis::r ? rows / factor : rows,
          axis == Axis::c ? cols / factor : cols};
}

Blocking blocking_of(const Node& node, const OpConfig& config) {
  const TileShape shape = made_shape(node, config);
  return {config.grid, shape.t, shape.slice() / config.grid / config.ublock, config.ublock,
          config.order};
}

Tms restoring_tms(const OpConfig& config) {
  return simplified(
      {stack_along(config.streaming.axis, config.streaming.factor), Tm::unpad(config.padding)});
}

Tms reading_tms(const Dataflow& dataflow, const Compute& op, int operand, const OpConfig& config) {
  return op.frozen ? op.operands[operand].tms : op.kind->reading_tms(dataflow, op, operand, config);
}

SparseBlocking sparse_blocking(const Dataflow& dataflow, const Node& node, const OpConfig& config) {
  const TileShape activation = operand_shape(dataflow, *node.compute(), 0);
  const int rows = config.activation_copies > 1 ? activation.t * activation.rows : activation.rows;
  return {blocking_of(node, config), rows / config.u_kt, config.u_kt, config.activation_copies};
}

std::optional<ConfiguredOp> configure(const Dataflow& dataflow, NodeId id, const OpConfig& config,
                                      const Target& target) {
  const Node& node = dataflow.nodes[id];
  const Compute& op = *node.compute();
  if (op.frozen) return thaw(dataflow, node, config);

  ConfiguredOp configured{.op = {.name = node.name,
                                 .kind = op.kind,
                                 .attributes = op.attributes,
                                 .blocking = blocking_of(node, config),
                                 .buf_size_mb = config.buf_size_mb,
                                 .out_format = node.format,
                                 .intermed_format = op.intermed_format,
                                 .acc_format = op.acc_format,
                                 .fidelity = op.fidelity}};
  Op& encoded = configured.op;
  encoded.operands.reserve(op.operands.size());
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
    const Node& producer = dataflow.nodes[op.operands[operand].from];
    encoded.operands.push_back({.name = producer.name,
                                .format = producer.format,
                                .tms = reading_tms(dataflow, op, operand, config),
                                .buffer_tiles = config.operands[operand].buffer_tiles,
                                .kernel_broadcast = config.operands[operand].kernel_broadcast});
  }

  if (op.kind.traits().u_kt_choices > 0) {
    encoded.attributes.u_kt = config.u_kt;
    encoded.attributes.m_k = inner_tiles(dataflow, op) / config.u_kt;
  }
  if (!op.kind->encode(dataflow, node, config, target, configured)) return std::nullopt;
  return configured;
}

}  // namespace tw
