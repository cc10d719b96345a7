#include "ir/text/read_ops.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/text/read_values.h"
#include "ir/limits.h"

namespace tw {
namespace {

using yaml::Node;

// The backend knows the keys of an operand by substring.
bool is_operand_key(std::string_view key, std::string_view what) {
  return key.find("input") != std::string_view::npos && key.find(what) != std::string_view::npos;
}
bool is_tms_key(std::string_view key) { return is_operand_key(key, "tms"); }
bool is_edge_key(std::string_view key) { return is_tms_key(key) || is_operand_key(key, "pad"); }
bool is_splice_key(std::string_view key) { return key.starts_with("input"); }

std::span<const Node> operand_names(const Node& op) {
  const std::span<const Node> names = op.at("inputs").items();
  if (names.size() > kMaxListLength) {
    refuse(op, "too-large", fmt::format("an op may list {} inputs", kMaxListLength));
  }
  return names;
}

void read_relu(const Node& map, Attributes& attributes) {
  bool enabled = false;
  ReluMode mode = ReluMode::none;
  float threshold = 0;
  read_optional(map, "relu_en", enabled);
  read_optional(map, "relu_mode", mode);
  read_optional(map, "relu_threshold", threshold);
  if (enabled) attributes.relu_mode = mode == ReluMode::none ? ReluMode::min : mode;
  // A negative threshold breaks a rule even when it is not used.
  if (enabled || threshold < 0) attributes.relu_threshold = threshold;
}

/// Reads what `for_each_attribute` lists, and ReLU. Refuses any key beyond those and `known`.
Attributes read_attributes(const Node& owner_node, OpKind kind, AttributeOwner owner,
                           std::vector<std::string_view> known) {
  Attributes attributes;
  const Node* map = owner_node.find("attributes");
  for_each_attribute(
      kind, owner,
      [&](std::string_view key, Presence presence, auto& field) {
        known.push_back(key);
        const Node* entry = presence == Presence::required ? &owner_node.at("attributes").at(key)
                            : map != nullptr               ? map->find(key)
                                                           : nullptr;
        // The id needs the file's table, and `sfpu_op: invalid` is how generators say none.
        if (entry == nullptr || key == "fused_op_id") return;
        if (key == "sfpu_op" && entry->as_string() == "invalid") return;
        read_into(*entry, field);
      },
      attributes);
  if (map == nullptr) return attributes;
  known.insert(known.end(), {"relu_en", "relu_mode", "relu_threshold"});
  refuse_unknown_keys(*map, known, kind == OpKind::splice ? is_splice_key : nullptr);
  read_relu(*map, attributes);
  return attributes;
}

void read_kernel_broadcasts(const Node& entry, std::vector<Operand>& operands) {
  for (const Node& period : entry.entries()) {
    Operand& operand = operands[operand_in_key(period, operands.size())];
    if (operand.kernel_broadcast != 0) {
      refuse(period, "duplicate-name", "this input is given a kernel broadcast twice");
    }
    operand.kernel_broadcast = read<int>(period);
    operand.kernel_broadcast_per_t =
        operand.kernel_broadcast != 0 && entry.key() == "kernel_broadcast_per_t";
  }
}

/// The attributes that speak of operands, and older spellings.
void read_irregular_attributes(const Node& map, FusedIds& ids, Op& op) {
  for (const Node& entry : map.entries()) {
    const std::string& key = entry.key();
    if (key.starts_with("kernel_broadcast")) {
      read_kernel_broadcasts(entry, op.operands);
    } else if (key == "single_tile") {
      for (const Node& index : entry.items()) {
        op.operands[index.as_int(0, static_cast<int>(op.operands.size()) - 1)].kernel_broadcast = 1;
      }
    } else if (key == "srnd_fpu_en" && entry.as_bool()) {
      op.attributes.stoch_rnd_mode = StochasticRounding::fpu;
    } else if (key == "fused_op_id") {
      op.attributes.fused_op_id = ids.number_of(entry.as_string());
    } else if (is_splice_key(key)) {
      const std::span<const Node> values = entry.items(3);
      op.attributes.splice.resize(op.operands.size());
      op.attributes.splice[operand_in_key(entry, op.operands.size())] = {
          read<int>(values[0]), read<int>(values[1]), read<int>(values[2])};
    }
  }
}

template <class Field>
void read_per_operand(const Node& list, std::vector<Operand>& operands, Field Operand::* field) {
  if (list.items().size() != operands.size()) {
    refuse(list, "list-length",
           fmt::format("it lists {} values for {} inputs", list.items().size(), operands.size()));
  }
  for (std::size_t index = 0; index < operands.size(); ++index) {
    read_into(list.items()[index], operands[index].*field);
  }
}

/// A list of buffer sizes may be empty, and the backend never looks past the last input.
void read_buffer_sizes(const Node* list, std::vector<Operand>& operands, int Operand::* field) {
  if (list == nullptr || list->items().empty()) return;
  if (list->items().size() < operands.size()) read_per_operand(*list, operands, field);
  for (std::size_t index = 0; index < operands.size(); ++index) {
    read_into(list->items()[index], operands[index].*field);
  }
}

void read_padding(const Node& entry, Tms& tms) {
  const bool unpads = is_operand_key(entry.key(), "unpad");
  constexpr auto kKeys = word_list("rt", "ct", "pad_value");
  refuse_unknown_keys(entry, std::span(kKeys).first(unpads ? 2 : 3));
  Tm tm{.kind = unpads ? TmKind::unpad : TmKind::pad};
  read_optional(entry, "rt", tm.tiles.rows);
  read_optional(entry, "ct", tm.tiles.cols);
  read_optional(entry, "pad_value", tm.value);
  if (tm.tiles == Extent{0, 0}) return;
  if (contains(tms, tm.kind)) refuse(entry, "tm-placement", "this input is given padding twice");
  tms.insert(unpads ? tms.begin() : tms.end(), tm);
}

std::vector<Operand> read_operands(const Node& op) {
  std::vector<Operand> operands;
  for (const Node& name : operand_names(op)) operands.push_back({.name = name.as_string()});
  read_per_operand(op.at("in_df"), operands, &Operand::format);
  read_buffer_sizes(op.find("input_buf_min_size_tiles"), operands, &Operand::buffer_tiles);
  read_buffer_sizes(op.find("input_dram_io_buf_size_tiles"), operands, &Operand::dram_io_tiles);
  for (const Node& entry : op.entries()) {
    if (!is_tms_key(entry.key())) continue;
    append_tms(entry, operands[operand_in_key(entry, operands.size())].tms);
  }
  for (const Node& entry : op.entries()) {
    if (is_tms_key(entry.key()) || !is_edge_key(entry.key())) continue;
    read_padding(entry, operands[operand_in_key(entry, operands.size())].tms);
  }
  return operands;
}

Register read_register(const Node& node) {
  const std::string_view name = node.as_string();
  for (const auto kind : {Register::Kind::dest, Register::Kind::output}) {
    if (name == word_of(kind)) return {kind};
  }
  for (const auto kind : {Register::Kind::input, Register::Kind::intermed}) {
    if (!name.starts_with(word_of(kind))) continue;
    const auto index = yaml::parse_integer(name.substr(word_of(kind).size()));
    if (index && *index >= 0 && *index < kMaxListLength) return {kind, static_cast<int>(*index)};
  }
  refuse(node, "unknown-value", "a step names inputN, intermedN, dest or output");
}

/// Some files also pop inputs, which the kernel does anyway.
std::vector<int> read_pops(const Node* list) {
  std::vector<int> popped;
  if (list == nullptr) return popped;
  for (const Node& item : list->items()) {
    const Register reg = read_register(item);
    if (reg.kind == Register::Kind::intermed) {
      popped.push_back(reg.index);
    } else if (list->key() == "pop_last") {
      refuse(item, "unknown-value", "pop_last names intermediates only");
    }
  }
  return popped;
}

SubOp read_step(const Node& entry) {
  refuse_unknown_keys(entry,
                      word_list("type", "inputs", "output", "mblock", "ublock", "pop", "pop_last",
                                "zero_point", "attributes"),
                      is_tms_key);
  SubOp step{.name = entry.key(),
             .kind = read<OpKind>(entry.at("type")),
             .output = read_register(entry.at("output")),
             .mblock = read<Extent>(entry.at("mblock")),
             .ublock = read<Extent>(entry.at("ublock")),
             .pop = read_pops(entry.find("pop")),
             .pop_last = read_pops(entry.find("pop_last")),
             .line = {entry.line()}};
  bound_size(entry, {.mblock = step.mblock, .ublock = step.ublock});
  if (step.kind == OpKind::fused_op) refuse(entry, "fused-step", "fused ops do not nest");
  step.attributes = read_attributes(entry, step.kind, AttributeOwner::fused_step, {});
  read_optional(entry, "zero_point", step.attributes.zero_point);
  for (const Node& name : operand_names(entry)) step.operands.push_back({read_register(name)});
  for (const Node& field : entry.entries()) {
    if (!is_tms_key(field.key())) continue;
    append_tms(field, step.operands[operand_in_key(field, step.operands.size())].tms);
  }
  return step;
}

}  // namespace

int FusedIds::number_of(const std::string& id) {
  const auto number = yaml::parse_integer(id);
  if (number && *number >= 0 && *number <= std::numeric_limits<int>::max()) {
    return static_cast<int>(*number);
  }
  const int next = std::numeric_limits<int>::max() - static_cast<int>(words_.size());
  return words_.emplace(id, next).first->second;
}

Op read_op(const Node& entry, FusedIds& ids) {
  refuse_unknown_keys(
      entry,
      word_list("type", "grid_loc", "grid_size", "inputs", "in_df", "out_df", "intermed_df",
                "acc_df", "math_fidelity", "t", "mblock", "ublock", "ublock_order", "buf_size_mb",
                "attributes", "tile_dim", "untilize_output", "grid_transpose", "gradient_op",
                "input_buf_min_size_tiles", "input_dram_io_buf_size_tiles", "overlay_size",
                "forked_dram_inputs"),
      is_edge_key);
  Op op{.name = entry.key(),
        .kind = read<OpKind>(entry.at("type")),
        .operands = read_operands(entry),
        .blocking = read_blocking(entry),
        .buf_size_mb = read<int>(entry.at("buf_size_mb")),
        .out_format = read<DataFormat>(entry.at("out_df")),
        .intermed_format = read<DataFormat>(entry.at("intermed_df")),
        .fidelity = read<Fidelity>(entry.at("math_fidelity")),
        .line = {entry.line()}};
  read_into(entry.at("ublock_order"), op.blocking.order);
  if (op.kind != OpKind::ethernet_datacopy || entry.find("grid_loc") != nullptr) {
    const auto [row, col] = read<Extent>(entry.at("grid_loc"));
    op.location = {row, col};
  }
  read_optional(entry, "acc_df", op.acc_format);
  op.tile = read_tile(entry);
  read_optional(entry, "untilize_output", op.untilize_output);
  read_optional(entry, "grid_transpose", op.grid_transpose);
  read_optional(entry, "gradient_op", op.gradient_op);
  if (const Node* size = entry.find("overlay_size"))
    op.overlay_size = {std::max(size->as_int(), 0)};
  if (const Node* forks = entry.find("forked_dram_inputs")) {
    for (const Node& item : forks->items()) {
      for (const Node& fork : item.entries()) {
        op.forked_dram_inputs.push_back({fork.key(), fork.as_string()});
      }
    }
  }
  op.attributes =
      read_attributes(entry, op.kind, AttributeOwner::op,
                      {"kernel_broadcast", "kernel_broadcast_per_t", "single_tile", "srnd_fpu_en"});
  if (const Node* attributes = entry.find("attributes")) {
    read_irregular_attributes(*attributes, ids, op);
  }
  return op;
}

FusedOp read_fused_op(const Node& entry) {
  FusedOp fused{.inputs = read<int>(entry.at("inputs")),
                .intermediates = read<int>(entry.at("intermediates")),
                .line = {entry.line()}};
  read_optional(entry, "custom_kernel_path", fused.custom_kernel_path);
  int steps = 0;
  for (const Node& schedule : entry.at("schedules").items()) {
    fused.schedules.emplace_back();
    for (const Node& item : schedule.items()) {
      if (item.entries().size() != 1) item.fail_expecting("one step, as name: {...}");
      if (++steps > kMaxListLength) {
        refuse(entry, "too-large", fmt::format("a fused op may have {} steps", kMaxListLength));
      }
      fused.schedules.back().push_back(read_step(item.entries().front()));
    }
  }
  return fused;
}

}  // namespace tw
