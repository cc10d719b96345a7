#include <fmt/format.h>

#include "balancer/overrides.h"
#include "support/yaml.h"

namespace tw {
namespace {

/// The entries of one map, as `key: value`.
class Settings {
 public:
  void add(const PrecisionPins& pins) {
    add("format", pins.format);
    add("weight_format", pins.weight_format);
    add("input_format", pins.input_format);
    add("fidelity", pins.fidelity);
    add("accumulator", pins.accumulator);
    add("approximate", pins.approximate);
  }

  void add(const OpPins& pins) {
    add("grid", pins.grid);
    add("mblock", pins.mblock);
    add("ublock", pins.ublock);
    add("u_kt", pins.u_kt);
    add("streaming", pins.streaming);
    if (!pins.place) return;
    put("place", Extent{pins.place->corner.row, pins.place->corner.col});
    if (pins.place->transposed) put("grid_transpose", true);
  }

  void add(const Overrides::Buffer& entry) {
    const bool is_queue = entry.buffer.kind == BufferKind::queue;
    put("from", yaml::scalar(entry.from));
    put("to", yaml::scalar(entry.to));
    add("operand", entry.operand);
    put("kind", is_queue ? "queue" : "nop");
    if (!is_queue) put("count", entry.buffer.count);
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("{{{}}}", fmt::join(entries_, ", "));
  }

 private:
  template <class Value>
  void add(std::string_view key, const std::optional<Value>& value) {
    if (value) put(key, *value);
  }

  template <class Value>
  void put(std::string_view key, const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      put(key, name_of(value));
    } else if constexpr (std::is_same_v<Value, Extent>) {
      put(key, fmt::format("[{}, {}]", value.rows, value.cols));
    } else if constexpr (std::is_same_v<Value, Streaming>) {
      put(key, fmt::format("{{{}: {}}}", value.axis == Axis::r ? 'r' : 'c', value.factor));
    } else {
      entries_.push_back(fmt::format("{}: {}", key, value));
    }
  }

  std::vector<std::string> entries_;
};

std::string map_of(const auto&... parts) {
  Settings settings;
  (settings.add(parts), ...);
  return settings.text();
}

}  // namespace

std::string to_yaml(const Overrides& overrides) {
  std::string text = "format_version: 1\n";
  if (overrides.defaults != PrecisionPins{})
    text += "defaults: " + map_of(overrides.defaults) + '\n';
  if (!overrides.ops.empty()) text += "ops:\n";
  for (const Overrides::Ops& entry : overrides.ops) {
    text +=
        fmt::format("  {}: {}\n", yaml::scalar(entry.pattern), map_of(entry.pins, entry.precision));
  }
  if (!overrides.epoch_breaks.empty()) text += "epoch_breaks:\n";
  for (const Overrides::EpochBreak& entry : overrides.epoch_breaks)
    text += fmt::format("  - {}\n", yaml::scalar(entry.pattern));
  if (!overrides.buffers.empty()) text += "buffers:\n";
  for (const Overrides::Buffer& entry : overrides.buffers) text += "  - " + map_of(entry) + '\n';
  return text;
}

}  // namespace tw
