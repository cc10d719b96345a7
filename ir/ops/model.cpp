#include "ir/ops/model.h"

#include <algorithm>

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

}  // namespace

namespace chip {

Tms Model::reading_tms(const Dataflow& /*dataflow*/, const Compute& op, int operand,
                       const OpConfig& config) const {
  Tms tms = op.operands[operand].tms;
  const OperandRole role = role_of(op, operand);
  if (role.narrow) tms.push_back(Tm::broadcast(Axis::c, config.grid.cols));
  append_streaming(tms, role, config.streaming);
  tms.push_back(Tm::pad({role.follows(Axis::r) ? config.padding.rows : 0,
                         role.follows(Axis::c) ? config.padding.cols : 0}));
  return simplified(std::move(tms));
}

OperandScan Model::scan(const EpochOp& op, int operand) const {
  return scan_in_role(role(op.op->kind, operand), op.op->blocking, op.op->attributes);
}

OperandIntake Model::intake(const EpochOp& op, int operand) const {
  const OperandRole own = role(op.op->kind, operand);
  return {.granule = scan_in_role(own, op.op->blocking, op.op->attributes).blocking.ublock.area(),
          .holding = own.holding};
}

/// All operands advance at one pace, but for those that have a pass of their own.
KernelWalk Model::walk(const EpochOp& op, GranuleCounts counts) const {
  const int slices = op.op->blocking.t;
  Tick ticks = 1;
  for (const std::int64_t count : counts) ticks = std::max(ticks, count / slices);
  KernelWalk walk{.granules = std::vector<Holds>(counts.size())};
  Tick end = ticks;
  for (int operand = 0; std::cmp_less(operand, counts.size()); ++operand) {
    if (counts[operand] == 0) continue;
    const Hold span =
        role(op.op->kind, operand).last_pass ? Hold{ticks, 2 * ticks} : Hold{0, ticks};
    walk.granules[operand] = {{span}, ceil_div(counts[operand], slices)};
    end = std::max(end, span.until);
  }
  for (Holds& holds : walk.granules) holds.period = end;
  walk.length = end * slices;
  walk.slices = {{{0, end}}, 1, end};
  return walk;
}

double Model::cycles(const EpochOp& op, const Target& target) const {
  return target.kernels->cycles(kernel_shape(op.op->kind, op.op->attributes, copy_shape(*op.op)));
}

void Model::check_arity(const EpochOp& op, Findings& findings) const {
  const ChipOp& kind = op.op->kind;
  const int wanted = traits(kind).operands;
  std::string_view why;
  if (const Product* product = kind.product())
    why = product->bias ? " with a bias" : " without the bias attribute";
  findings.require(std::cmp_equal(op.op->operands.size(), wanted), "operand-count",
                   "{}{} takes {} input(s), and it has {}", kind, why, wanted,
                   op.op->operands.size());
}

TileShape Model::wanted(const EpochOp& op, int operand, TileShape /*given*/) const {
  return scan(op, operand).blocking.shape();
}

bool TilewiseModel::fits(const Compute& op, Shapes operands, TileShape result) const {
  return std::ssize(operands) == traits(op.kind).operands &&
         std::ranges::count(operands, result) == std::ssize(operands);
}

Intermediates TilewiseModel::intermediates(const EpochOp& op) const {
  return partial_results(*op.op, false);
}

OperandScan scan_in_role(const OperandRole& role, Blocking out, const Attributes& attributes) {
  out.grid = role.shares(out.grid);
  out.t *= role.slices;
  out.order = role.order.value_or(out.order);
  if (role.inner) {
    int Extent::* side = role.inner == Axis::r ? &Extent::rows : &Extent::cols;
    out.mblock.*side = attributes.m_k;
    out.ublock.*side = attributes.u_kt;
  }
  return {out, role.multicast};
}

TileShape arriving_shape(const EpochOp& op, int operand) {
  return shape_after(op.sources[operand].blocking().shape(), op.op->operands[operand].tms)
      .value_or(TileShape{});
}

Intermediates partial_results(const Op& op, bool needed) {
  const Bytes tile = tile_bytes(op.intermed_format, op.tile);
  if (op.gradient_op) return {1, tile * op.blocking.tiles_per_cell()};
  if (!needed) return {};
  const bool shared = !op.untilize_output && op.intermed_format == op.out_format;
  return {1, shared ? Bytes{} : tile * op.blocking.block().area()};
}

KernelShape copy_shape(const Op& op) {
  const auto format = [&op](std::size_t operand) {
    if (op.operands.empty()) return op.out_format;
    return op.operands[std::min(operand, op.operands.size() - 1)].format;
  };
  return {.approximate = op.attributes.approximate_mode,
          .in_format = format(0),
          .second_format = format(1),
          .intermed_format = op.intermed_format,
          .out_format = op.out_format,
          .fidelity = op.fidelity,
          .t = op.blocking.t,
          .mblock = op.blocking.mblock,
          .ublock = op.blocking.ublock};
}

KernelShape kernel_shape(const ChipOp& kind, const Attributes& attributes, KernelShape copy) {
  copy.kernel = kernel_of(kind.type());
  kind->shape_kernel(kind, attributes, copy);
  return copy;
}

void forbid_untilizing(const Op& op, Findings& findings) {
  findings
      .require(!op.untilize_output, "untilize-op",
               "it keeps partial results in its output buffer, so it cannot untilize")
      .help("untilize in a nop after it");
}

bool require_queues(const EpochOp& op, Findings& findings) {
  const bool from_queues = std::ranges::count(op.sources, nullptr, &Source::queue) == 0;
  findings.require(from_queues, "flat-input", "{} reads only queues", op.op->kind);
  return from_queues;
}

}  // namespace chip

OperandScan operand_scan(const EpochOp& op, int operand) {
  OperandScan scan = op.op->kind->scan(op, operand);
  // Multicasts run along x on NoC 0, and against y on NoC 1.
  const Multicast along_y = op.op->grid_transpose ? Multicast::along_row : Multicast::along_column;
  if (scan.multicast == along_y) scan.sent_from_end = !scan.sent_from_end;
  return scan;
}

KernelWalk walk_kernel(const EpochOp& op, GranuleCounts counts) {
  const std::vector<Operand>& operands = op.op->operands;
  std::vector<std::int64_t> streamed(counts.begin(), counts.end());
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (operands[operand].kernel_broadcast > 0) streamed[operand] = 0;
  }
  KernelWalk walk = op.op->kind->walk(op, streamed);
  // A kernel broadcast is held for a whole input, or a whole slice.
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    if (streamed[operand] != counts[operand])
      walk.granules[operand] = {{{0, walk.length}}, counts[operand]};
  }
  return walk;
}

Cycles kernel_cycles(const EpochOp& op, const Target& target) {
  return whole_cycles(std::clamp(op.op->kind->cycles(op, target), 1.0, kLongestPeriod.real()));
}

}  // namespace tw
