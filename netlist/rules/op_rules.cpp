#include "netlist/rules/op_rules.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/findings.h"
#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/format_rules.h"

namespace tw {
namespace {

void check_tms(const Op& op, int index, const Target& target, Findings& findings) {
  const Tms& tms = op.operands[index].tms;
  bool padded = false;
  for (const Tm& tm : tms) {
    findings.require(tm.factor > 0 && tm.tiles.rows >= 0 && tm.tiles.cols >= 0, "size-not-positive",
                     "input {} has the TM '{}', which needs a positive size", index, tm);
    findings.require(tm.kind != TmKind::tile_broadcast, "tm-placement",
                     "input {} has a tile_broadcast, which only a step of a fused op can do",
                     index);
    findings.require(tm.kind != TmKind::unpad || &tm == tms.data(), "tm-placement",
                     "input {} unpads after another TM; unpadding comes first", index);
    findings.require(!padded || tm.is_slice(), "tm-placement",
                     "input {} has '{}' after a pad, which only slices may follow", index, tm);
    padded |= tm.kind == TmKind::pad;
  }
  findings
      .require(!contains(tms, TmKind::transpose) ||
                   can_transpose(op.kind, index, op.operands[index].format, target.features),
               "transpose-placement", "on {}, {} cannot transpose its {} input {}", target.arch,
               op.kind, op.operands[index].format, index)
      .help("transpose in a nop before it");
}

void check_kernel_broadcast(const Op& op, int index, const Target& target, Findings& findings) {
  const Operand& operand = op.operands[index];
  const int period = operand.kernel_broadcast;
  if (period == 0) return;
  findings.require(period > 0, "size-not-positive", "input {} has a kernel broadcast of {} tiles",
                   index, period);
  findings.require(contains(operand.tms, TmKind::broadcast), "kernel-broadcast-tm",
                   "input {} has a kernel broadcast but no broadcast TM", index);
  if (!op.kind.traits().multiplies || period == 1 || !target.features.aligned_kernel_broadcast)
    return;
  // The kernel streams one operand past the other, a row of the ublock or a whole one at a time.
  const Extent ublock = op.blocking.ublock;
  const int streamed = ublock.cols < ublock.rows ? 0 : 1;
  const std::int64_t read =
      streamed == 0 ? std::int64_t{ublock.rows} * op.attributes.u_kt : ublock.cols;
  findings.require(
      index != streamed || read <= 0 || period % read == 0, "kernel-broadcast-multiple",
      "input {} repeats every {} tiles, and the kernel reads it {} at a time", index, period, read);
}

void check_operands(const Op& op, const Target& target, Findings& findings) {
  for (int index = 0; std::cmp_less(index, op.operands.size()); ++index) {
    const Operand& operand = op.operands[index];
    findings.require(operand.buffer_tiles >= 0 && operand.dram_io_tiles >= 0, "size-not-positive",
                     "input {} asks for a buffer of {} tiles", index,
                     std::min(operand.buffer_tiles, operand.dram_io_tiles));
    check_tms(op, index, target, findings);
    check_kernel_broadcast(op, index, target, findings);
  }
}

void check_attributes(const Op& op, const Target& target, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const Features& features = target.features;
  const auto require_feature = [&](bool used, bool present, std::string_view what) {
    findings.require(!used || present, "feature-missing", "{} has no {}", target.arch, what);
  };
  require_feature(attributes.stoch_rnd_mode != StochasticRounding::none,
                  features.stochastic_rounding, "stochastic rounding");
  require_feature(attributes.sfpu_execution_thread != SfpuThread::math, features.pack_thread_sfpu,
                  "vector unit on the pack thread");
  require_feature(op.tile != kFullTile, features.small_tiles, "tiles smaller than 32x32");
}

void check_untilize(const Op& op, const Target& target, Findings& findings) {
  using enum DataFormat;
  const DataFormat format = op.out_format;
  const bool plain = format == Float16 || format == Float16_b || format == Float32 ||
                     (target.features.wide_accumulation && (format == Int8 || format == Int32));
  findings.require(plain, "untilize-op", "{} cannot untilize {}", target.arch, format)
      .help("make its out_df Float16, Float16_b or Float32");
  findings.require(op.blocking.order == UblockOrder::r, "untilize-op",
                   "it untilizes, so its ublock_order must be r");
}

void check_gradient(const Op& op, const Target& target, Findings& findings) {
  const bool copies = op.kind == OpKind::nop || op.kind == OpKind::datacopy;
  const bool basic = copies || op.kind == OpKind::matmul;
  findings.require((basic || op.kind == OpKind::multiply || target.features.gradient_on_any_op) &&
                       op.kind != OpKind::maximum && !op.kind.is<chip::SparseMatmul>(),
                   "gradient-op", "on {}, {} cannot accumulate gradients", target.arch,
                   op.kind.label());
  findings.require(basic || !transposes(op.operands.front().tms), "gradient-op",
                   "only a matmul or a nop can both transpose and accumulate gradients");
  findings.require(op.intermed_format == op.out_format, "gradient-op",
                   "its intermed_df {} must equal its out_df {}", op.intermed_format,
                   op.out_format);
  findings.require(op.acc_format != DataFormat::Int32, "gradient-op",
                   "gradients cannot accumulate in Int32");
  require_summable(op, findings);
}

}  // namespace

Problems op_problems(const EpochOp& whole, const Platform& target) {
  const Op& op = *whole.op;
  Problems problems;
  Findings findings(problems, op);
  require_positive(findings, op.blocking);
  op.kind->check_arity(whole, findings);
  if (!findings.clean()) return problems;

  findings.require(op.buf_size_mb > 0, "size-not-positive",
                   "buf_size_mb is {}, and must be positive", op.buf_size_mb);
  require_dest_fit(op.blocking.ublock, op.acc_format, target, findings);
  findings.require(!op.kind.traits().row_order || op.blocking.order == UblockOrder::r,
                   "ublock-order", "{} makes its ublocks row by row, so ublock_order must be r",
                   op.kind);
  check_kernel_attributes(op.kind, op.attributes, op.blocking, findings);
  check_attributes(op, target, findings);
  op.kind->check(whole, target, findings);
  check_operands(op, target, findings);
  if (op.untilize_output) check_untilize(op, target, findings);
  if (op.gradient_op) check_gradient(op, target, findings);
  check_formats(whole, target, findings);
  if (!spoils_values(problems)) target.runtime->check_op(whole, findings);
  return problems;
}

}  // namespace tw
