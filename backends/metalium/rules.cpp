#include "backends/metalium/rules.h"

#include <ranges>

#include "backends/metalium/core_layout.h"
#include "backends/metalium/formats.h"
#include "backends/metalium/steps.h"

namespace tw::metalium {
namespace {

constexpr std::string_view kKernelRule = "metalium-kernel";
constexpr std::string_view kTableRule = "metalium-tables";
constexpr std::string_view kUseBuda = "use --runtime buda, on a Wormhole";

/// What stops a step of a fused op from running, or nothing.
std::string_view step_obstacle(const SubOp& step, const Op& op) {
  if (!operation_of(step.kind)) return "it is not elementwise, or has no kernel";
  const Blocking& whole = op.blocking;
  const bool narrow = step.mblock.cols == 1 && step.ublock.cols == 1;
  if (step.mblock.rows != whole.mblock.rows || step.ublock.rows != whole.ublock.rows ||
      (!narrow && step.ublock != whole.ublock) || (!narrow && step.mblock != whole.mblock))
    return "it is neither of the op's shape nor one tile wide";
  if (narrow && whole.mblock.cols > 1 && whole.mblock.rows > 1 && whole.order == UblockOrder::c)
    return "it is narrow, which needs ublock_order r";
  for (const SubOperand& operand : step.operands) {
    const bool spreads = contains(operand.tms, TmKind::tile_broadcast);
    if (spreads && (operation_of(step.kind) == tables::kMaximum || step.operands.size() == 1 ||
                    &operand != &step.operands.back()))
      return "only operand 1 of add, subtract and multiply can have a tile_broadcast";
    if (operand.source.kind == Register::Kind::input && contains(operand.tms, TmKind::broadcast))
      return "it broadcasts an input inside the core";
  }
  return {};
}

void check_formats(const Op& op, Findings& findings) {
  const auto require = [&](bool holds, DataFormat format) {
    findings
        .require(holds, kKernelRule,
                 "Metalium's kernels take Float16_b, Bfp8_b, Bfp4_b and Float32, not {}", format)
        .help(kUseBuda);
  };
  require(is_device_format(op.out_format), op.out_format);
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand) {
    const DataFormat format = op.operands[operand].format;
    const bool is_index =
        op.kind.role(operand).form != OperandRole::Form::tiles && format == DataFormat::RawUInt32;
    require(is_index || is_device_format(format), format);
  }
}

}  // namespace

bool has_kernel(const EpochOp& op) {
  if (kernel_for(*op.op) != tables::kTilewise) return true;
  if (op.fused == nullptr) return operation_of(op.op->kind).has_value();
  return std::ranges::all_of(std::views::join(op.fused->schedules), [&](const SubOp& step) {
    return step_obstacle(step, *op.op).empty();
  });
}

void check_op(const EpochOp& whole, Findings& findings) {
  const Op& op = *whole.op;
  check_formats(op, findings);
  findings
      .require(!op.untilize_output && !op.gradient_op && op.tile == kFullTile, kKernelRule,
               "Metalium's kernels neither untilize, nor sum gradients, nor make small tiles")
      .help("rebalance it for Metalium");
  findings.require(op.operands.size() <= tables::kMaxOperands, kTableRule,
                   "it has {} inputs, and a kernel takes {}", op.operands.size(),
                   tables::kMaxOperands);
  if (const auto* sparse = op.kind.as<chip::SparseMatmul>()) {
    findings.require(sparse->indices_len == 0 && sparse->fracture_factor == 1, kKernelRule,
                     "Metalium's sparse kernel reads neither the older index nor a fractured one");
    findings.require(std::cmp_less_equal(op.blocking.mblock.rows, tables::kMaxSparseRows),
                     kTableRule, "a core has {} rows of ublocks, and the sparse kernel takes {}",
                     op.blocking.mblock.rows, tables::kMaxSparseRows);
  }
  if (op.kind.is<chip::Embedding>()) {
    findings.require(!op.attributes.has_relu() && !is_block_float(op.operands[0].format),
                     kKernelRule,
                     "Metalium's embedding takes no ReLU, and no table of block floats");
  }
  if (whole.fused == nullptr) {
    findings.require(has_kernel(whole), kKernelRule, "Metalium has no kernel for {}", op.kind)
        .help(kUseBuda);
    return;
  }
  for (const SubOp& step : std::views::join(whole.fused->schedules)) {
    const std::string_view obstacle = step_obstacle(step, op);
    findings.require(obstacle.empty(), kKernelRule, "Metalium cannot run step {}: {}", step.name,
                     obstacle);
  }
  if (!findings.clean()) return;
  const std::size_t temporaries = steps_of(whole).temporaries.size();
  constexpr std::size_t kMost = tables::kBuffers - tables::kFirstTemporary;
  findings.require(temporaries <= kMost, kTableRule, "its steps need {} buffers, and a core has {}",
                   temporaries, kMost);
}

std::optional<EdgeFault> read_fault(const EpochOp& op, int operand) {
  const auto fault = [](const char* cause) { return EdgeFault{std::string(kKernelRule), cause}; };
  std::optional<float> padding;
  for (const Tm& tm : op.op->operands[operand].tms) {
    if (tm.kind == TmKind::pad && std::exchange(padding, tm.value).value_or(tm.value) != tm.value)
      return fault("Metalium's reader pads an edge with one value only");
  }
  if (op.op->kind.role(operand).form != OperandRole::Form::indices) return std::nullopt;
  const Blocking& table = op.sources[0].blocking();
  const Blocking& indices = op.sources[operand].blocking();
  const bool plain =
      table.grid.rows == 1 && table.block().cols % op.op->blocking.ublock.cols == 0 &&
      indices.grid == Extent{op.op->blocking.grid.rows, 1} && indices.block().rows == 1 &&
      op.op->operands[0].tms.empty() && op.op->operands[1].tms.empty();
  if (plain) return std::nullopt;
  return fault(
      "Metalium's lookup needs a table that is cut only by columns, and a buffer of indices for "
      "each row of cores");
}

Problems table_problems(const Epoch& epoch, const EpochOp& op) {
  std::int64_t listeners = 0;
  std::int64_t buffers = 0;
  for (const Use use : op.uses)
    listeners += operand_scan(epoch.ops[use.op_index], use.operand).blocking.grid.area();
  for (const Queue* sink : op.sinks)
    buffers += sink->blocking == op.op->blocking ? 1 : sink->blocking.grid.area();
  Problems problems;
  Findings findings(problems, *op.op);
  findings.require(listeners <= kMostListeners, kTableRule,
                   "up to {} cores read one of its cores, and a writer serves {}", listeners,
                   kMostListeners);
  findings.require(std::ssize(op.sinks) <= kMostSinks && buffers <= kMostSinkBuffers, kTableRule,
                   "it writes {} buffers of {} queues, and a writer serves {} of {}", buffers,
                   op.sinks.size(), kMostSinkBuffers, kMostSinks);
  return problems;
}

}  // namespace tw::metalium
