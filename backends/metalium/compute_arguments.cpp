#include "backends/metalium/compute_arguments.h"

#include "backends/metalium/steps.h"
#include "ir/ops/model.h"

namespace tw::metalium {
namespace {

void add_sums(const EpochOp& whole, tables::Compute& table) {
  const Op& op = *whole.op;
  table.sum_steps = std::max(1, op.attributes.m_k);
  table.depth = std::max(1, op.attributes.u_kt);
  if (const auto* reduce = op.kind.as<chip::Reduce>()) {
    if (reduce->dim == Axis::z)
      table.sum_steps = reduce->z;
    else
      table.reduced = reduce->dim == Axis::r ? tables::kRow : tables::kColumn;
  }
  const chip::Product* product = op.kind.product();
  if (product == nullptr) return;
  table.sum_steps *= product->summed_slices();
  table.bias = product->bias;
  table.transposed = transposes(op.operands[1].tms);
  table.depthwise = op.kind.is<chip::Depthwise>();
  table.by_columns = table.depthwise != 0 || product->min_buffer_input == 1;
  table.by_ublock = product->min_buffer_input.has_value();
  if (const auto* sparse = op.kind.as<chip::SparseMatmul>()) {
    const IndexFormat format = IndexFormat::of(*sparse, op.attributes.u_kt, op.blocking);
    table.strips = table.sum_steps * operand_scan(whole, 1).blocking.t;
    table.pointer_bits = format.pointer_bits;
    table.ublock_bits = format.ublock_bits;
    table.depth_bits = field_bits_for(op.attributes.u_kt);
  }
}

tables::Intake operand_table(const Op& op, std::size_t operand, const OperandLayout& layout) {
  tables::Intake table{};
  table.period = op.operands[operand].kernel_broadcast;
  table.per_slice = op.operands[operand].kernel_broadcast_per_t;
  if (layout.delivery == Delivery::held_whole) {
    table.held = layout.buffer.tiles;
    if (table.period == 0 || table.period > table.held) table.period = table.held;
  }
  if (const auto* splice = op.kind.as<chip::Splice>()) {
    const auto [index, length, stride] = splice->turns[operand];
    const std::int64_t unit = splice->unit_ublocks(op.blocking);
    table.skip_before = index * unit;
    table.length = length * unit;
    table.skip_after = (stride - length) * unit;
  }
  return table;
}

}  // namespace

std::vector<tables::Word> compute_arguments(const EpochOp& whole, const CoreLayout& layout,
                                            int inputs) {
  const Op& op = *whole.op;
  const std::vector<tables::Step> steps = steps_of(whole).steps;
  tables::Compute table{};
  table.inputs = inputs;
  table.slices = op.blocking.t;
  table.rows = op.blocking.mblock.rows;
  table.cols = op.blocking.mblock.cols;
  table.ublock_rows = op.blocking.ublock.rows;
  table.ublock_cols = op.blocking.ublock.cols;
  table.operands = op.operands.size();
  table.steps = steps.size();
  add_sums(whole, table);

  std::vector<tables::Word> words;
  append_words(words, table);
  for (std::size_t operand = 0; operand < op.operands.size(); ++operand)
    append_words(words, operand_table(op, operand, layout.operands[operand]));
  for (const tables::Step& step : steps) append_words(words, step);
  return words;
}

}  // namespace tw::metalium
