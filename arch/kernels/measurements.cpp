#include "arch/kernels/measurements.h"

#include <algorithm>
#include <array>
#include <optional>

#include "support/table.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr double kMaxCycles = 1e15;

constexpr auto kRequired =
    std::to_array<std::string_view>({"arch", "op", "in_df", "out_df", "fidelity", "mblock_r",
                                     "mblock_c", "ublock_r", "ublock_c", "cycles"});
constexpr auto kOptional = std::to_array<std::string_view>(
    {"approximate", "t", "m_k", "u_kt", "l1_acc", "z", "nz_strips", "nz_ublocks", "nz_tiles"});

std::optional<std::string_view> parse_arch(std::string_view name) {
  for (const std::string_view arch : kArchNames) {
    if (equal_ignoring_case(arch, name)) return arch;
  }
  return std::nullopt;
}

Measurement read_row(const TableRow& row) {
  // 0 and an empty cell mean that the kernel has no such size.
  const auto factor = [&](std::string_view column) { return std::max(1, row.count(column, 0)); };
  KernelShape shape{
      .kernel = row.word("op", parse_kernel, "a kernel, such as exp, matmul_sparse or reduce_c"),
      .approximate = row.flag("approximate"),
      .in_format = row.word("in_df", parse_data_format, "a data format"),
      .out_format = row.word("out_df", parse_data_format, "a data format"),
      .fidelity = row.word("fidelity", parse_fidelity, "LoFi, HiFi2, HiFi3 or HiFi4"),
      .t = factor("t"),
      .mblock = {row.count("mblock_r", 1), row.count("mblock_c", 1)},
      .ublock = {row.count("ublock_r", 1), row.count("ublock_c", 1)},
      .m_k = factor("m_k"),
      .u_kt = factor("u_kt"),
      .z = factor("z"),
      .l1_acc = row.flag("l1_acc"),
      .nz_strips = row.count("nz_strips", 0),
      .nz_ublocks = row.count("nz_ublocks", 0),
      .nz_tiles = row.count("nz_tiles", 0)};
  shape.second_format = shape.in_format;
  // L1 cannot sum block floats.
  shape.intermed_format =
      shape.l1_acc && is_block_float(shape.out_format) ? DataFormat::Float16_b : shape.out_format;
  return {std::string(row.word("arch", parse_arch, "grayskull or wormhole_b0")), shape,
          row.number("cycles", 1, kMaxCycles)};
}

}  // namespace

std::vector<Measurement> parse_measurements(std::string_view bytes, const std::string& file) {
  std::vector<Measurement> measurements;
  read_table(bytes, file, {kRequired, kOptional},
             [&](const TableRow& row) { measurements.push_back(read_row(row)); });
  return measurements;
}

}  // namespace tw
