#include "netlist/routing/operand_scan.h"

#include <algorithm>

namespace tw {
namespace {

/// The left operand of a product, which the cores of a row share.
OperandScan row_scan(const Blocking& out, int m_k, int u_kt, UblockOrder order) {
  return {{{out.grid.rows, 1}, out.t, {out.mblock.rows, m_k}, {out.ublock.rows, u_kt}, order},
          Multicast::along_row};
}

/// The right operand of a product, which the cores of a column share.
OperandScan column_scan(const Blocking& out, int m_k, int u_kt, UblockOrder order) {
  return {{{1, out.grid.cols}, out.t, {m_k, out.mblock.cols}, {u_kt, out.ublock.cols}, order},
          Multicast::along_column};
}

/// `m_k` steps of `u_kt` tiles along `axis`, which the scan follows.
OperandScan reduction_scan(Blocking out, Axis axis, int m_k, int u_kt) {
  if (axis == Axis::r) {
    out.mblock.rows = m_k;
    out.ublock.rows = u_kt;
    out.order = UblockOrder::c;
  } else {
    out.mblock.cols = m_k;
    out.ublock.cols = u_kt;
    out.order = UblockOrder::r;
  }
  return {out};
}

TileShape arriving_shape(const EpochOp& op, int operand) {
  return shape_after(op.sources[operand].blocking().shape(), op.op->operands[operand].tms)
      .value_or(TileShape{});
}

OperandScan sparse_scan(const EpochOp& op, int operand) {
  const Attributes& attributes = op.op->attributes;
  Blocking out = op.op->blocking;
  if (operand == 1) {
    out.t = arriving_shape(op, operand).t;
    return column_scan(out, attributes.m_k, attributes.u_kt, UblockOrder::r);
  }
  if (operand > 2) return {out};
  const int tiles =
      operand == 0 ? attributes.sparse.num_sparse_tiles : attributes.sparse.num_index_tiles;
  return {{out.grid, 1, {1, tiles}, {1, 1}}};
}

OperandScan product_scan(const Op& op, int operand) {
  const Attributes& attributes = op.attributes;
  Blocking out = op.blocking;
  if (operand > 1) return {out};
  if (op.kind == OpKind::matmul && attributes.accumulate) out.t *= attributes.z;
  if (operand == 1) return column_scan(out, attributes.m_k, attributes.u_kt, UblockOrder::r);
  if (op.kind == OpKind::depthwise) {
    return row_scan(out, attributes.m_k * out.mblock.cols, out.ublock.cols, UblockOrder::c);
  }
  return row_scan(out, attributes.m_k, attributes.u_kt, UblockOrder::c);
}

OperandScan splice_scan(const EpochOp& op, int operand) {
  Blocking in = op.op->blocking;
  const TileShape shape = arriving_shape(op, operand);
  const Extent ublocks = shape.slice() / (in.grid * in.ublock);
  in.mblock = {std::max(ublocks.rows, 1), std::max(ublocks.cols, 1)};
  if (op.op->attributes.granularity == SpliceGranularity::t) in.t = shape.t;
  return {in};
}

OperandScan fused_scan(const EpochOp& op, int operand) {
  Blocking out = op.op->blocking;
  const SubOp* step = first_reader(op, operand);
  if (step == nullptr) return {out};
  out.mblock = step->mblock;
  out.ublock = step->ublock;
  const Attributes& attributes = step->attributes;
  if (step->kind == OpKind::reduce) {
    return reduction_scan(out, attributes.dim, attributes.m_k, attributes.u_kt);
  }
  if (step->kind != OpKind::matmul) return {out};

  const bool left = is_left_operand(*step, operand);
  OperandScan scan = left ? row_scan(out, attributes.m_k, attributes.u_kt, UblockOrder::r)
                          : column_scan(out, attributes.m_k, attributes.u_kt, UblockOrder::c);
  // A second multicast in one direction takes the other NoC.
  for (int earlier = 0; earlier < operand; ++earlier) {
    const SubOp* other = first_reader(op, earlier);
    if (other != nullptr && other->kind == OpKind::matmul &&
        is_left_operand(*other, earlier) == left) {
      scan.sent_from_end = true;
    }
  }
  return scan;
}

OperandScan scan_by_kind(const EpochOp& op, int operand) {
  const Attributes& attributes = op.op->attributes;
  Blocking out = op.op->blocking;
  switch (op.op->kind) {
    case OpKind::matmul:
    case OpKind::depthwise:
      return op.op->is_sparse() ? sparse_scan(op, operand) : product_scan(*op.op, operand);
    case OpKind::reduce:
      if (attributes.dim != Axis::z) {
        return reduction_scan(out, attributes.dim, attributes.m_k, attributes.u_kt);
      }
      out.t *= attributes.z;
      return {out};
    case OpKind::topk:
      out.mblock.cols = attributes.m_k;
      out.ublock.cols = attributes.u_kt;
      return {out};
    case OpKind::embedding:
      if (operand == 0) return {out};
      return row_scan({.grid = out.grid}, op.sources[operand].blocking().mblock.cols, 1,
                      UblockOrder::r);
    case OpKind::splice:
      return splice_scan(op, operand);
    case OpKind::fused_op:
      return fused_scan(op, operand);
    default:
      return {out};
  }
}

}  // namespace

OperandScan operand_scan(const EpochOp& op, int operand) {
  OperandScan scan = scan_by_kind(op, operand);
  // Multicasts run along x on NoC 0, and against y on NoC 1.
  const Multicast along_y = op.op->grid_transpose ? Multicast::along_row : Multicast::along_column;
  if (scan.multicast == along_y) scan.sent_from_end = !scan.sent_from_end;
  return scan;
}

bool reads_flat_rows(const Op& op, int operand) {
  return operand == 0 && (op.kind == OpKind::embedding || op.kind == OpKind::tilizer);
}

bool reads(const SubOp& step, int operand) {
  return std::ranges::any_of(step.operands, [&](const SubOperand& read) {
    return read.source == Register{Register::Kind::input, operand};
  });
}

bool is_left_operand(const SubOp& step, int operand) {
  return step.operands.front().source == Register{Register::Kind::input, operand};
}

const SubOp* first_reader(const EpochOp& op, int operand) {
  if (op.fused == nullptr) return nullptr;
  for (const std::vector<SubOp>& schedule : op.fused->schedules) {
    for (const SubOp& step : schedule) {
      if (reads(step, operand)) return &step;
    }
  }
  return nullptr;
}

}  // namespace tw
