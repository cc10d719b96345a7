#include "ir/ops/fused_encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/ops/kernel_rules.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// A sweep over an operand takes up to this many tiles in one step.
constexpr int kLongestStrip = 64;

class Encoder {
 public:
  Encoder(const Dataflow& dataflow, const Compute& op, const Blocking& blocking,
          const Target& target)
      : dataflow_(dataflow),
        op_(op),
        steps_(op.steps),
        blocking_(blocking),
        target_(target),
        has_sweeps_(op.has_sweeps()),
        last_reader_(steps_.size()),
        reads_(steps_.size()) {
    for (int index = 0; std::cmp_less(index, steps_.size()); ++index) {
      for (const StepOperand& operand : steps_[index].operands) {
        if (operand.external) continue;
        last_reader_[operand.index] = index;
        ++reads_[operand.index];
      }
    }
  }

  FusedOp encode() {
    FusedOp fused{.inputs = static_cast<int>(op_.operands.size())};
    for (int index = 0; std::cmp_less(index, steps_.size()); ++index) {
      if (index == 0 || ends_schedule(index - 1)) fused.schedules.emplace_back();
      fused.schedules.back().push_back(sub_op(index));
    }
    fused.intermediates = static_cast<int>(intermediates_.size());
    return fused;
  }

 private:
  struct Intermediate {
    int cols = 0;  ///< Of its ublocks; 0 if it is narrow.
    bool busy = false;
  };

  [[nodiscard]] bool narrow(int index) const {
    return has_sweeps_ ? steps_[index].size.cols == 1 : is_narrow(steps_[index], steps_);
  }

  /// All that stands before a sweep in its schedule runs for each of its `m_k` steps.
  [[nodiscard]] bool ends_schedule(int index) const {
    if (!has_sweeps_) return false;
    return steps_[index].sweeps() ||
           (narrow(index) && (steps_[index + 1].sweeps() || !narrow(index + 1)));
  }

  /// Of one core's result, in tiles.
  [[nodiscard]] int width(int index) const {
    if (has_sweeps_) return steps_[index].size.cols;
    return narrow(index) ? 1 : blocking_.block().cols;
  }

  [[nodiscard]] int ublock_cols(int index) const {
    if (width(index) == blocking_.block().cols) return blocking_.ublock.cols;
    return largest_divisor(width(index),
                           dest_capacity(op_.acc_format, target_) / blocking_.ublock.rows);
  }

  void set_sum_steps(const StepOperand& swept, Attributes& attributes) const {
    const int tiles =
        swept.external ? operand_shape(dataflow_, op_, swept.index).cols : width(swept.index);
    attributes.u_kt = swept.external ? largest_divisor(tiles, kLongestStrip / blocking_.ublock.rows)
                                     : ublock_cols(swept.index);
    attributes.m_k = tiles / attributes.u_kt;
  }

  /// Step `index`'s operands, exchanged where that is free and lets the first come from dest.
  [[nodiscard]] std::vector<StepOperand> operands_of(int index) const {
    std::vector<StepOperand> operands = steps_[index].operands;
    const ChipOp& kind = steps_[index].kind;
    if ((kind == OpKind::add || kind == OpKind::multiply) && !operands[1].tile_broadcast &&
        !operands[1].external && operands[1].index == index - 1 &&
        narrow(index - 1) == narrow(index) && !steps_[index - 1].sweeps()) {
      std::swap(operands[0], operands[1]);
    }
    return operands;
  }

  [[nodiscard]] bool stays_in_dest(int index) const {
    const int next = index + 1;
    if (reads_[index] != 1 || last_reader_[index] != next || narrow(index) != narrow(next) ||
        ends_schedule(index) || steps_[next].sweeps())
      return false;
    if (steps_[index].attributes.has_relu() || steps_[index].kind.type() >= OpKind::maximum ||
        steps_[next].kind.type() >= OpKind::maximum) {
      return false;
    }
    const std::vector<StepOperand> operands = operands_of(next);
    if (!operands[0].external && operands[0].index == index) return true;
    return target_.features.dest_as_second_operand && !operands[1].tile_broadcast;
  }

  Register claim_intermediate(int index) {
    const int cols = narrow(index) ? 0 : ublock_cols(index);
    auto free = std::ranges::find_if(
        intermediates_, [&](Intermediate slot) { return !slot.busy && slot.cols == cols; });
    if (free == intermediates_.end()) free = intermediates_.insert(free, {.cols = cols});
    free->busy = true;
    return {Register::Kind::intermed, static_cast<int>(free - intermediates_.begin())};
  }

  SubOp sub_op(int index) {
    const Step& step = steps_[index];
    // Names by position keep the definitions of equal layers equal.
    SubOp sub{.name = fmt::format("{}_{}", name_of(step.kind.type()), index),
              .kind = step.kind,
              .mblock = blocking_.mblock,
              .ublock = blocking_.ublock,
              .attributes = step.attributes};
    sub.attributes.approximate_mode = false;  // The op carries it.
    sub.ublock.cols = ublock_cols(index);
    sub.mblock.cols = width(index) / sub.ublock.cols;
    if (step.sweeps()) set_sum_steps(step.operands.front(), sub.attributes);

    for (const StepOperand& operand : operands_of(index)) {
      SubOperand& read = sub.operands.emplace_back();
      read.source = operand.external ? Register{Register::Kind::input, operand.index}
                                     : results_[operand.index];
      if (!operand.external && narrow(operand.index) && width(index) > 1)
        read.tms.push_back(Tm::broadcast(Axis::c, width(index)));
      if (operand.tile_broadcast) read.tms.push_back(Tm::tile_broadcast(*operand.tile_broadcast));
      if (read.source.kind == Register::Kind::intermed && last_reader_[operand.index] == index &&
          std::ranges::find(sub.pop, read.source.index) == sub.pop.end()) {
        sub.pop.push_back(read.source.index);
      }
    }

    if (std::cmp_equal(index + 1, steps_.size())) {
      sub.output = {Register::Kind::output};
      sub.attributes.copy_relu({});  // The op carries that of its last step.
    } else {
      sub.output =
          stays_in_dest(index) ? Register{Register::Kind::dest} : claim_intermediate(index);
    }
    for (const int popped : sub.pop) intermediates_[popped].busy = false;
    results_.push_back(sub.output);
    return sub;
  }

  const Dataflow& dataflow_;
  const Compute& op_;
  std::span<const Step> steps_;
  const Blocking& blocking_;
  const Target& target_;
  bool has_sweeps_;
  std::vector<int> last_reader_;
  std::vector<int> reads_;
  std::vector<Register> results_;
  std::vector<Intermediate> intermediates_;
};

}  // namespace

FusedOp encode_fused(const Dataflow& dataflow, const Compute& op, const Blocking& blocking,
                     const Target& target) {
  return Encoder(dataflow, op, blocking, target).encode();
}

}  // namespace tw
