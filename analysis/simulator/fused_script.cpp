#include "analysis/simulator/fused_script.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/arithmetic.h"

namespace tw::sim {
namespace {

/// One turn of the innermost loop.
struct Turn {
  int row = 0;
  int col = 0;
  int k = 0;
  int steps = 1;  ///< Values that `k` takes.
};

bool sums_along_k(const SubOp& step) {
  return step.kind.is<chip::Matmul>() || step.kind.is<chip::Reduce>();
}

/// Calls `visit(step, turn)` for every step that runs, in order.
template <class Visit>
void for_each_turn(const EpochOp& op, const Visit& visit) {
  const auto runs = [](const SubOp& step, int row, int col) {
    return row < step.mblock.rows && col < step.mblock.cols;
  };
  const Extent mblock = op.op->blocking.mblock;
  for (int row = 0; row < mblock.rows; ++row) {
    for (int col = 0; col < mblock.cols; ++col) {
      for (const std::vector<SubOp>& schedule : op.fused->schedules) {
        if (schedule.empty()) continue;
        const SubOp& last = schedule.back();
        if (sums_along_k(last) && !runs(last, row, col)) continue;
        const int steps = sums_along_k(last) ? std::max(1, last.attributes.m_k) : 1;
        for (int k = 0; k < steps; ++k) {
          for (const SubOp& step : schedule) {
            // What feeds a matmul's K loop runs once for each row, however wide the matmul is.
            const bool repeated = steps > 1 && col > 0 && last.kind.is<chip::Matmul>();
            if (&step == &last ? runs(step, row, col) : !repeated && runs(step, row, col)) {
              visit(step, Turn{row, col, k, steps});
            }
          }
        }
      }
    }
  }
}

/// An input's granules are waited for by the first step that reads it, and freed by the last, both
/// evenly over their turns.
struct InputUse {
  const SubOp* first = nullptr;
  const SubOp* last = nullptr;
  std::int64_t granules = 0;  ///< In a slice.
  std::int64_t wait_turns = 0;
  std::int64_t pop_turns = 0;
  std::int64_t waits_done = 0;
  std::int64_t pops_done = 0;
  std::int64_t popped = 0;
};

bool is_operand(const SubOp& step, std::size_t position, int input) {
  return position < step.operands.size() &&
         step.operands[position].source == Register{Register::Kind::input, input};
}

/// A matmul takes in operand 0 while on its first column, and operand 1 while on its first row.
bool waits(const SubOp& step, int input, Turn turn) {
  if (!step.kind.is<chip::Matmul>()) return true;
  return is_operand(step, 0, input) ? turn.col == 0 : turn.row == 0;
}

/// It keeps operand 0 until the end of the row, and operand 1 until the end of the slice.
bool pops(const SubOp& step, int input, Turn turn) {
  if (!step.kind.is<chip::Matmul>()) return true;
  const bool ends_row = turn.col == step.mblock.cols - 1 && turn.k == turn.steps - 1;
  if (is_operand(step, 0, input)) return step.mblock.cols == 1 || ends_row;
  return ends_row && turn.row == step.mblock.rows - 1;
}

std::int64_t granule_of(const SubOp& step, int input) {
  const std::int64_t depth = std::max(1, step.attributes.u_kt);
  if (!sums_along_k(step)) return step.ublock.area();
  const bool by_rows = step.kind.is<chip::Matmul>() ? is_operand(step, 0, input)
                                                    : step.kind.get<chip::Reduce>().dim == Axis::c;
  return depth * (by_rows ? step.ublock.rows : step.ublock.cols);
}

std::vector<InputUse> input_uses(const EpochOp& op, const ScriptBuilder& script) {
  std::vector<InputUse> uses(script.operands());
  for (const std::vector<SubOp>& schedule : op.fused->schedules) {
    for (const SubOp& step : schedule) {
      for (const SubOperand& operand : step.operands) {
        const int input = operand.source.index;
        if (operand.source.kind != Register::Kind::input || input >= script.operands()) continue;
        uses[input].last = &step;
        if (uses[input].first != nullptr) continue;
        uses[input].first = &step;
        uses[input].granules =
            script.feed(input).tiles / op.op->blocking.t / granule_of(step, input);
      }
    }
  }
  for_each_turn(op, [&](const SubOp& step, Turn turn) {
    for (int input = 0; input < script.operands(); ++input) {
      InputUse& use = uses[input];
      if (use.first == &step && waits(step, input, turn)) ++use.wait_turns;
      if (use.last == &step && pops(step, input, turn)) ++use.pop_turns;
    }
  });
  return uses;
}

}  // namespace

void write_fused_slice(const EpochOp& op, ScriptBuilder& script) {
  std::vector<InputUse> uses = input_uses(op, script);
  for_each_turn(op, [&](const SubOp& step, Turn turn) {
    for (int input = 0; input < script.operands(); ++input) {
      InputUse& use = uses[input];
      if (use.first != &step || !waits(step, input, turn)) continue;
      const std::int64_t needed = ceil_div(use.granules * ++use.waits_done, use.wait_turns);
      script.wait(input, (needed - use.popped) * granule_of(step, input));
    }
    const int depth = sums_along_k(step) ? std::max(1, step.attributes.u_kt) : 1;
    script.work(static_cast<double>(step.ublock.area()) * depth);
    for (int input = 0; input < script.operands(); ++input) {
      InputUse& use = uses[input];
      if (use.last != &step || !pops(step, input, turn)) continue;
      const std::int64_t done = use.granules * ++use.pops_done / use.pop_turns;
      script.pop(input, (done - use.popped) * granule_of(*use.first, input));
      use.popped = done;
    }
    if (step.output.kind == Register::Kind::output && turn.k == turn.steps - 1) {
      script.pack(op.op->blocking.ublock.area());
    }
  });
}

}  // namespace tw::sim
