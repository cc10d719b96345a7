#include "ir/text/read_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/limits.h"
#include "ir/text/read_values.h"

namespace tw {
namespace {

// The backend knows the keys of an operand by substring.
bool is_operand_key(std::string_view key, std::string_view what) {
  return key.find("input") != std::string_view::npos && key.find(what) != std::string_view::npos;
}
bool is_tms_key(std::string_view key) { return is_operand_key(key, "tms"); }
bool is_edge_key(std::string_view key) { return is_tms_key(key) || is_operand_key(key, "pad"); }
bool is_splice_key(std::string_view key) { return key.starts_with("input"); }

std::span<const yaml::Node> operand_names(const yaml::Node& op) {
  const std::span<const yaml::Node> names = op.at("inputs").items();
  if (names.size() > kMaxListLength) {
    refuse_size(op, fmt::format("an op may list {} inputs", kMaxListLength));
  }
  return names;
}

void read_relu(const yaml::Node& map, Attributes& attributes) {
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

/// The keys that the backend takes on an op of this type, though they may mean nothing to it.
std::vector<std::string_view> tolerated_keys(OpKind type) {
  std::vector<std::string_view> keys{"kernel_broadcast",
                                     "kernel_broadcast_per_t",
                                     "single_tile",
                                     "srnd_fpu_en",
                                     "bias",
                                     "accumulate",
                                     "sfpu_op",
                                     "zero_point"};
  const auto add_keys_of = [&](const auto& op) {
    op.spell([&](std::string_view key, auto...) { keys.push_back(key); });
  };
  add_keys_of(chip::Ethernet{});
  if (type == OpKind::matmul || type == OpKind::buffer || type == OpKind::fused_op)
    add_keys_of(chip::SparseMatmul{});
  if (type == OpKind::fused_op)
    keys.insert(keys.end(), {"fused_op_id", "dim", "type", "p", "seed", "slope", "exp"});
  return keys;
}

void read_kernel_broadcasts(const yaml::Node& entry, std::vector<Operand>& operands) {
  for (const yaml::Node& period : entry.entries()) {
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
void read_irregular_attributes(const yaml::Node& map, Op& op) {
  for (const yaml::Node& entry : map.entries()) {
    const std::string& key = entry.key();
    if (key.starts_with("kernel_broadcast")) {
      read_kernel_broadcasts(entry, op.operands);
    } else if (key == "single_tile") {
      for (const yaml::Node& index : entry.items()) {
        op.operands[index.as_int(0, static_cast<int>(op.operands.size()) - 1)].kernel_broadcast = 1;
      }
    } else if (key == "srnd_fpu_en" && entry.as_bool()) {
      op.attributes.stoch_rnd_mode = StochasticRounding::fpu;

    } else if (is_splice_key(key)) {
      const std::span<const yaml::Node> values = entry.items(3);
      auto& turns = op.kind.get<chip::Splice>().turns;
      turns.resize(op.operands.size());
      turns[operand_in_key(entry, op.operands.size())] = {
          read<int>(values[0]), read<int>(values[1]), read<int>(values[2])};
    }
  }
}

template <class Field>
void read_per_operand(const yaml::Node& list, std::vector<Operand>& operands,
                      Field Operand::* field) {
  if (list.items().size() != operands.size()) {
    refuse(list, "list-length",
           fmt::format("it lists {} values for {} inputs", list.items().size(), operands.size()));
  }
  for (std::size_t index = 0; index < operands.size(); ++index) {
    read_into(list.items()[index], operands[index].*field);
  }
}

/// A list of buffer sizes may be empty, and the backend never looks past the last input.
void read_buffer_sizes(const yaml::Node* list, std::vector<Operand>& operands,
                       int Operand::* field) {
  if (list == nullptr || list->items().empty()) return;
  if (list->items().size() < operands.size()) read_per_operand(*list, operands, field);
  for (std::size_t index = 0; index < operands.size(); ++index) {
    read_into(list->items()[index], operands[index].*field);
  }
}

void read_padding(const yaml::Node& entry, Tms& tms) {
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

std::vector<Operand> read_operands(const yaml::Node& op) {
  std::vector<Operand> operands;
  for (const yaml::Node& name : operand_names(op)) operands.push_back({.name = name.as_string()});
  read_per_operand(op.at("in_df"), operands, &Operand::format);
  read_buffer_sizes(op.find("input_buf_min_size_tiles"), operands, &Operand::buffer_tiles);
  read_buffer_sizes(op.find("input_dram_io_buf_size_tiles"), operands, &Operand::dram_io_tiles);
  for (const yaml::Node& entry : op.entries()) {
    if (!is_tms_key(entry.key())) continue;
    append_tms(entry, operands[operand_in_key(entry, operands.size())].tms);
  }
  for (const yaml::Node& entry : op.entries()) {
    if (is_tms_key(entry.key()) || !is_edge_key(entry.key())) continue;
    read_padding(entry, operands[operand_in_key(entry, operands.size())].tms);
  }
  return operands;
}

Allocation read_allocation(const yaml::Node& item, Memory memory) {
  if (memory == Memory::host && item.is_scalar()) return {0, {item.as_int64(0, kMaxAddress)}};
  const std::span<const yaml::Node> pair = item.items(2);
  return {read<int>(pair[0]), {pair[1].as_int64(0, kMaxAddress)}};
}

Register read_register(const yaml::Node& node) {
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
std::vector<int> read_pops(const yaml::Node* list) {
  std::vector<int> popped;
  if (list == nullptr) return popped;
  for (const yaml::Node& item : list->items()) {
    const Register reg = read_register(item);
    if (reg.kind == Register::Kind::intermed) {
      popped.push_back(reg.index);
    } else if (list->key() == "pop_last") {
      refuse(item, "unknown-value", "pop_last names intermediates only");
    }
  }
  return popped;
}

SubOp read_step(const yaml::Node& entry) {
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
  read_attributes(entry, AttributeOwner::fused_step, step.kind, step.attributes);
  if (auto* binary = step.kind.as<chip::Binary>())
    read_optional(entry, "zero_point", binary->zero_point);
  for (const yaml::Node& name : operand_names(entry))
    step.operands.push_back({read_register(name)});
  for (const yaml::Node& field : entry.entries()) {
    if (!is_tms_key(field.key())) continue;
    append_tms(field, step.operands[operand_in_key(field, step.operands.size())].tms);
  }
  return step;
}

}  // namespace

void read_attributes(const yaml::Node& entry, AttributeOwner owner, ChipOp& kind,
                     Attributes& attributes) {
  const yaml::Node* map = entry.find("attributes");
  const yaml::Node* identity = map != nullptr ? map->find("identity") : nullptr;
  if (kind == OpKind::matmul && identity != nullptr && identity->as_bool())
    kind = chip::SparseMatmul{};
  std::vector<std::string_view> known;
  if (owner == AttributeOwner::op) known = tolerated_keys(kind.type());
  for_each_attribute(
      kind, attributes, owner,
      [&](std::string_view key, Presence presence, auto& value, const auto& /*usual*/) {
        known.push_back(key);
        const yaml::Node* given = presence == Presence::required ? &entry.at("attributes").at(key)
                                  : map != nullptr               ? map->find(key)
                                                                 : nullptr;
        // `sfpu_op: invalid` is how generators say none.
        if (given != nullptr && (key != "sfpu_op" || given->as_string() != "invalid"))
          read_into(*given, value);
      });
  if (map == nullptr) return;
  known.insert(known.end(), {"relu_en", "relu_mode", "relu_threshold"});
  refuse_unknown_keys(*map, known, kind.is<chip::Splice>() ? is_splice_key : nullptr);
  read_relu(*map, attributes);
}

int FusedIds::number_of(const std::string& id) {
  const auto number = yaml::parse_integer(id);
  if (number && *number >= 0 && *number <= std::numeric_limits<int>::max()) {
    return static_cast<int>(*number);
  }
  const int next = std::numeric_limits<int>::max() - static_cast<int>(words_.size());
  return words_.emplace(id, next).first->second;
}

Op read_op(const yaml::Node& entry, FusedIds& ids) {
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
  if (op.kind.traits().on_workers || entry.find("grid_loc") != nullptr) {
    const auto [row, col] = read<Extent>(entry.at("grid_loc"));
    op.location = {row, col};
  }
  read_optional(entry, "acc_df", op.acc_format);
  op.tile = read_tile(entry);
  read_optional(entry, "untilize_output", op.untilize_output);
  read_optional(entry, "grid_transpose", op.grid_transpose);
  read_optional(entry, "gradient_op", op.gradient_op);
  if (const yaml::Node* size = entry.find("overlay_size"))
    op.overlay_size = {std::max(size->as_int(), 0)};
  if (const yaml::Node* forks = entry.find("forked_dram_inputs")) {
    for (const yaml::Node& item : forks->items()) {
      for (const yaml::Node& fork : item.entries()) {
        op.forked_dram_inputs.push_back({fork.key(), fork.as_string()});
      }
    }
  }
  read_attributes(entry, AttributeOwner::op, op.kind, op.attributes);
  if (auto* fused = op.kind.as<chip::Fused>())
    fused->id = ids.number_of(entry.at("attributes").at("fused_op_id").as_string());
  if (const yaml::Node* attributes = entry.find("attributes")) {
    read_irregular_attributes(*attributes, op);
  }
  return op;
}

Queue read_queue(const yaml::Node& entry, int device) {
  refuse_unknown_keys(
      entry, word_list("input", "type", "entries", "grid_size", "t", "mblock", "ublock",
                       "ublock_order", "df", "tile_dim", "target_device", "loc", "dram", "host",
                       "layout", "input_tms", "alias", "read_ports", "write_ports"));
  Queue queue{.name = entry.key(),
              .input = entry.at("input").as_string(),
              .kind = read<QueueKind>(entry.at("type")),
              .entries = read<int>(entry.at("entries")),
              .blocking = read_blocking(entry),
              .format = read<DataFormat>(entry.at("df")),
              .device = device,
              .memory = read<Memory>(entry.at("loc")),
              .line = {entry.line()}};
  queue.tile = read_tile(entry);
  read_optional(entry, "layout", queue.layout);
  read_optional(entry, "alias", queue.alias);
  read_optional(entry, "read_ports", queue.read_ports);
  read_optional(entry, "write_ports", queue.write_ports);
  for (const yaml::Node& item : entry.at(word_of(queue.memory)).items()) {
    queue.allocations.push_back(read_allocation(item, queue.memory));
  }
  for (const yaml::Node& field : entry.entries()) {
    if (field.key() == "input_tms") append_tms(field, queue.input_tms);
  }
  if (std::abs(queue.blocking.shape().tiles() * queue.entries) > kMaxQueueTiles) {
    refuse_size(entry, fmt::format("a queue may hold {} tiles", kMaxQueueTiles));
  }
  return queue;
}

FusedOp read_fused_op(const yaml::Node& entry) {
  FusedOp fused{.inputs = read<int>(entry.at("inputs")),
                .intermediates = read<int>(entry.at("intermediates")),
                .line = {entry.line()}};
  read_optional(entry, "custom_kernel_path", fused.custom_kernel_path);
  int steps = 0;
  for (const yaml::Node& schedule : entry.at("schedules").items()) {
    fused.schedules.emplace_back();
    for (const yaml::Node& item : schedule.items()) {
      if (item.entries().size() != 1) item.fail_expecting("one step, as name: {...}");
      if (++steps > kMaxListLength) {
        refuse_size(entry, fmt::format("a fused op may have {} steps", kMaxListLength));
      }
      fused.schedules.back().push_back(read_step(item.entries().front()));
    }
  }
  return fused;
}

}  // namespace tw
