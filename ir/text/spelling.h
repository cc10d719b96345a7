#pragma once

// How a netlist spells its enums and optional keys. The reader and the writer share these tables.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "netlist/netlist.h"

namespace tw {

template <class... Words>
constexpr auto word_list(Words... words) {
  return std::array<std::string_view, sizeof...(Words)>{words...};
}

// Each in the order of its enum.
constexpr auto words_of(Axis) { return word_list("z", "r", "c"); }
constexpr auto words_of(UblockOrder) { return word_list("r", "c"); }
constexpr auto words_of(QueueKind) { return word_list("queue", "ram"); }
constexpr auto words_of(Memory) { return word_list("dram", "host"); }
constexpr auto words_of(QueueLayout) { return word_list("tilized", "flat"); }
constexpr auto words_of(ReluMode) { return word_list("none", "min", "max"); }
constexpr auto words_of(ReduceKind) { return word_list("sum", "avg", "max"); }
constexpr auto words_of(VectorMode) { return word_list("rc", "r", "c"); }
constexpr auto words_of(SfpuThread) { return word_list("math", "pack"); }
constexpr auto words_of(StochasticRounding) { return word_list("none", "fpu", "pack", "all"); }
constexpr auto words_of(SpliceGranularity) { return word_list("ublock", "t"); }
constexpr auto words_of(TopkSort) { return word_list("max", "argmax"); }
constexpr auto words_of(Declare::Scope) { return word_list("param", "var", "staticvar"); }
constexpr auto words_of(Assign::Operation) {
  return word_list("set", "add", "mul", "inc", "incwrap");
}
constexpr auto words_of(Register::Kind) { return word_list("input", "intermed", "dest", "output"); }

template <class Enum>
constexpr std::string_view word_of(Enum value) {
  return words_of(value)[static_cast<std::size_t>(value)];
}

[[nodiscard]] inline std::string to_string(Register reg) {
  const bool numbered = reg.kind == Register::Kind::input || reg.kind == Register::Kind::intermed;
  return std::string(word_of(reg.kind)) + (numbered ? std::to_string(reg.index) : "");
}

using SettingField = std::optional<ProgramValue> QueueSetting::*;
inline constexpr auto kSettingKeys = std::to_array<std::pair<std::string_view, SettingField>>({
    {"prologue", &QueueSetting::prologue},
    {"epilogue", &QueueSetting::epilogue},
    {"zero", &QueueSetting::zero},
    {"read_only", &QueueSetting::read_only},
    {"rd_ptr_local", &QueueSetting::rd_ptr_local},
    {"rd_ptr_global", &QueueSetting::rd_ptr_global},
    {"wr_ptr_global", &QueueSetting::wr_ptr_global},
    {"rd_ptr_autoinc", &QueueSetting::rd_ptr_autoinc},
    {"global_rdptr_autoinc", &QueueSetting::global_rdptr_autoinc},
    {"global_wrptr_autoinc", &QueueSetting::global_wrptr_autoinc},
});

/// Whose `attributes` these are: a step of a fused op takes fewer than an op.
enum class AttributeOwner : std::uint8_t { op, fused_step };

/// Whether an attribute may be left out.
enum class Presence : std::uint8_t {
  optional,
  stated,    ///< It may be, but we write it even at its default.
  required,  ///< The backend has no default.
};

/// Calls `visit(key, presence, fields...)` for each one-valued attribute that the backend takes on
/// this kind of op, with that field of each of `values`. The order is one that the backend accepts:
/// it wants `z` after `dim` and `accumulate`.
template <class Visit, class... Values>
void for_each_attribute(OpKind kind, AttributeOwner owner, Visit visit, Values&... values) {
  using enum Presence;
  const bool is_op = owner == AttributeOwner::op;
  const bool fused = kind == OpKind::fused_op;
  const auto is = [&](OpKind wanted) { return kind == wanted || fused; };
  const auto own = [&](Presence presence) { return fused ? optional : presence; };

  if (fused) visit("fused_op_id", required, values.fused_op_id...);
  if (is(OpKind::reduce)) {
    visit("dim", own(required), values.dim...);
    visit("type", own(required), values.type...);
  }
  visit("m_k", optional, values.m_k...);
  visit("u_kt", optional, values.u_kt...);
  visit("vector", optional, values.vector...);
  if (is(OpKind::dropout)) {
    visit("p", own(stated), values.p...);
    visit("seed", own(stated), values.seed...);
  }
  if (is(OpKind::lrelu)) visit("slope", own(stated), values.slope...);
  if (is(OpKind::power)) visit("exp", own(stated), values.exp...);
  if (!is_op) return;

  visit("approximate_mode", optional, values.approximate_mode...);
  visit("bias", optional, values.bias...);
  visit("accumulate", optional, values.accumulate...);
  visit("sfpu_op", optional, values.sfpu_op...);
  visit("stoch_rnd_mode", optional, values.stoch_rnd_mode...);
  visit("zero_point", optional, values.zero_point...);
  visit("dest_device", optional, values.dest_device...);
  visit("ingress_channels", optional, values.ingress_channels...);
  visit("egress_channels", optional, values.egress_channels...);
  if (is(OpKind::matmul) || kind == OpKind::reduce) visit("z", optional, values.z...);
  if (kind == OpKind::matmul || is_sfpu(kind)) {
    visit("sfpu_execution_thread", optional, values.sfpu_execution_thread...);
  }
  if (kind == OpKind::matmul || kind == OpKind::depthwise) {
    visit("l1_acc", optional, values.l1_acc...);
  }
  if (kind == OpKind::matmul) {
    visit("requant", optional, values.requant...);
    visit("dequant", optional, values.dequant...);
  }
  if (is(OpKind::matmul) || kind == OpKind::depthwise || kind == OpKind::buffer) {
    visit("min_buffer_input", optional, values.min_buffer_input...);
  }
  if (is(OpKind::matmul)) {
    visit("identity", optional, values.identity...);
    visit("num_sparse_tiles", optional, values.sparse.num_sparse_tiles...);
    visit("act_t", optional, values.sparse.act_t...);
    visit("fracture_factor", optional, values.sparse.fracture_factor...);
    visit("indices_len", optional, values.sparse.indices_len...);
    visit("num_columns", optional, values.sparse.num_columns...);
    visit("starting_row", optional, values.sparse.starting_row...);
  }
  if (is(OpKind::matmul) || kind == OpKind::buffer) {
    visit("num_index_tiles", optional, values.sparse.num_index_tiles...);
    visit("sparse_tile_ptr_bits", optional, values.sparse.sparse_tile_ptr_bits...);
    visit("sparse_ublock_idx_bits", optional, values.sparse.sparse_ublock_idx_bits...);
    visit("num_nz_strips", optional, values.sparse.num_nz_strips...);
  }
  if (kind == OpKind::splice) visit("granularity", stated, values.granularity...);
  if (kind == OpKind::embedding) visit("num_indices", optional, values.num_indices...);
  if (kind == OpKind::topk) {
    visit("k", stated, values.k...);
    visit("sort", required, values.sort...);
    visit("kreduce", optional, values.kreduce...);
  }
}

}  // namespace tw
