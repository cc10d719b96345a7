#pragma once

// The small values that several sections of a netlist hold. Each function throws BadInput.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ir/epoch.h"
#include "ir/text/spelling.h"
#include "support/yaml.h"

namespace tw {

void read_into(const yaml::Node& node, int& value);
void read_into(const yaml::Node& node, bool& value);
void read_into(const yaml::Node& node, float& value);
void read_into(const yaml::Node& node, std::string& value);
void read_into(const yaml::Node& node, Extent& value);
void read_into(const yaml::Node& node, std::int64_t& value);
void read_into(const yaml::Node& node, TileShape& value);
void read_into(const yaml::Node& node, DataFormat& value);
void read_into(const yaml::Node& node, Fidelity& value);
void read_into(const yaml::Node& node, OpKind& value);

template <class Enum>
  requires std::is_enum_v<Enum>
void read_into(const yaml::Node& node, Enum& value) {
  value = static_cast<Enum>(node.as_choice(words_of(value)));
}

template <class Value>
void read_into(const yaml::Node& node, std::optional<Value>& value) {
  read_into(node, value.emplace());
}

template <class Value>
void read_into(const yaml::Node& node, std::vector<Value>& values) {
  values.clear();
  for (const yaml::Node& item : node.items()) read_into(item, values.emplace_back());
}

template <class Value>
[[nodiscard]] Value read(const yaml::Node& node) {
  Value value{};  // NOLINT(bugprone-invalid-enum-default-initialization): it is overwritten.
  read_into(node, value);
  return value;
}

/// Leaves `value` as it is when `map` has no such key.
template <class Value>
void read_optional(const yaml::Node& map, std::string_view key, Value& value) {
  if (const yaml::Node* entry = map.find(key)) read_into(*entry, value);
}

/// `grid_size`, `t`, `mblock`, `ublock` and, where given, `ublock_order`.
[[nodiscard]] Blocking read_blocking(const yaml::Node& map);
/// `tile_dim`, where given.
[[nodiscard]] Extent read_tile(const yaml::Node& map);
/// Refuses a tensor beyond the limits.
void bound_size(const yaml::Node& node, const Blocking& blocking);

/// A netlist has a key of its own for an unpad, so only with `unpads` may one stand in the list.
void append_tms(const yaml::Node& list, Tms& tms, bool unpads = false);

/// The number in a key such as `input_2_tms` or `input2`. Refuses one not below `operands`.
[[nodiscard]] int operand_in_key(const yaml::Node& entry, std::size_t operands);

/// Refuses each key of `map` that is not `known` and not `also_known`. Keys may repeat.
void refuse_unknown_keys(const yaml::Node& map, std::span<const std::string_view> known,
                         bool (*also_known)(std::string_view) = nullptr);

/// Refuses `node` for breaking `rule`.
[[noreturn]] void refuse(const yaml::Node& node, std::string rule, std::string message);

[[noreturn]] void refuse_size(const yaml::Node& node, std::string message);

/// Lets reading go on after a bad op, queue or instruction, so that all are reported at once.
class ReadErrors {
 public:
  void attempt(const std::function<void()>& read_one);
  /// Throws, as `parse_netlist` does, if any attempt failed.
  void raise() const;

 private:
  Problems problems_;
  bool malformed_ = false;
};

}  // namespace tw
