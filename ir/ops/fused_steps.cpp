#include "ir/ops/fused_steps.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <ranges>
#include <utility>

#include "ir/limits.h"
#include "ir/ops/kernel_rules.h"

namespace tw {
namespace {

using Kind = Register::Kind;
using enum DataFormat;

constexpr int kMaxIntermediates = 8;

/// How many times over a step reads an operand, down and across.
Extent repeats_of(const SubOperand& operand) {
  Extent repeats;
  for (const Tm& tm : operand.tms) {
    if (tm.kind == TmKind::broadcast)
      (tm.axis == Axis::r ? repeats.rows : repeats.cols) = tm.factor;
  }
  return repeats;
}

bool broadcasts(const SubOperand& operand, Axis axis) {
  return std::ranges::any_of(operand.tms, [axis](const Tm& tm) {
    return tm.kind == TmKind::broadcast && tm.axis == axis;
  });
}

/// Whether a step can be made sense of at all.
void check_form(const SubOp& step, const Op& op, const FusedOp& fused, Findings& findings) {
  const Blocking blocking{op.blocking.grid, op.blocking.t, step.mblock, step.ublock};
  require_positive(findings, blocking);
  check_kernel_attributes(step.kind, step.attributes, blocking, findings);
  const bool copies = step.kind == OpKind::nop || step.kind == OpKind::datacopy;
  findings.require(copies || is_sfpu(step.kind) || is_binary(step.kind) ||
                       step.kind == OpKind::matmul || step.kind == OpKind::reduce,
                   "fused-step", "step {}: {} cannot be fused", step.name, step.kind);
  findings.require(step.kind != OpKind::reduce || sweeps(step), "fused-step",
                   "step {}: a fused reduce goes along r or c", step.name);
  const std::size_t wanted = is_binary(step.kind) || step.kind == OpKind::matmul ? 2 : 1;
  findings.require(step.operands.size() == wanted, "operand-count",
                   "step {}: {} takes {} input(s), and it has {}", step.name, step.kind, wanted,
                   step.operands.size());

  const auto require_exists = [&](Register reg) {
    const int count = reg.kind == Kind::input ? fused.inputs : fused.intermediates;
    findings.require(reg.kind == Kind::dest || reg.kind == Kind::output || reg.index < count,
                     "fused-step", "step {} names {}, and the fused op declares {} of those",
                     step.name, reg, count);
  };
  require_exists(step.output);
  findings.require(step.output.kind != Kind::input && !reads(step, {Kind::output}), "fused-step",
                   "step {} writes an input or reads the output", step.name);
  for (const int index : step.pop) require_exists({Kind::intermed, index});
  for (const int index : step.pop_last) require_exists({Kind::intermed, index});
  for (const SubOperand& operand : step.operands) {
    require_exists(operand.source);
    for (const Tm& tm : operand.tms) {
      const bool repeats = tm.kind == TmKind::broadcast || tm.kind == TmKind::tile_broadcast;
      findings.require(repeats && tm.axis != Axis::z && tm.factor > 0, "fused-step",
                       "step {} has the TM '{}'; a step can only broadcast along r or c", step.name,
                       tm);
    }
  }
}

/// Follows the registers through the steps, in order.
class Walk {
 public:
  Walk(const Op& op, const FusedOp& fused, const Target& target)
      : op_(op), fused_(fused), target_(target) {}

  void run(Findings& findings) {
    for (const std::vector<SubOp>& schedule : fused_.schedules) {
      schedule_ = &schedule;
      previous_ = nullptr;
      for (const SubOp& step : schedule) {
        Findings at_step = findings.at(step.line);
        visit(step, at_step);
        previous_ = &step;
      }
    }
    for (int index = 0; index < kMaxIntermediates; ++index) {
      findings.require(!intermediates_[index].held, "fused-pop", "intermed{} is never popped",
                       index);
    }
    for (int index = 0; index < fused_.inputs; ++index) {
      findings.require(inputs_read_[index], "fused-step", "no step reads input{}", index);
    }
    findings.require(output_written_, "fused-step", "no step writes the output");
  }

 private:
  struct Intermediate {
    const SubOp* writer = nullptr;
    const std::vector<SubOp>* schedule = nullptr;
    bool held = false;
  };

  void visit(const SubOp& step, Findings& findings) {
    require_dest_fit(step.ublock, op_.acc_format, target_, findings);
    check_dest(step, findings);
    if (sweeps(step)) check_sweep(step, findings);
    if (op_.acc_format == Int32 || is_quantizing(step.kind)) check_integers(step, findings);
    for (int index = 0; std::cmp_less(index, step.operands.size()); ++index) {
      read(step, index, findings);
    }
    pop(step, findings);
    write(step, findings);
  }

  void check_dest(const SubOp& step, Findings& findings) const {
    const bool offered = previous_ != nullptr && previous_->output.kind == Kind::dest;
    const bool taken = reads(step, {Kind::dest});
    findings.require(offered || !taken, "fused-dest",
                     "step {} reads dest, which the step before it does not write", step.name);
    findings.require(taken || !offered, "fused-dest",
                     "step {} must read dest, which the step before it writes", step.name);
    findings.require(!taken || (!sweeps(step) && step.kind != OpKind::maximum), "fused-dest-use",
                     "step {}: {} cannot read dest", step.name, step.kind);
    findings.require(step.operands.size() < 2 || step.operands[1].source.kind != Kind::dest ||
                         target_.features.dest_as_second_operand,
                     "fused-dest-use", "step {}: on {}, dest can only be the first input",
                     step.name, target_.arch);
    findings.require(step.output.kind != Kind::dest || !is_binary_sfpu(step, op_), "fused-dest-use",
                     "step {}: this {} cannot write dest", step.name, step.kind);
  }

  void check_sweep(const SubOp& step, Findings& findings) const {
    const Attributes& attributes = step.attributes;
    findings.require(&step == &schedule_->back(), "fused-schedule",
                     "step {}: a {} must end its schedule", step.name, step.kind);
    findings.require(attributes.m_k == 1 || step.output.kind == Kind::intermed, "fused-schedule",
                     "step {}: with m_k over 1 it must write an intermediate", step.name);
    if (step.kind == OpKind::matmul) {
      findings.require(
          attributes.m_k == 1 || step.operands[1].source.kind == Kind::input, "fused-schedule",
          "step {}: with m_k over 1 its second input must come from outside", step.name);
      return;
    }
    const Extent block = step.mblock * step.ublock;
    findings.require((step.kind.role(0).inner == Axis::r ? block.rows : block.cols) == 1,
                     "fused-shape", "step {} gives {} tiles, and a reduce leaves one along its dim",
                     step.name, block);
    findings.require(op_.acc_format != Float32 ||
                         std::ranges::none_of(op_.operands, has_short_exponent, &Operand::format),
                     "reduce-format", "step {}: 5-bit exponents cannot be reduced into Float32",
                     step.name);
  }

  void check_integers(const SubOp& step, Findings& findings) const {
    const auto require = [&](bool holds, std::string_view what) {
      findings.require(holds, "fused-integer", "step {}: {}", step.name, what);
    };
    require(op_.acc_format == Int32, "quantizing needs acc_df Int32");
    require(!is_sfpu(step.kind) && !sweeps(step), "on integers only binary ops and copies fuse");
    const Register first = step.operands.front().source;
    const Register last = step.operands.back().source;
    const auto is_float_input = [&](Register reg) {
      return reg.kind == Kind::input && format_in(reg, op_) == Float32;
    };
    if (step.kind == OpKind::quantization) {
      require(is_float_input(first) && is_float_input(last),
              "it takes two Float32 inputs of the op");
    } else if (is_quantizing(step.kind) && last.kind == Kind::dest) {
      require(is_float_input(first) && step.ublock.area() <= 2,
              "after dest it takes a Float32 input first, and ublocks of at most 2 tiles");
    } else if (is_quantizing(step.kind)) {
      require(first.kind != Kind::dest &&
                  (format_in(first, op_) == Int8 || format_in(first, op_) == Int32) &&
                  format_in(last, op_) == Float32,
              "it takes Int8 or Int32 values, not from dest, and Float32 scales");
    } else {
      const bool narrow_only = step.kind == OpKind::subtract || step.kind == OpKind::multiply;
      require(!reads(step, {Kind::dest}),
              "on integers only a requantization or dequantization reads dest");
      for (const SubOperand& operand : step.operands) {
        const DataFormat format = format_in(operand.source, op_);
        require(operand.source.kind != Kind::input || format == Int8 ||
                    (format == Int32 && !narrow_only),
                narrow_only ? "its inputs must be Int8" : "its inputs must be Int8 or Int32");
      }
    }
  }

  void read(const SubOp& step, int index, Findings& findings) {
    const SubOperand& operand = step.operands[index];
    const Register source = operand.source;
    const SubOp* writer = source.kind == Kind::dest ? previous_ : nullptr;
    if (source.kind == Kind::input) {
      inputs_read_.set(source.index);
    }
    if (source.kind == Kind::intermed) {
      const Intermediate& intermediate = intermediates_[source.index];
      writer = intermediate.writer;
      if (!findings.require(writer != nullptr, "fused-unwritten",
                            "step {} reads {} before any step writes it", step.name, source)) {
        return;
      }
      findings.require(intermediate.held, "fused-pop", "step {} reads {} after it was popped",
                       step.name, source);
      findings.require(intermediate.schedule == schedule_ ||
                           !sweeps(intermediate.schedule->back()) || sweeps(*writer) ||
                           writer->mblock.area() == 1,
                       "fused-schedule",
                       "step {} reads {}, of which an earlier schedule kept only the last ublock",
                       step.name, source);
    }
    check_broadcasts(step, index, writer, findings);
    if (writer != nullptr) check_shape(step, index, *writer, findings);
  }

  void check_broadcasts(const SubOp& step, int index, const SubOp* writer,
                        Findings& findings) const {
    const SubOperand& operand = step.operands[index];
    const auto require = [&](bool holds, std::string_view what) {
      return findings.require(holds, "fused-broadcast", "step {}, input {}: {}", step.name, index,
                              what);
    };
    require(!contains(operand.tms, TmKind::tile_broadcast) ||
                (index == 1 && is_binary(step.kind) && !is_binary_sfpu(step, op_)),
            "tile_broadcast is for input 1 of add, subtract and multiply");
    const bool down = broadcasts(operand, Axis::r);
    const bool across = broadcasts(operand, Axis::c);
    if (!down && !across) return;
    if (!require(operand.source.kind == Kind::intermed,
                 "a step can only broadcast an intermediate")) {
      return;
    }
    require(!(down && across), "a step broadcasts along r or c, not both");
    require(!is_binary_sfpu(step, op_), "this op cannot broadcast");
    if (step.kind == OpKind::matmul) {
      require(!down && index == 0 &&
                  (writer->mblock.cols == 1 || writer->mblock.cols == step.attributes.m_k),
              "a matmul broadcasts only input 0, along c, from 1 or m_k ublocks");
      return;
    }
    const Extent block = writer->mblock * writer->ublock;
    require((down ? block.rows : block.cols) == 1, "a broadcast starts from a single tile");
    require(!down || step.mblock.rows == 1 || writer->mblock.cols == 1,
            "a broadcast over several rows of ublocks needs a source one ublock wide");
  }

  static void check_shape(const SubOp& step, int index, const SubOp& writer, Findings& findings) {
    // The blocks in which the step takes this operand.
    Extent mblock = step.mblock;
    Extent ublock = step.ublock;
    if (sweeps(step)) {
      const bool down = step.kind.role(index).inner == Axis::r;
      (down ? mblock.rows : mblock.cols) = step.attributes.m_k;
      (down ? ublock.rows : ublock.cols) = step.attributes.u_kt;
    }
    const Extent repeats = repeats_of(step.operands[index]);
    const auto grows_to = [&](int Extent::* side) {
      const std::int64_t have = std::int64_t{writer.mblock.*side} * (writer.ublock.*side);
      return have * (repeats.*side) == std::int64_t{mblock.*side} * (ublock.*side) &&
             ((writer.mblock.*side <= mblock.*side && writer.ublock.*side <= ublock.*side) ||
              (step.kind == OpKind::matmul && repeats.*side > 1));
    };
    findings.require(grows_to(&Extent::rows) && grows_to(&Extent::cols), "fused-shape",
                     "step {} takes input {} as mblock {} of ublock {}, and {} gives {} of {}, "
                     "repeated {}",
                     step.name, index, mblock, ublock, writer.name, writer.mblock, writer.ublock,
                     repeats);
  }

  void pop(const SubOp& step, Findings& findings) {
    for (const int index : step.pop) {
      findings.require(reads(step, {Kind::intermed, index}), "fused-pop",
                       "step {} pops intermed{}, which it does not read", step.name, index);
    }
    for (const std::vector<int>* list : {&step.pop, &step.pop_last}) {
      for (const int index : *list) {
        findings.require(std::exchange(intermediates_[index].held, false), "fused-pop",
                         "step {} pops intermed{}, which holds nothing", step.name, index);
      }
    }
  }

  void write(const SubOp& step, Findings& findings) {
    if (step.output.kind == Kind::intermed) {
      Intermediate& intermediate = intermediates_[step.output.index];
      findings.require(!intermediate.held, "fused-pop", "step {} writes {} before it is popped",
                       step.name, step.output);
      intermediate = {&step, schedule_, true};
    }
    if (step.output.kind != Kind::output) return;
    output_written_ = true;
    findings.require(step.mblock == op_.blocking.mblock && step.ublock == op_.blocking.ublock,
                     "fused-shape", "step {} gives mblock {} of ublock {}, and the op has {} of {}",
                     step.name, step.mblock, step.ublock, op_.blocking.mblock, op_.blocking.ublock);
    const Attributes& own = step.attributes;
    const Attributes& outer = op_.attributes;
    findings.require(
        own.relu_mode == ReluMode::none || outer.relu_mode == ReluMode::none ||
            (own.relu_mode == outer.relu_mode && own.relu_threshold == outer.relu_threshold),
        "attribute-value", "step {} and the op ask for different ReLUs", step.name);
    const bool dequantizes = step.kind == OpKind::dequantization;
    findings.require(op_.acc_format != Int32 ||
                         (dequantizes ? op_.out_format == Float32
                                      : op_.out_format == Int8 || op_.out_format == Int32),
                     "fused-integer", "step {} cannot give out_df {}", step.name, op_.out_format);
  }

  const Op& op_;
  const FusedOp& fused_;
  const Target& target_;
  const std::vector<SubOp>* schedule_ = nullptr;
  const SubOp* previous_ = nullptr;
  std::array<Intermediate, kMaxIntermediates> intermediates_;
  std::bitset<kMaxListLength> inputs_read_;
  bool output_written_ = false;
};

void check_step_names(const FusedOp& fused, Findings& findings) {
  auto steps = std::views::join(fused.schedules);
  for (const SubOp& step : steps) {
    const SubOp& first = *std::ranges::find(steps, step.name, &SubOp::name);
    findings.at(step.line).require(&first == &step, "fused-step-name",
                                   "two of its steps are named {}", step.name);
  }
}

}  // namespace

bool is_binary_sfpu(const SubOp& step, const Op& op) {
  const auto is_int32 = [&](const SubOperand& each) {
    return format_in(each.source, op) == DataFormat::Int32;
  };
  return is_quantizing(step.kind) || step.kind == OpKind::maximum ||
         (step.kind == OpKind::add && std::ranges::any_of(step.operands, is_int32));
}

void check_fused(const Op& op, const FusedOp& fused, const Target& target, Findings& findings) {
  Findings form = findings.at(fused.line);
  form.require(fused.intermediates >= 0 && fused.intermediates <= kMaxIntermediates,
               "fused-intermediates", "it declares {} intermediates, and a core has {}",
               fused.intermediates, kMaxIntermediates);
  for (const std::vector<SubOp>& schedule : fused.schedules) {
    form.require(!schedule.empty(), "fused-step", "one of its schedules is empty");
    for (const SubOp& step : schedule) {
      Findings at_step = findings.at(step.line);
      check_form(step, op, fused, at_step);
    }
  }
  if (!form.clean()) return;
  check_step_names(fused, form);

  Walk(op, fused, target).run(form);
}

}  // namespace tw
