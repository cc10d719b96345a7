#include "ir/mapping/configure.h"

#include <algorithm>
#include <utility>

#include "ir/ops/fused_encoding.h"
#include "netlist/mapping/operand_role.h"
#include "ir/tm_algebra.h"

namespace tw {
namespace {

void append_streaming(Tms& tms, const OperandRole& role, Streaming streaming) {
  const auto [axis, factor] = streaming;
  if (factor == 1) return;
  // The slices that are summed into one must stay neighbours, so they lie side by side meanwhile.
  const Axis aside = role.follows(axis) ? across(axis) : axis;
  tms.push_back(stack_along(aside, role.slices));
  if (role.follows(axis)) {
    tms.push_back(slice_along(axis, factor));
  } else {
    tms.push_back(Tm::broadcast(across(axis), factor));
    tms.push_back(slice_along(across(axis), factor));
  }
  tms.push_back(slice_along(aside, role.slices));
}

/// The tiles that a matmul, a depthwise or a reduce sums over.
int inner_tiles(const Dataflow& dataflow, const Compute& op) {
  if (op.kind == OpKind::reduce) return operand_shape(dataflow, op, 0).along(op.attributes.dim);
  return operand_shape(dataflow, op, op.sparse ? 0 : 1).rows;
}

void encode_splice(const Dataflow& dataflow, const Compute& op, const OpConfig& config,
                   Op& encoded) {
  const Blocking& blocking = encoded.blocking;
  // Units are t-slices, or ublocks in row-major order.
  const auto units = [&](int tiles) {
    if (op.splice_axis == Axis::z) return tiles * config.streaming.factor;
    if (op.splice_axis == Axis::c) return tiles / blocking.ublock.cols;
    return tiles / blocking.ublock.rows * blocking.mblock.cols;
  };
  encoded.attributes.granularity =
      op.splice_axis == Axis::z ? SpliceGranularity::t : SpliceGranularity::ublock;
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
    const auto [begin, length] = op.splice_ranges[operand];
    const int whole = operand_shape(dataflow, op, operand).along(op.splice_axis);
    encoded.attributes.splice.push_back({units(begin), units(length), units(whole - begin)});
  }
}

void encode_fused_op(const Compute& op, const Features& features, ConfiguredOp& configured) {
  Op& encoded = configured.op;
  configured.fused =
      encode_fused(op.steps, static_cast<int>(op.operands.size()), encoded.blocking, features);
  if (const Attributes& last = op.steps.back().attributes; last.relu_mode != ReluMode::none) {
    encoded.attributes.relu_mode = last.relu_mode;
    encoded.attributes.relu_threshold = last.relu_threshold;
  }
  for (const Step& step : op.steps)
    encoded.attributes.approximate_mode |= step.attributes.approximate_mode;
}

bool encode_sparse_op(const Dataflow& dataflow, const Node& node, const OpConfig& config,
                      ConfiguredOp& configured) {
  const Compute& op = *node.compute();
  const std::optional<SparsePlan> plan =
      plan_sparse(*op.sparse, sparse_blocking(dataflow, node, config));
  if (!plan) return false;
  Op& encoded = configured.op;
  encoded.attributes.identity = true;
  encoded.attributes.sparse = plan->attributes;
  configured.sparse_load = plan->slowest_core;
  const Tms to_each_column = simplified({Tm::broadcast(Axis::c, config.grid.cols)});
  encoded.operands.insert(encoded.operands.begin(),
                          {sparse_tiles_name(node), op.sparse_format, to_each_column});
  encoded.operands.push_back({sparse_index_name(node), DataFormat::RawUInt32, to_each_column});
  return true;
}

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
  Tms tms = op.operands[operand].tms;
  if (op.frozen || op.kind == OpKind::embedding) return tms;
  if (op.sparse) {
    if (config.activation_copies > 1) {
      tms.push_back(Tm::vstack(operand_shape(dataflow, op, 0).t));
      tms.push_back(Tm::broadcast(Axis::z, config.activation_copies));
    }
    return simplified(std::move(tms));
  }
  const OperandRole role = role_of(op, operand);
  if (role.narrow) tms.push_back(Tm::broadcast(Axis::c, config.grid.cols));
  append_streaming(tms, role, config.streaming);
  tms.push_back(Tm::pad(
      {role.follows_rows ? config.padding.rows : 0, role.follows_cols ? config.padding.cols : 0}));
  return simplified(std::move(tms));
}

SparseBlocking sparse_blocking(const Dataflow& dataflow, const Node& node, const OpConfig& config) {
  const TileShape activation = operand_shape(dataflow, *node.compute(), 0);
  const int rows = config.activation_copies > 1 ? activation.t * activation.rows : activation.rows;
  return {blocking_of(node, config), rows / config.u_kt, config.u_kt, config.activation_copies};
}

std::optional<ConfiguredOp> configure(const Dataflow& dataflow, NodeId id, const OpConfig& config,
                                      const Features& features) {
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

  Attributes& attributes = encoded.attributes;
  attributes.l1_acc = config.l1_acc;
  attributes.min_buffer_input = config.min_buffer_input;
  if (op.kind == OpKind::matmul || op.kind == OpKind::depthwise ||
      (op.kind == OpKind::reduce && attributes.dim != Axis::z)) {
    attributes.u_kt = config.u_kt;
    attributes.m_k = op.sparse ? sparse_blocking(dataflow, node, config).m_k
                               : inner_tiles(dataflow, op) / config.u_kt;
  }
  if (op.kind == OpKind::embedding)
    attributes.num_indices = kTileSide * encoded.blocking.block().rows;
  if (op.kind == OpKind::splice) encode_splice(dataflow, op, config, encoded);
  if (op.kind == OpKind::fused_op) encode_fused_op(op, features, configured);
  if (op.sparse && !encode_sparse_op(dataflow, node, config, configured)) return std::nullopt;
  return configured;
}

}  // namespace tw
