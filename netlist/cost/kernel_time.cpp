#include "netlist/cost/kernel_time.h"

#include <algorithm>

#include "arch/kernels/kernel_model.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

TilePart part_of(VectorMode mode) {
  if (mode == VectorMode::rc) return TilePart::whole;
  return mode == VectorMode::r ? TilePart::top_rows : TilePart::left_columns;
}

/// Sets the kernel of `shape`, whose blocks are the output's, and all that attributes decide.
void apply(OpKind kind, const Attributes& attributes, KernelShape& shape) {
  const int m_k = std::max(1, attributes.m_k);
  const int u_kt = std::max(1, attributes.u_kt);
  const int z = std::max(1, attributes.z);
  shape.kernel = kernel_of(kind);
  if (is_sfpu(kind)) shape.part = part_of(attributes.vector);
  if (kind == OpKind::matmul || kind == OpKind::depthwise) {
    if (attributes.identity) shape.kernel = Kernel::matmul_sparse;
    shape.m_k = std::int64_t{m_k} * (attributes.accumulate ? z : 1);
    shape.u_kt = u_kt;
    shape.l1_acc = attributes.l1_acc;
    shape.bias = attributes.bias;
  } else if (kind == OpKind::reduce && attributes.dim == Axis::z) {
    shape.kernel = Kernel::reduce_z;
    shape.z = z;
  } else if (kind == OpKind::reduce && attributes.dim == Axis::r) {
    shape.kernel = Kernel::reduce_r;
    shape.mblock.rows = m_k;
    shape.ublock.rows = u_kt;
  } else if (kind == OpKind::reduce || kind == OpKind::topk) {
    if (kind == OpKind::reduce) shape.kernel = Kernel::reduce_c;
    shape.mblock.cols = m_k;
    shape.ublock.cols = u_kt;
  }
}

/// The shape of a copy of `op`'s output, in its formats.
KernelShape copy_shape(const Op& op) {
  const auto format = [&op](std::size_t operand) {
    if (op.operands.empty()) return op.out_format;
    return op.operands[std::min(operand, op.operands.size() - 1)].format;
  };
  return {.approximate = op.attributes.approximate_mode,
          .in_format = format(0),
          .second_format = format(op.kind == OpKind::embedding ? 0 : 1),
          .intermed_format = op.intermed_format,
          .out_format = op.out_format,
          .fidelity = op.fidelity,
          .t = op.blocking.t,
          .mblock = op.blocking.mblock,
          .ublock = op.blocking.ublock};
}

/// For a netlist that comes without its index tiles. A convolution's picker matrix is a band that
/// runs down the activation, and about two tiles wide.
SparseLoad assumed_load(const Op& op) {
  constexpr int kBandTiles = 2;
  const Blocking& blocking = op.blocking;
  const std::int64_t steps = std::max(1, op.attributes.m_k);
  const std::int64_t ublock_rows = std::int64_t{blocking.t} * blocking.mblock.rows;
  const std::int64_t ublocks = ublock_rows * std::min<std::int64_t>(kBandTiles, steps);
  const std::int64_t strips =
      ceil_div(steps * std::max(1, op.attributes.sparse.act_t), blocking.grid.rows);
  return {.strips = std::min(strips + blocking.t - 1, ublocks),
          .ublocks = ublocks,
          .tiles = ublock_rows * blocking.ublock.rows * kBandTiles};
}

/// What a function that a matmul applies to its result adds: the vector unit's share of that
/// function's time. The tiles are in dest already.
double trailing_function_cycles(OpKind function, const Op& op, const KernelModel& model) {
  constexpr double kVectorUnitShare = 0.85;
  KernelShape shape = copy_shape(op);
  shape.kernel = kernel_of(function);
  shape.in_format = shape.second_format = op.out_format;
  return kVectorUnitShare * model.cycles(shape);
}

double plain_cycles(const Op& op, const KernelModel& model, const SparseLoad* load) {
  KernelShape shape = copy_shape(op);
  apply(op.kind, op.attributes, shape);
  if (op.is_sparse()) {
    const SparseLoad work = load != nullptr ? *load : assumed_load(op);
    shape.nz_strips = work.strips;
    shape.nz_ublocks = work.ublocks;
    shape.nz_tiles = work.tiles;
    shape.in_format = shape.second_format;
  }
  const auto function = op.kind == OpKind::matmul ? op.attributes.sfpu_op : std::nullopt;
  return model.cycles(shape) + (function ? trailing_function_cycles(*function, op, model) : 0);
}

DataFormat format_in(Register place, const Op& op) {
  if (place.kind == Register::Kind::output) return op.out_format;
  const bool operand = place.kind == Register::Kind::input && place.index >= 0 &&
                       place.index < static_cast<int>(op.operands.size());
  return operand ? op.operands[place.index].format : op.intermed_format;
}

double dest_discount(const SubOp& step, const DestDiscounts& discounts) {
  if (step.kind != OpKind::add && step.kind != OpKind::subtract && step.kind != OpKind::multiply) {
    return 1;
  }
  const bool writes = step.output.kind == Register::Kind::dest;
  const bool reads = std::ranges::any_of(step.operands, [](const SubOperand& operand) {
    return operand.source.kind == Register::Kind::dest;
  });
  if (reads && writes) return discounts.twice;
  return reads || writes ? discounts.once : 1;
}

double fused_cycles(const Op& op, const FusedOp& fused, const Target& target) {
  KernelShape whole = copy_shape(op);
  whole.in_format = whole.second_format = op.out_format;
  double cycles = 0;
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    for (const SubOp& step : schedule) {
      KernelShape shape = whole;
      if (!step.operands.empty()) {
        shape.in_format = format_in(step.operands.front().source, op);
        shape.second_format = format_in(step.operands.back().source, op);
      }
      shape.out_format = format_in(step.output, op);
      shape.mblock = step.mblock;
      shape.ublock = step.ublock;
      apply(step.kind, step.attributes, shape);
      cycles += target.kernels->cycles(shape) * dest_discount(step, target.dest_discounts);
    }
  }
  // No discount makes the result leave faster than a copy would.
  return std::max(cycles, target.kernels->cycles(whole));
}

}  // namespace

Cycles kernel_cycles(const EpochOp& op, const Target& target, const SparseLoad* load) {
  const double cycles = op.fused != nullptr ? fused_cycles(*op.op, *op.fused, target)
                                            : plain_cycles(*op.op, *target.kernels, load);
  return whole_cycles(std::clamp(cycles, 1.0, kLongestPeriod.real()));
}

}  // namespace tw
