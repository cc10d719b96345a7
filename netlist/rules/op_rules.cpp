#include "netlist/rules/op_rules.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/findings.h"
#include "netlist/rules/format_rules.h"
#include "ir/ops/fused_rules.h"
#include "ir/ops/kernel_rules.h"

namespace tw {
namespace {

constexpr std::size_t kMaxSpliceInputs = 8;

void require_operand_count(const EpochOp& whole, Findings& findings) {
  const Op& op = *whole.op;
  const Attributes& attributes = op.attributes;
  const std::size_t given = op.operands.size();
  if (op.kind == OpKind::splice) {
    findings.require(given >= 1 && given <= kMaxSpliceInputs, "operand-count",
                     "a splice takes 1 to {} inputs, and it has {}", kMaxSpliceInputs, given);
    return;
  }
  int wanted = is_unary(op.kind) || op.kind == OpKind::reduce ? 1 : 2;
  std::string_view why;
  if (op.kind == OpKind::fused_op) {
    if (whole.fused == nullptr) return;
    wanted = whole.fused->inputs;
    why = " with this definition";
  } else if (op.kind == OpKind::matmul || op.kind == OpKind::depthwise) {
    wanted +=
        int{attributes.bias} + int{attributes.identity || attributes.requant || attributes.dequant};
    why = attributes.bias ? " with a bias" : " without the bias attribute";
  }
  findings.require(std::cmp_equal(given, wanted) && given > 0, "operand-count",
                   "{}{} takes {} input(s), and it has {}", op.kind, why, wanted, given);
}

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
      .require(!contains(tms, TmKind::transpose) || can_transpose(op, index, target),
               "transpose-placement", "on {}, {} cannot transpose its {} input {}", target.arch,
               op.kind, op.operands[index].format, index)
      .help("transpose in a nop before it");
  findings.require(op.kind != OpKind::tilizer || tms.empty(), "tilizer-blocking",
                   "a tilizer takes no TMs");
}

void check_kernel_broadcast(const Op& op, int index, const Target& target, Findings& findings) {
  const Operand& operand = op.operands[index];
  const int period = operand.kernel_broadcast;
  if (period == 0) return;
  findings.require(period > 0, "size-not-positive", "input {} has a kernel broadcast of {} tiles",
                   index, period);
  findings.require(contains(operand.tms, TmKind::broadcast), "kernel-broadcast-tm",
                   "input {} has a kernel broadcast but no broadcast TM", index);
  const bool multiplies = op.kind == OpKind::matmul || op.kind == OpKind::depthwise;
  if (!multiplies || period == 1 || !target.features.aligned_kernel_broadcast) return;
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

void check_sparse(const Op& op, Findings& findings) {
  const SparseAttributes& sparse = op.attributes.sparse;
  findings.require(
      sparse.num_sparse_tiles > 0 && sparse.num_index_tiles > 0 && sparse.fracture_factor > 0,
      "missing-attribute",
      "a sparse matmul needs positive num_sparse_tiles, num_index_tiles and fracture_factor");
  findings.require(!op.attributes.accumulate, "sparse-matmul", "it cannot also accumulate over t");
  const Operand& index = op.operands[2];
  findings.require(is_raw(index.format), "sparse-matmul",
                   "its index input is {}, and must be in a Raw format", index.format);
  findings.require(index.tms.empty() || index.tms.front().kind == TmKind::broadcast ||
                       index.tms.front().kind == TmKind::unpad,
                   "sparse-matmul", "the TMs of its index input must start with a broadcast");
  findings.require(sparse.num_nz_strips.empty() ||
                       std::cmp_equal(sparse.num_nz_strips.size(), op.blocking.grid.area()),
                   "sparse-matmul", "num_nz_strips lists {} values for {} cores",
                   sparse.num_nz_strips.size(), op.blocking.grid.area());

  // An index word has 16 bits for a tile's pointer, its row in the ublock and its k.
  if (sparse.indices_len > 0 || op.attributes.u_kt <= 0) return;
  constexpr int kWordBits = 16;
  const auto bits_for = [](int count) {
    return static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1)));
  };
  const int pointer_bits = sparse.sparse_tile_ptr_bits;
  const int place_bits =
      bits_for(op.blocking.ublock.rows) + std::max(1, bits_for(op.attributes.u_kt));
  findings.require(pointer_bits >= 0 && pointer_bits + place_bits <= kWordBits, "sparse-bits",
                   "sparse_tile_ptr_bits of {} and {} bits for a place in the ublock exceed {}",
                   pointer_bits, place_bits, kWordBits);
  const int row_bits =
      sparse.sparse_ublock_idx_bits > 0 ? sparse.sparse_ublock_idx_bits : pointer_bits;
  findings.require(bits_for(op.blocking.mblock.rows) <= row_bits && row_bits <= kWordBits,
                   "sparse-bits", "{} bits cannot number its {} rows of ublocks", row_bits,
                   op.blocking.mblock.rows);
}

void check_matmul(const Op& op, Findings& findings) {
  const Attributes& attributes = op.attributes;
  findings.require(!attributes.accumulate || attributes.z > 0, "missing-attribute",
                   "accumulate needs z, the number of t-slices to sum");
  findings.require(attributes.accumulate || attributes.z == 0, "attribute-value",
                   "z is for a matmul that has accumulate set");
  findings.require(!attributes.sfpu_op || attributes.sfpu_op == OpKind::gelu, "attribute-value",
                   "a matmul's sfpu_op can only be gelu, not {}",
                   attributes.sfpu_op.value_or(OpKind::gelu));
  if (op.is_sparse()) check_sparse(op, findings);
}

void check_splice(const Op& op, Findings& findings) {
  const std::vector<SpliceStep>& steps = op.attributes.splice;
  if (!findings.require(steps.size() == op.operands.size(), "missing-attribute",
                        "a splice needs inputN: [index, length, stride] for each input")) {
    return;
  }
  for (std::size_t input = 0; input < steps.size(); ++input) {
    const auto [index, length, stride] = steps[input];
    findings.require(index >= 0 && length > 0 && length <= stride, "splice-steps",
                     "input{} is [{}, {}, {}], and needs index >= 0 and 0 < length <= stride",
                     input, index, length, stride);
  }
}

void check_kind(const Op& op, const Target& target, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const Blocking& blocking = op.blocking;
  switch (op.kind) {
    case OpKind::matmul:
      check_matmul(op, findings);
      break;
    case OpKind::depthwise:
      findings.require(attributes.u_kt <= 1, "depthwise-u-kt", "its u_kt is {}, and must be 1",
                       attributes.u_kt);
      break;
    case OpKind::reduce:
      findings.require(attributes.dim != Axis::z || attributes.z > 0, "missing-attribute",
                       "a reduce along z needs z, the number of t-slices to combine");
      findings.require(attributes.dim == Axis::z || attributes.z == 0, "attribute-value",
                       "z is for a reduce along z");
      break;
    case OpKind::embedding:
      findings.require(
          blocking.ublock.rows == 1 &&
              attributes.num_indices == blocking.mblock.rows * std::int64_t{kTileSide},
          "embedding-blocking",
          "it has ublock {}, mblock {} and num_indices {}; it needs ublocks one tile high, and {} "
          "indices for each row of them",
          blocking.ublock, blocking.mblock, attributes.num_indices, kTileSide);
      break;
    case OpKind::splice:
      check_splice(op, findings);
      break;
    case OpKind::topk:
      findings.require(attributes.k > 0, "missing-attribute", "topk needs a positive k");
      require_dest_fit({blocking.ublock.rows, attributes.u_kt}, op.acc_format, target, findings);
      break;
    case OpKind::ethernet_datacopy:
      findings.require(target.features.ethernet, "feature-missing", "{} has no Ethernet",
                       target.arch);
      break;
    case OpKind::buffer:
      findings.require(false, "op-retired", "the backend no longer has a kernel for buffer ops")
          .help("use a nop");
      break;
    default:
      break;
  }
}

void check_attributes(const Op& op, const Target& target, Findings& findings) {
  const Attributes& attributes = op.attributes;
  const Features& features = target.features;
  const int last_operand = op.kind == OpKind::depthwise ? 0 : 1;
  const int shrunk = attributes.min_buffer_input.value_or(0);
  findings.require(shrunk <= last_operand, "attribute-value",
                   "min_buffer_input is {}, and can be at most {}", shrunk, last_operand);
  const auto require_feature = [&](bool used, bool present, std::string_view what) {
    findings.require(!used || present, "feature-missing", "{} has no {}", target.arch, what);
  };
  require_feature(attributes.l1_acc, features.l1_accumulation, "accumulation in L1 (l1_acc)");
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
  const bool spills = (op.kind == OpKind::matmul && op.attributes.m_k > 1) ||
                      (op.kind == OpKind::reduce && op.attributes.dim == Axis::z);
  findings
      .require(!spills, "untilize-op",
               "it keeps partial results in its output buffer, so it cannot untilize")
      .help("untilize in a nop after it");
}

void check_gradient(const Op& op, const Target& target, Findings& findings) {
  const bool copies = op.kind == OpKind::nop || op.kind == OpKind::datacopy;
  const bool basic = copies || op.kind == OpKind::matmul;
  findings.require((basic || op.kind == OpKind::multiply || target.features.gradient_on_any_op) &&
                       op.kind != OpKind::maximum && !op.is_sparse(),
                   "gradient-op", "on {}, {}{} cannot accumulate gradients", target.arch,
                   op.is_sparse() ? "a sparse " : "", op.kind);
  findings.require(basic || !transposes(op.operands.front().tms), "gradient-op",
                   "only a matmul or a nop can both transpose and accumulate gradients");
  findings.require(op.intermed_format == op.out_format, "gradient-op",
                   "its intermed_df {} must equal its out_df {}", op.intermed_format,
                   op.out_format);
  findings.require(op.acc_format != DataFormat::Int32, "gradient-op",
                   "gradients cannot accumulate in Int32");
}

}  // namespace

int dest_capacity(DataFormat acc_format, const Target& target) {
  return is_wide(acc_format) ? target.core.dest_tiles / 2 : target.core.dest_tiles;
}

bool can_transpose(const Op& op, int operand, const Target& target) {
  if (op.kind == OpKind::matmul) return operand == 1;
  if (operand != 0 || op.operands.front().format == DataFormat::Int32) return false;
  return op.kind == OpKind::nop || op.kind == OpKind::datacopy || is_sfpu(op.kind) ||
         (is_binary(op.kind) && target.features.binary_transpose);
}

Problems op_problems(const EpochOp& whole, const Target& target) {
  const Op& op = *whole.op;
  Problems problems;
  Findings findings(problems, op);
  require_positive(findings, op.blocking);
  require_operand_count(whole, findings);
  if (!findings.clean()) return problems;

  findings.require(op.buf_size_mb > 0, "size-not-positive",
                   "buf_size_mb is {}, and must be positive", op.buf_size_mb);
  require_dest_fit(op.blocking.ublock, op.acc_format, target, findings);
  const bool row_order_only =
      op.kind == OpKind::matmul || op.kind == OpKind::reduce || op.kind == OpKind::depthwise;
  findings.require(!row_order_only || op.blocking.order == UblockOrder::r, "ublock-order",
                   "{} makes its ublocks row by row, so ublock_order must be r", op.kind);
  check_kernel_attributes(op.kind, op.attributes, op.blocking, findings);
  check_attributes(op, target, findings);
  check_kind(op, target, findings);
  check_operands(op, target, findings);
  if (op.untilize_output) check_untilize(op, target, findings);
  if (op.gradient_op) check_gradient(op, target, findings);
  check_formats(whole, target, findings);
  if (whole.fused != nullptr) check_fused(op, *whole.fused, target, findings);
  return problems;
}

}  // namespace tw
