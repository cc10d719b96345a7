#include "ir/ops/fused.h"

#include <algorithm>
#include <ranges>

#include "ir/ops/fused_encoding.h"
#include "ir/ops/fused_steps.h"
#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

/// The role of `operand` in the step that reads it. A fused matmul takes its factors a ublock at a
/// time, along the sum.
OperandRole role_in(const SubOp& step, int operand) {
  const bool left = step.operands.front().source == Register{Register::Kind::input, operand};
  OperandRole role = step.kind.role(left ? 0 : 1);
  if (role.multicast != Multicast::none) role.order = left ? UblockOrder::r : UblockOrder::c;
  return role;
}

/// An input that is read again after a matmul or reduce is kept for all of that step's passes.
int passes_kept(const FusedOp& fused, int operand) {
  int readers = 0;
  int passes = 1;
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    const SubOp* contraction = nullptr;
    for (const SubOp& step : schedule) {
      readers += reads(step, {Register::Kind::input, operand}) ? 1 : 0;
      if (sweeps(step)) contraction = &step;
    }
    if (readers == 1 && contraction != nullptr) passes = contraction->attributes.m_k;
  }
  return readers > 1 ? passes : 1;
}

std::int64_t fused_intermediate_tiles(const FusedOp& fused) {
  constexpr int kMostIntermediates = 8;
  std::array<std::int64_t, kMostIntermediates> largest{};
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    for (const SubOp& step : schedule) {
      const Register out = step.output;
      if (out.kind != Register::Kind::intermed || out.index < 0 ||
          out.index >= kMostIntermediates) {
        continue;
      }
      // A matmul that makes several ublocks of a row keeps its whole left strip.
      const SubOp& last = schedule.back();
      const bool kept = step.kind != OpKind::matmul && last.kind == OpKind::matmul &&
                        last.mblock.cols > 1 && !last.operands.empty() &&
                        last.operands.front().source == out;
      largest[out.index] =
          std::max(largest[out.index], step.ublock.area() * (kept ? last.attributes.m_k : 1));
    }
  }
  std::int64_t tiles = 0;
  for (int index = 0; index < std::min(fused.intermediates, kMostIntermediates); ++index) {
    tiles += std::max<std::int64_t>(largest[index], 1);
  }
  return tiles;
}

bool is_arithmetic(const SubOp& step) {
  return step.kind == OpKind::add || step.kind == OpKind::subtract || step.kind == OpKind::multiply;
}

double dest_discount(const SubOp& step, const DestDiscounts& discounts) {
  const bool writes = step.output.kind == Register::Kind::dest;
  const bool reads = std::ranges::any_of(step.operands, [](const SubOperand& operand) {
    return operand.source.kind == Register::Kind::dest;
  });
  if (reads && writes) return discounts.twice;
  return reads || writes ? discounts.once : 1;
}

double step_cycles(const SubOp& step, const KernelShape& shape, const Target& target) {
  if (!is_arithmetic(step)) return target.kernels->cycles(shape);
  if (!target.fused_step || is_integer(shape.in_format))
    return target.kernels->cycles(shape) * dest_discount(step, target.dest_discounts);
  const auto [ublock, tile, kib] = *target.fused_step;
  const Bytes widest = std::max(
      {tile_bytes(shape.in_format), tile_bytes(shape.second_format), tile_bytes(shape.out_format)});
  return shape.t *
         ((shape.ublocks() * ublock) + (shape.tiles() * (tile + (kib * widest.real() / 1024))));
}

/// When each operand is read, among the ticks that one row of ublocks takes: first each schedule
/// that sweeps runs over the whole row, then the rest run for each ublock.
struct RowPhases {
  RowPhases(const FusedOp& fused, int cols) : sweeping(fused.inputs), held_whole(fused.inputs) {
    for (const std::vector<SubOp>& schedule : fused.schedules) {
      if (!sweeps(schedule.back())) continue;
      const Hold phase{ticks, ticks + std::max(1, schedule.back().attributes.m_k)};
      ticks = phase.until;
      for (const SubOp& step : schedule) {
        for (const SubOperand& operand : step.operands) {
          if (operand.source.kind != Register::Kind::input) continue;
          sweeping[operand.source.index] = phase;
          if (step.kind == OpKind::matmul && &operand == &step.operands.back())
            held_whole[operand.source.index] = true;
        }
      }
    }
    tilewise = {ticks, ticks + cols};
    ticks = tilewise.until;
  }

  std::vector<std::optional<Hold>> sweeping;
  std::vector<bool> held_whole;
  Hold tilewise;
  Tick ticks = 0;
};

class FusedModel : public Model {
  OpTraits traits(const ChipOp& /*kind*/) const override {
    return {
        .operands = OpTraits::kAnyOperands, .tilewise = true, .pads = true, .keeps_blocking = true};
  }

  OperandRole role(const ChipOp& /*kind*/, int /*operand*/) const override { return {}; }

  bool fits(const Compute& op, Shapes operands, TileShape result) const override {
    for (int index = 0; std::cmp_less(index, op.steps.size()); ++index) {
      const Step& step = op.steps[index];
      if (std::ssize(step.operands) != step.kind.traits().operands) return false;
      std::vector<TileShape> shapes;
      for (const StepOperand& read : step.operands) {
        if (read.index >= (read.external ? std::ssize(operands) : index)) return false;
        const Extent size =
            read.external ? operands[read.index].slice() : op.steps[read.index].size;
        shapes.push_back({read.external ? operands[read.index].t : result.t, size.rows, size.cols});
      }
      const TileShape made{result.t, step.size.rows, step.size.cols};
      if (step.sweeps()) {
        if (made.cols != 1 || !step.kind->fits({.kind = step.kind}, shapes, made)) return false;
        continue;
      }
      if (!is_elementwise(step.kind)) return false;
      for (std::size_t read = 0; read < shapes.size(); ++read) {
        if (step.operands[read].external && shapes[read] != made) return false;
      }
    }
    return !op.steps.empty() && op.steps.back().size == result.slice();
  }

  bool encode(const Dataflow& dataflow, const Node& node, const OpConfig& /*config*/,
              const Target& target, ConfiguredOp& configured) const override {
    const std::vector<Step>& steps = node.compute()->steps;
    Op& op = configured.op;
    configured.fused = encode_fused(dataflow, *node.compute(), op.blocking, target);
    if (steps.back().attributes.has_relu()) op.attributes.copy_relu(steps.back().attributes);
    for (const Step& step : steps)
      op.attributes.approximate_mode |= step.attributes.approximate_mode;
    return true;
  }

  OperandScan scan(const EpochOp& op, int operand) const override {
    Blocking out = op.op->blocking;
    const SubOp* step = first_reader(*op.fused, operand);
    if (step == nullptr) return {out};
    out.mblock = step->mblock;
    out.ublock = step->ublock;
    OperandScan scan = scan_in_role(role_in(*step, operand), out, step->attributes);
    // A second multicast in one direction takes the other NoC.
    for (int earlier = 0; scan.multicast != Multicast::none && earlier < operand; ++earlier) {
      const SubOp* other = first_reader(*op.fused, earlier);
      scan.sent_from_end |=
          other != nullptr && role_in(*other, earlier).multicast == scan.multicast;
    }
    return scan;
  }

  OperandIntake intake(const EpochOp& op, int operand) const override {
    const SubOp* step = first_reader(*op.fused, operand);
    if (step == nullptr) return Model::intake(op, operand);
    const OperandScan read =
        scan_in_role(role_in(*step, operand), {.ublock = step->ublock}, step->attributes);
    OperandIntake intake{read.blocking.ublock.area() * passes_kept(*op.fused, operand)};
    if (sweeps(*step)) intake.holding = OperandRole::Holding::by_cell;
    // A matmul goes over its operands once for each ublock that it makes.
    const std::int64_t strip = 2 * intake.granule * step->attributes.m_k;
    if (read.multicast == Multicast::along_column) intake.least_tiles = strip * step->mblock.cols;
    if (read.multicast == Multicast::along_row && step->mblock.cols > 1) intake.least_tiles = strip;
    return intake;
  }

  KernelWalk walk(const EpochOp& op, GranuleCounts counts) const override {
    const Blocking& blocking = op.op->blocking;
    const int rows = blocking.mblock.rows;
    const RowPhases row(*op.fused, blocking.mblock.cols);
    const Hold slice{0, rows * row.ticks};
    KernelWalk walk{slice.until * blocking.t, {{slice}, 1, slice.until}};
    for (std::size_t operand = 0; operand < counts.size(); ++operand) {
      const std::int64_t count = ceil_div(counts[operand], blocking.t);
      Holds& holds = walk.granules.emplace_back();
      if (row.held_whole[operand] || count % rows != 0) {
        holds = {{slice}, count, slice.until, true};
      } else if (count > rows) {
        holds = {{row.sweeping[operand].value_or(row.tilewise)}, count / rows, row.ticks};
      } else if (blocking.order == UblockOrder::r) {
        holds = {{{0, row.ticks}}, 1, row.ticks};
      } else {
        // Going by columns, the first column needs all of a narrow operand.
        for (int index = 0; index < rows; ++index)
          holds.spans.push_back({index, (index + 1) * row.ticks});
        holds.period = slice.until;
      }
    }
    return walk;
  }

  Intermediates intermediates(const EpochOp& op) const override {
    return {op.fused->intermediates,
            tile_bytes(op.op->intermed_format, op.op->tile) * fused_intermediate_tiles(*op.fused)};
  }

  void shape_kernel(const ChipOp& /*kind*/, const Attributes& /*attributes*/,
                    KernelShape& /*shape*/) const override {}

  double cycles(const EpochOp& whole, const Target& target) const override {
    const Op& op = *whole.op;
    const auto format_of = [&](Register reg) {
      if (reg.kind == Register::Kind::output) return op.out_format;
      return reg.kind == Register::Kind::dest ? op.intermed_format : format_in(reg, op);
    };
    KernelShape copy = copy_shape(op);
    copy.in_format = copy.second_format = op.out_format;
    double cycles = 0;
    for (const SubOp& step : std::views::join(whole.fused->schedules)) {
      KernelShape shape = copy;
      shape.in_format = format_of(step.operands.front().source);
      shape.second_format = format_of(step.operands.back().source);
      shape.out_format = format_of(step.output);
      shape.mblock = step.mblock;
      shape.ublock = step.ublock;
      cycles += step_cycles(step, kernel_shape(step.kind, step.attributes, shape), target);
    }
    // The result never leaves faster than a copy would.
    return std::max(cycles, target.kernels->cycles(copy));
  }

  void check_arity(const EpochOp& op, Findings& findings) const override {
    const auto given = std::ssize(op.op->operands);
    const auto wanted = op.fused != nullptr ? op.fused->inputs : std::max<std::int64_t>(given, 1);
    findings.require(given == wanted && given > 0, "operand-count",
                     "fused_op with this definition takes {} input(s), and it has {}", wanted,
                     given);
  }

  void check(const EpochOp& op, const Target& target, Findings& findings) const override {
    if (op.fused != nullptr) check_fused(*op.op, *op.fused, target, findings);
  }
};

}  // namespace

const Model& Fused::model() { return only<FusedModel>(); }

}  // namespace tw::chip
