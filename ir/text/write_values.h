#pragma once

#include <fmt/core.h>

#include <cmath>
#include <functional>

#include "ir/text/fields.h"
#include "support/yaml.h"

namespace tw {

// Small values as YAML: the inverse of read_values.h.

inline std::string text_of(int value) { return std::to_string(value); }
inline std::string text_of(bool value) { return value ? "true" : "false"; }
inline std::string text_of(const std::string& name) { return yaml::scalar(name); }
inline std::string text_of(Extent extent) {
  return fmt::format("[{}, {}]", extent.rows, extent.cols);
}
inline std::string text_of(DataFormat format) { return std::string(name_of(format)); }
inline std::string text_of(Fidelity fidelity) { return std::string(name_of(fidelity)); }
inline std::string text_of(OpKind kind) { return std::string(name_of(kind)); }
inline std::string text_of(std::int64_t value) { return std::to_string(value); }
inline std::string text_of(TileShape shape) {
  return fmt::format("[{}, {}, {}]", shape.t, shape.rows, shape.cols);
}
inline std::string text_of(Register reg) { return to_string(reg); }

inline std::string text_of(float value) {
  if (std::isinf(value)) return value < 0 ? "-.inf" : ".inf";
  return fmt::format("{}", value);
}

inline std::string text_of(const Allocation& allocation) {
  return fmt::format("[{}, {:#x}]", allocation.channel, allocation.address.count);
}

inline std::string text_of(const ForkedDramInput& fork) {
  return fmt::format("{{{}: {}}}", text_of(fork.queue), text_of(fork.op));
}

inline std::string text_of(const Tm& tm) {
  if (tm.kind != TmKind::pad) return to_string(tm);
  return fmt::format("pad: [{}, {}, {}]", tm.tiles.rows, tm.tiles.cols, text_of(tm.value));
}

template <class Enum>
  requires std::is_enum_v<Enum>
std::string text_of(Enum value) {
  return std::string(word_of(value));
}

template <class Value>
std::string text_of(const std::optional<Value>& value) {
  return value ? text_of(*value) : "null";
}

template <class Value>
std::string text_of(const std::vector<Value>& values);

template <class Range, class Project = std::identity>
std::string list_of(const Range& values, Project project = {}) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto& value : values) items.push_back(text_of(std::invoke(project, value)));
  return flow_list(items);
}

template <class Value>
std::string text_of(const std::vector<Value>& values) {
  return list_of(values);
}

template <class Value>
void add(Fields& fields, std::string_view key, const Value& value) {
  fields.push_back({std::string(key), text_of(value)});
}

template <class Value>
void add_unless(Fields& fields, std::string_view key, const Value& value, const Value& usual = {}) {
  if (value != usual) add(fields, key, value);
}

}  // namespace tw
