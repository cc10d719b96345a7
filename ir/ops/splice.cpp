#include "ir/ops/splice.h"

#include <algorithm>
#include <numeric>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

bool joins_slices(const Op& op) {
  return op.kind.get<Splice>().granularity == SpliceGranularity::t;
}

/// Each round of a splice takes one turn from every input, until all end together.
void check_rounds(const Op& op, Shapes inputs, Findings& findings) {
  const std::vector<SpliceTurn>& turns = op.kind.get<Splice>().turns;
  const bool by_t = joins_slices(op);
  const Extent unit = op.blocking.grid * op.blocking.ublock;
  const std::string_view units = by_t ? "t-slices" : "ublocks on each core";
  std::int64_t each_round = 0;
  for (const SpliceTurn& turn : turns) each_round += turn.length;
  const std::int64_t made = by_t ? op.blocking.t : op.blocking.mblock.area();
  if (!findings.require(made % each_round == 0, "splice-steps",
                        "it makes {} {}, which is no multiple of the {} that a round copies", made,
                        units, each_round)) {
    return;
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const TileShape shape = inputs[index];
    if (!findings.require(by_t || (shape.rows % unit.rows == 0 && shape.cols % unit.cols == 0),
                          "splice-steps", "input {} is {}, which its grid and ublock do not divide",
                          index, shape)) {
      continue;
    }
    const SpliceTurn& turn = turns[index];
    const std::int64_t held = by_t ? shape.t : (shape.slice() / unit).area();
    const std::int64_t used = made / each_round * (turn.index + turn.stride);
    findings.require(held == used, "splice-steps",
                     "input {} has {} {}, and the splice goes through {}", index, held, units,
                     used);
  }
}

class SpliceModel : public Model {
  OpTraits traits(const ChipOp& kind) const override {
    return {.operands = OpTraits::kAnyOperands,
            .whole_along = kind.get<Splice>().axis,
            .one_format = true,
            .keeps_blocking = true};
  }

  OperandRole role(const ChipOp& /*kind*/, int /*operand*/) const override {
    return {.holding = OperandRole::Holding::by_cell};
  }

  bool fits(const Compute& op, Shapes operands, TileShape result) const override {
    const auto& own = op.kind.get<Splice>();
    if (operands.size() != own.ranges.size()) return false;
    int joined = 0;
    for (std::size_t operand = 0; operand < operands.size(); ++operand) {
      const auto [begin, length] = own.ranges[operand];
      if (begin < 0 || length <= 0 || begin + length > operands[operand].along(own.axis))
        return false;
      for (const Axis other : {Axis::z, Axis::r, Axis::c}) {
        if (other != own.axis && operands[operand].along(other) != result.along(other))
          return false;
      }
      joined += length;
    }
    return joined == result.along(own.axis);
  }

  /// Along its axis, every range and every operand must start and end between ublocks.
  Extent ublock_bound(const Dataflow& dataflow, const Compute& op, Extent block) const override {
    const auto& own = op.kind.get<Splice>();
    if (own.axis == Axis::z) return block;
    int unit = 0;
    for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
      const auto [begin, length] = own.ranges[operand];
      unit = std::gcd(std::gcd(unit, operand_shape(dataflow, op, operand).along(own.axis)),
                      std::gcd(begin, length));
    }
    return own.axis == Axis::r ? Extent{unit, block.cols} : Extent{block.rows, unit};
  }

  bool encode(const Dataflow& dataflow, const Node& node, const OpConfig& config,
              const Target& /*target*/, ConfiguredOp& configured) const override {
    const auto& own = node.compute()->kind.get<Splice>();
    const Blocking& blocking = configured.op.blocking;
    // Units are t-slices, or ublocks in row-major order.
    const auto units = [&](int tiles) {
      if (own.axis == Axis::z) return tiles * config.streaming.factor;
      if (own.axis == Axis::c) return tiles / blocking.ublock.cols;
      return tiles / blocking.ublock.rows * blocking.mblock.cols;
    };
    Splice encoded{.granularity =
                       own.axis == Axis::z ? SpliceGranularity::t : SpliceGranularity::ublock};
    for (int operand = 0; std::cmp_less(operand, own.ranges.size()); ++operand) {
      const auto [begin, length] = own.ranges[operand];
      const int whole = operand_shape(dataflow, *node.compute(), operand).along(own.axis);
      encoded.turns.push_back({units(begin), units(length), units(whole - begin)});
    }
    configured.op.kind = std::move(encoded);
    return true;
  }

  OperandScan scan(const EpochOp& op, int operand) const override {
    Blocking in = op.op->blocking;
    const TileShape shape = arriving_shape(op, operand);
    const Extent ublocks = shape.slice() / (in.grid * in.ublock);
    in.mblock = {std::max(ublocks.rows, 1), std::max(ublocks.cols, 1)};
    if (joins_slices(*op.op)) in.t = shape.t;
    return {in};
  }

  /// It serves one operand at a time, and takes a tick even for a ublock that it drops.
  KernelWalk walk(const EpochOp& op, GranuleCounts /*counts*/) const override {
    const std::vector<SpliceTurn>& turns = op.op->kind.get<Splice>().turns;
    const std::int64_t slice_ublocks = op.op->blocking.mblock.area();
    const std::int64_t unit = op.op->kind.get<Splice>().unit_ublocks(op.op->blocking);
    KernelWalk walk;
    Tick round = 0;
    std::int64_t copied = 0;
    for (const auto [index, length, stride] : turns) {
      const Tick ticks = (index + stride) * unit;
      walk.granules.push_back({{{round, round + ticks}}, ticks});
      round += ticks;
      copied += length * unit;
    }
    const auto tick_of_copy = [&](std::int64_t ublock) {
      std::int64_t left = ublock % copied;
      std::size_t turn = 0;
      for (; left >= turns[turn].length * unit; ++turn) left -= turns[turn].length * unit;
      return (ublock / copied * round) + walk.granules[turn].spans[0].from +
             (turns[turn].index * unit) + left;
    };
    const std::int64_t ublocks = slice_ublocks * op.op->blocking.t;
    for (std::int64_t first = 0; first < ublocks; first += slice_ublocks)
      walk.slices.spans.push_back(
          {tick_of_copy(first), tick_of_copy(first + slice_ublocks - 1) + 1});
    for (Holds& holds : walk.granules) holds.period = round;
    walk.length = ceil_div(ublocks, copied) * round;
    return walk;
  }

  Intermediates intermediates(const EpochOp& op) const override {
    return partial_results(*op.op, false);
  }

  void shape_kernel(const ChipOp& /*kind*/, const Attributes& /*attributes*/,
                    KernelShape& /*shape*/) const override {}

  void check_arity(const EpochOp& op, Findings& findings) const override {
    const auto given = std::ssize(op.op->operands);
    findings.require(given >= 1 && given <= Splice::kMostOperands, "operand-count",
                     "a splice takes 1 to {} inputs, and it has {}", Splice::kMostOperands, given);
  }

  void check(const EpochOp& op, const Target& /*target*/, Findings& findings) const override {
    const std::vector<Operand>& operands = op.op->operands;
    const std::vector<SpliceTurn>& turns = op.op->kind.get<Splice>().turns;
    findings.require(turns.size() == operands.size(), "missing-attribute",
                     "a splice needs inputN: [index, length, stride] for each input");
    for (std::size_t input = 0; input < turns.size(); ++input) {
      const auto [index, length, stride] = turns[input];
      findings.require(index >= 0 && length > 0 && length <= stride, "splice-steps",
                       "input{} is [{}, {}, {}], and needs index >= 0 and 0 < length <= stride",
                       input, index, length, stride);
    }
    findings.require(
        std::ranges::count(operands, operands[0].format, &Operand::format) == std::ssize(operands),
        "splice-format", "all the inputs of a splice must be {}, like the first",
        operands[0].format);
  }

  TileShape wanted(const EpochOp& op, int /*operand*/, TileShape given) const override {
    const TileShape made = op.op->blocking.shape();
    return joins_slices(*op.op) ? TileShape{given.t, made.rows, made.cols}
                                : TileShape{made.t, given.rows, given.cols};
  }

  void check_sources(const EpochOp& op, Shapes given, Findings& findings) const override {
    check_rounds(*op.op, given, findings);
  }
};

}  // namespace

const Model& Splice::model() { return only<SpliceModel>(); }

}  // namespace tw::chip
