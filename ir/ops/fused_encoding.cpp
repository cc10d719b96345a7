#include "ir/ops/fused_encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tw {
namespace {

class Encoder {
 public:
  Encoder(std::span<const Step> steps, const Blocking& blocking, const Features& features)
      : steps_(steps),
        blocking_(blocking),
        features_(features),
        last_reader_(steps.size()),
        reads_(steps.size()) {
    for (int index = 0; std::cmp_less(index, steps.size()); ++index) {
      for (const StepOperand& operand : steps[index].operands) {
        if (operand.external) continue;
        last_reader_[operand.index] = index;
        ++reads_[operand.index];
      }
    }
  }

  FusedOp encode(int inputs) {
    std::vector<SubOp> schedule;
    schedule.reserve(steps_.size());
    for (int index = 0; std::cmp_less(index, steps_.size()); ++index)
      schedule.push_back(sub_op(index));
    FusedOp fused{.inputs = inputs, .intermediates = static_cast<int>(intermediates_.size())};
    fused.schedules.push_back(std::move(schedule));
    return fused;
  }

 private:
  struct Intermediate {
    bool narrow = false;
    bool busy = false;
  };

  [[nodiscard]] bool narrow(int index) const { return is_narrow(steps_[index], steps_); }

  /// Step `index`'s operands, exchanged where that is free and lets the first come from dest.
  [[nodiscard]] std::vector<StepOperand> operands_of(int index) const {
    std::vector<StepOperand> operands = steps_[index].operands;
    const ChipOp& kind = steps_[index].kind;
    if ((kind == OpKind::add || kind == OpKind::multiply) && !operands[1].tile_broadcast &&
        !operands[1].external && operands[1].index == index - 1 &&
        narrow(index - 1) == narrow(index)) {
      std::swap(operands[0], operands[1]);
    }
    return operands;
  }

  [[nodiscard]] bool stays_in_dest(int index) const {
    const int next = index + 1;
    if (reads_[index] != 1 || last_reader_[index] != next || narrow(index) != narrow(next))
      return false;
    if (steps_[index].attributes.has_relu() || steps_[index].kind.type() >= OpKind::maximum ||
        steps_[next].kind.type() >= OpKind::maximum) {
      return false;
    }
    const std::vector<StepOperand> operands = operands_of(next);
    if (!operands[0].external && operands[0].index == index) return true;
    return features_.dest_as_second_operand && !operands[1].tile_broadcast;
  }

  Register claim_intermediate(bool is_narrow) {
    auto free = std::ranges::find_if(
        intermediates_, [&](Intermediate slot) { return !slot.busy && slot.narrow == is_narrow; });
    if (free == intermediates_.end()) free = intermediates_.insert(free, {.narrow = is_narrow});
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
    if (narrow(index)) sub.mblock.cols = sub.ublock.cols = 1;

    for (const StepOperand& operand : operands_of(index)) {
      SubOperand& read = sub.operands.emplace_back();
      read.source = operand.external ? Register{Register::Kind::input, operand.index}
                                     : results_[operand.index];
      if (!operand.external && narrow(operand.index) && !narrow(index) &&
          blocking_.block().cols > 1) {
        read.tms.push_back(Tm::broadcast(Axis::c, blocking_.block().cols));
      }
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
          stays_in_dest(index) ? Register{Register::Kind::dest} : claim_intermediate(narrow(index));
    }
    for (const int popped : sub.pop) intermediates_[popped].busy = false;
    results_.push_back(sub.output);
    return sub;
  }

  std::span<const Step> steps_;
  const Blocking& blocking_;
  const Features& features_;
  std::vector<int> last_reader_;
  std::vector<int> reads_;
  std::vector<Register> results_;
  std::vector<Intermediate> intermediates_;
};

}  // namespace

FusedOp encode_fused(std::span<const Step> steps, int inputs, const Blocking& blocking,
                     const Features& features) {
  return Encoder(steps, blocking, features).encode(inputs);
}

}  // namespace tw
