#include "ir/text/fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>
#include <utility>

#include "ir/text/spelling.h"
#include "ir/text/write_values.h"
#include "support/yaml.h"

namespace tw {
namespace {

void add_blocks(Fields& fields, const Blocking& blocking) {
  add(fields, "t", blocking.t);
  add(fields, "mblock", blocking.mblock);
  add(fields, "ublock", blocking.ublock);
  add(fields, "ublock_order", blocking.order);
}

void add_tms(Fields& fields, std::size_t operand, std::span<const Tm> tms) {
  if (!tms.empty() && tms.front().kind == TmKind::unpad) {
    const Extent tiles = tms.front().tiles;
    fields.push_back({fmt::format("input_{}_unpad", operand),
                      fmt::format("{{rt: {}, ct: {}}}", tiles.rows, tiles.cols)});
    tms = tms.subspan(1);
  }
  if (!tms.empty()) fields.push_back({fmt::format("input_{}_tms", operand), list_of(tms)});
}

void add_per_operand(Fields& fields, const char* key, const Op& op, int Operand::* field) {
  if (std::ranges::any_of(op.operands, [&](const Operand& each) { return each.*field != 0; })) {
    fields.push_back({key, list_of(op.operands, field)});
  }
}

void add_pops(Fields& fields, const char* key, const std::vector<int>& popped) {
  if (popped.empty()) return;
  fields.push_back(
      {key, list_of(popped, [](int index) { return Register{Register::Kind::intermed, index}; })});
}

}  // namespace

Fields attribute_fields_of(const ChipOp& kind, const Attributes& attributes, AttributeOwner owner) {
  Fields fields;
  for_each_attribute(
      kind, attributes, owner,
      [&](std::string_view key, Presence presence, const auto& value, const auto& usual) {
        const bool may_omit = presence == Presence::optional ||
                              (presence == Presence::stated && owner == AttributeOwner::node);
        if (!may_omit || value != usual) add(fields, key, value);
      });
  if (attributes.has_relu()) {
    add(fields, "relu_en", true);
    add(fields, "relu_mode", attributes.relu_mode);
  }
  if (attributes.has_relu() || attributes.relu_threshold < 0)
    add(fields, "relu_threshold", attributes.relu_threshold);
  return fields;
}

Fields fields_of(const Queue& queue) {
  Fields fields;
  add(fields, "input", queue.input);
  add(fields, "type", queue.kind);
  add(fields, "entries", queue.entries);
  add(fields, "grid_size", queue.blocking.grid);
  add_blocks(fields, queue.blocking);
  add_unless(fields, "tile_dim", queue.tile, kFullTile);
  add(fields, "df", queue.format);
  add_unless(fields, "layout", queue.layout);
  add_unless(fields, "input_tms", queue.input_tms);
  add_unless(fields, "alias", queue.alias);
  add(fields, "target_device", queue.device);
  add(fields, "loc", queue.memory);
  add(fields, word_of(queue.memory), queue.allocations);
  add_unless(fields, "read_ports", queue.read_ports);
  add_unless(fields, "write_ports", queue.write_ports);
  return fields;
}

Fields fields_of(const Op& op) {
  Fields fields;
  add(fields, "type", op.kind.type());
  add(fields, "grid_loc", Extent{op.location.row, op.location.col});
  add(fields, "grid_size", op.blocking.grid);
  add_unless(fields, "grid_transpose", op.grid_transpose);
  fields.push_back({"inputs", list_of(op.operands, &Operand::name)});
  add_unless(fields, "forked_dram_inputs", op.forked_dram_inputs);
  add_blocks(fields, op.blocking);
  add_unless(fields, "tile_dim", op.tile, kFullTile);
  add(fields, "buf_size_mb", op.buf_size_mb);
  add_per_operand(fields, "input_buf_min_size_tiles", op, &Operand::buffer_tiles);
  add_per_operand(fields, "input_dram_io_buf_size_tiles", op, &Operand::dram_io_tiles);
  add_unless(fields, "overlay_size", static_cast<int>(op.overlay_size.count));
  fields.push_back({"in_df", list_of(op.operands, &Operand::format)});
  add(fields, "out_df", op.out_format);
  add(fields, "intermed_df", op.intermed_format);
  add(fields, "acc_df", op.acc_format);
  add(fields, "math_fidelity", op.fidelity);
  add_unless(fields, "untilize_output", op.untilize_output);
  add_unless(fields, "gradient_op", op.gradient_op);
  for (std::size_t index = 0; index < op.operands.size(); ++index) {
    add_tms(fields, index, op.operands[index].tms);
  }
  return fields;
}

Fields attribute_fields_of(const Op& op) {
  Fields fields = attribute_fields_of(op.kind, op.attributes, AttributeOwner::op);
  if (const auto* fused = op.kind.as<chip::Fused>())
    fields.insert(fields.begin(), {"fused_op_id", text_of(fused->id.value_or(0))});
  const auto* splice = op.kind.as<chip::Splice>();
  for (std::size_t input = 0; splice != nullptr && input < splice->turns.size(); ++input) {
    const auto [index, length, stride] = splice->turns[input];
    add(fields, fmt::format("input{}", input), std::vector{index, length, stride});
  }
  for (const bool per_t : {false, true}) {
    Fields periods;
    for (std::size_t index = 0; index < op.operands.size(); ++index) {
      const Operand& operand = op.operands[index];
      if (operand.kernel_broadcast_per_t != per_t) continue;
      add_unless(periods, fmt::format("input_{}", index), operand.kernel_broadcast);
    }
    if (periods.empty()) continue;
    fields.push_back({per_t ? "kernel_broadcast_per_t" : "kernel_broadcast", flow_map(periods)});
  }
  return fields;
}

Fields fields_of(const SubOp& step) {
  Fields fields;
  add(fields, "type", step.kind.type());
  fields.push_back({"inputs", list_of(step.operands, &SubOperand::source)});
  for (std::size_t index = 0; index < step.operands.size(); ++index) {
    add_tms(fields, index, step.operands[index].tms);
  }
  const Fields attributes =
      attribute_fields_of(step.kind, step.attributes, AttributeOwner::fused_step);
  if (!attributes.empty()) fields.push_back({"attributes", flow_map(attributes)});
  if (const auto* binary = step.kind.as<chip::Binary>())
    add_unless(fields, "zero_point", binary->zero_point);
  add_pops(fields, "pop", step.pop);
  add_pops(fields, "pop_last", step.pop_last);
  add(fields, "mblock", step.mblock);
  add(fields, "ublock", step.ublock);
  add(fields, "output", step.output);
  return fields;
}

std::string flow_map(const Fields& fields) {
  std::string text;
  for (const Field& field : fields) {
    text += (text.empty() ? "" : ", ") + field.key + ": " + field.value;
  }
  return '{' + text + '}';
}

std::string flow_list(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (text.empty() ? "" : ", ") + item;
  return '[' + text + ']';
}

}  // namespace tw
