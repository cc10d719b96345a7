#include "analysis/simulator/kernel_script.h"

#include <algorithm>
#include <utility>

#include "analysis/simulator/fused_script.h"
#include "analysis/simulator/script_builder.h"
#include "support/arithmetic.h"
#include "support/overloaded.h"

namespace tw::sim {
namespace {

/// Writes the scripts of the ops that have a kernel of their own, one t-slice at a time.
class KernelWriter {
 public:
  KernelWriter(const KernelContext& context, ScriptBuilder& script)
      : context_(context),
        op_(*context.op->op),

        mblock_(op_.blocking.mblock),
        ublock_tiles_(op_.blocking.ublock.area()),
        script_(script) {}

  void write() {
    const auto by_ublocks = [&](int slice) { stream(slice, mblock_.area()); };
    std::visit(Overloaded{[&](const OneOf<chip::Copy, chip::Ethernet, chip::Function, chip::Binary,
                                          chip::Embedding> auto&) { each_slice(by_ublocks); },
                          [&](const OneOf<chip::Matmul, chip::Depthwise> auto& own) {
                            each_slice([&](int) { matmul(own); });
                          },
                          [&](const chip::SparseMatmul&) {
                            each_slice([&](int slice) { sparse_matmul(slice); });
                          },
                          [&](const chip::Reduce& own) {
                            each_slice([&](int slice) {
                              own.dim == Axis::z ? reduce_slices(own.z) : by_ublocks(slice);
                            });
                          },
                          [&](const chip::Topk&) {
                            each_slice([&](int slice) { stream(slice, mblock_.rows); });
                          },
                          [&](const chip::Fused&) {
                            each_slice([&](int) { write_fused_slice(*context_.op, script_); });
                          },
                          [&](const chip::Splice& own) { splice(own); }},
               op_.kind.any);
  }

 private:
  template <class Write>
  void each_slice(const Write& write_slice) {
    for (int slice = 0; slice < op_.blocking.t; ++slice) {
      script_.begin_slice();
      write_slice(slice);
      script_.end_slice();
    }
  }

  /// Makes a slice in `parts` equal parts, each from its share of every operand: one granule for an
  /// elementwise op, a row or column of them for a reduce.
  void stream(int slice, std::int64_t parts) {
    const std::int64_t all_parts = parts * op_.blocking.t;
    std::int64_t steps = 1;
    for (int operand = 0; operand < script_.operands(); ++operand) {
      if (!script_.feed(operand).broadcast) steps = std::max(steps, granules(operand) / all_parts);
    }
    const std::int64_t all_steps = steps * all_parts;
    for (std::int64_t step = slice * parts * steps; step < (slice + 1) * parts * steps; ++step) {
      for (int operand = 0; operand < script_.operands(); ++operand) {
        script_.wait(operand, script_.feed(operand).granule);
      }
      script_.work(1);
      for (int operand = 0; operand < script_.operands(); ++operand) {
        const std::int64_t count = granules(operand);
        const std::int64_t done = (count * (step + 1) / all_steps) - (count * step / all_steps);
        script_.pop(operand, done * script_.feed(operand).granule);
      }
      if ((step + 1) % steps == 0) script_.pack(mblock_.area() * ublock_tiles_ / parts);
    }
  }

  void reduce_slices(int slices) {
    if (slices > 1) claim_shared_output();
    for (int slice = 1; slice <= slices; ++slice) {
      for (std::int64_t ublock = 0; ublock < mblock_.area(); ++ublock) {
        script_.wait(0, ublock_tiles_);
        script_.work(1);
        script_.pop(0, ublock_tiles_);
        if (slice == slices) script_.pack(ublock_tiles_);
      }
    }
  }

  void matmul(const chip::Product& own) {
    const std::int64_t steps = std::int64_t{std::max(1, op_.attributes.m_k)} * own.summed_slices();
    const bool has_last_pass = script_.operands() > 2;
    if (steps > 1 || has_last_pass) claim_shared_output();
    const double step_cycles = (context_.cycles - context_.finishing_cycles) / steps;
    for (std::int64_t step = 1; step <= steps; ++step) {
      const bool packs = step == steps && !has_last_pass;
      const double cycles = step_cycles + (packs ? context_.finishing_cycles : 0);
      if (op_.kind.is<chip::Depthwise>()) {
        step_by_columns(0, cycles, packs);
      } else if (op_.kind.product()->min_buffer_input == 1) {
        step_by_columns(1, cycles, packs);
      } else {
        step_by_rows(cycles, packs);
      }
    }
    if (has_last_pass) last_pass(2, context_.finishing_cycles);
  }

  /// One step along K. Operand 0 comes a ublock row at a time, if that is all its granule holds.
  void step_by_rows(double cycles, bool packs) {
    const bool row_at_a_time = op_.kind.product()->min_buffer_input == 0;
    if (!row_at_a_time) wait_granule(0);
    wait_granule(1);
    for (int row = 0; row < mblock_.rows; ++row) {
      if (row_at_a_time) wait_granule(0);
      if (!packs) script_.work(cycles / mblock_.rows);
      for (int col = 0; packs && col < mblock_.cols; ++col) {
        script_.work(cycles / mblock_.area());
        script_.pack(ublock_tiles_);
      }
      if (row_at_a_time) pop_granule(0);
    }
    if (!row_at_a_time) pop_granule(0);
    pop_granule(1);
  }

  /// One step along K that holds one operand while `passing` goes by. It fills the mblock out of
  /// order, so hands it on whole.
  void step_by_columns(int passing, double cycles, bool packs) {
    const bool by_ublock = passing == 0 && op_.kind.product()->min_buffer_input == 0;
    const std::int64_t parts = by_ublock ? mblock_.area() : mblock_.cols;
    wait_granule(1 - passing);
    if (packs) script_.reserve_mblock();
    for (std::int64_t part = 0; part < parts; ++part) {
      wait_granule(passing);
      script_.work(cycles / parts);
      pop_granule(passing);
    }
    if (packs) script_.pack(mblock_.area() * ublock_tiles_);
    pop_granule(1 - passing);
  }

  /// Applies the bias and scale, which are the operands from `first` on.
  void last_pass(int first, double cycles) {
    for (std::int64_t ublock = 0; ublock < mblock_.area(); ++ublock) {
      for (int operand = first; operand < script_.operands(); ++operand) wait_granule(operand);
      script_.work(cycles / mblock_.area());
      for (int operand = first; operand < script_.operands(); ++operand) pop_granule(operand);
      script_.pack(ublock_tiles_);
    }
  }

  /// The activation's strips go by once. A slice is packed while its last strip is held, since the
  /// next slice may start on that strip.
  void sparse_matmul(int slice) {
    const std::int64_t strips = granules(1);
    const std::int64_t last = std::cmp_less(slice, context_.last_strips.size())
                                  ? context_.last_strips[slice]
                                  : ceil_div(strips * (slice + 1), op_.blocking.t) - 1;
    const std::int64_t passed = std::max<std::int64_t>(0, std::min(last, strips - 1) - strip_);
    const double cycles = (context_.cycles - context_.finishing_cycles) / (passed + 1);
    wait_granule(0);
    wait_granule(2);
    if (passed > 0 || script_.operands() > 3) claim_shared_output();
    for (std::int64_t strip = 0; strip < passed; ++strip) {
      wait_granule(1);
      script_.work(cycles);
      pop_granule(1);
    }
    strip_ += passed;
    wait_granule(1);
    if (script_.operands() > 3) {
      script_.work(cycles);
      last_pass(3, context_.finishing_cycles);
    } else {
      last_pass(3, cycles);
    }
    const std::int64_t index_tiles = granules(2);
    script_.pop(
        2, (index_tiles * (slice + 1) / op_.blocking.t) - (index_tiles * slice / op_.blocking.t));
  }

  /// Takes turns among the operands until the output is full, in units of a ublock or a slice.
  void splice(const chip::Splice& own) {
    const bool by_slice = own.granularity == chip::SpliceGranularity::t;
    const std::int64_t unit = by_slice ? mblock_.area() : 1;
    const std::int64_t ublocks = mblock_.area() * op_.blocking.t;
    const int turns = std::min(script_.operands(), static_cast<int>(own.turns.size()));
    std::int64_t made = 0;
    for (int operand = 0; made < ublocks; operand = (operand + 1) % turns) {
      const chip::SpliceTurn& step = own.turns[operand];
      script_.pop(operand, step.index * unit * ublock_tiles_);
      for (std::int64_t left = std::max(1, step.length) * unit; left > 0 && made < ublocks;
           --left) {
        if (made % mblock_.area() == 0) script_.begin_slice();
        script_.wait(operand, ublock_tiles_);
        script_.work(1);
        script_.pop(operand, ublock_tiles_);
        script_.pack(ublock_tiles_);
        if (++made % mblock_.area() == 0) script_.end_slice();
      }
      script_.pop(operand, (std::int64_t{step.stride} - step.length) * unit * ublock_tiles_);
    }
  }

  /// Partial sums of the output's own format live in the output buffer.
  void claim_shared_output() {
    if (op_.intermed_format == op_.out_format && !op_.untilize_output) script_.reserve_mblock();
  }

  [[nodiscard]] std::int64_t granules(int operand) const {
    if (operand >= script_.operands()) return 0;
    return script_.feed(operand).tiles / script_.feed(operand).granule;
  }
  void wait_granule(int operand) {
    if (operand < script_.operands()) script_.wait(operand, script_.feed(operand).granule);
  }
  void pop_granule(int operand) {
    if (operand < script_.operands()) script_.pop(operand, script_.feed(operand).granule);
  }

  const KernelContext& context_;
  const Op& op_;

  Extent mblock_;
  std::int64_t ublock_tiles_;
  ScriptBuilder& script_;
  std::int64_t strip_ = 0;
};

}  // namespace

KernelScript kernel_script(const KernelContext& context) {
  ScriptBuilder script(context);
  KernelWriter(context, script).write();
  return std::move(script).finish(context.cycles);
}

}  // namespace tw::sim
