#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "balancer/overrides.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "support/yaml.h"

namespace tw {
namespace {

constexpr int kFormatVersion = 1;
constexpr int kMaxSize = 1 << 15;  // Of any one grid, block or factor, so that products fit an int.
constexpr int kMaxNops = 64;

/// `[2, 4]`, or `2x4` as the command line spells it.
Extent read_pair(const yaml::Node& node, int least) {
  if (!node.is_scalar()) {
    const auto items = node.items(2);
    return {items[0].as_int(least, kMaxSize), items[1].as_int(least, kMaxSize)};
  }
  const std::string_view text = node.as_string();
  const std::size_t cross = text.find_first_of("xX");
  const auto number = [&](std::string_view digits) {
    const std::optional<std::int64_t> value = yaml::parse_integer(digits);
    if (cross == std::string_view::npos || !value || *value < least || *value > kMaxSize) {
      node.fail_expecting(fmt::format("[rows, columns], each from {} to {}", least, kMaxSize));
    }
    return static_cast<int>(*value);
  };
  return {number(text.substr(0, cross)), number(text.substr(cross + 1))};
}

Streaming read_streaming(const yaml::Node& node) {
  if (node.is_scalar() && (equal_ignoring_case(node.as_string(), "none") ||
                           equal_ignoring_case(node.as_string(), "false"))) {
    return {};
  }
  if (!node.is_map() || node.entries().size() != 1) node.fail_expecting("{r: N}, {c: N} or none");
  node.allow_keys({"r", "c"});
  const yaml::Node& band = node.entries().front();
  return {band.key() == "r" ? Axis::r : Axis::c, band.as_int(1, kMaxSize)};
}

DataFormat read_format(const yaml::Node& node) {
  using enum DataFormat;
  constexpr std::array kFormats{Float32, Float16, Float16_b, Bfp8,  Bfp8_b,
                                Bfp4,    Bfp4_b,  Bfp2,      Bfp2_b};
  std::array<std::string_view, kFormats.size()> names;
  std::ranges::transform(kFormats, names.begin(), [](auto format) { return name_of(format); });
  return kFormats.at(node.as_choice(names));
}

Fidelity read_fidelity(const yaml::Node& node) {
  return static_cast<Fidelity>(node.as_choice({"LoFi", "HiFi2", "HiFi3", "HiFi4"}) + 1);
}

DataFormat read_accumulator(const yaml::Node& node) {
  using enum DataFormat;
  return std::array{Float32, Float16_b, Float16}.at(
      node.as_choice({"Float32", "Float16_b", "Float16"}));
}

class OverridesReader {
 public:
  Overrides read(const yaml::Node& root, const std::string& file) {
    if (!root.is_null() && !root.is_map()) {
      root.fail_expecting("a map of ops, epoch_breaks and buffers");
    }
    if (const yaml::Node* version = root.find("format_version");
        version != nullptr && version->as_int(1) > kFormatVersion) {
      version->fail(fmt::format("version {} is newer than this tilewright, which reads version {}",
                                version->as_int(), kFormatVersion),
                    "upgrade tilewright");
    }
    overrides_.file = file;
    collect(
        [&] { root.allow_keys({"format_version", "defaults", "ops", "epoch_breaks", "buffers"}); });
    with(root, "defaults", [&](const yaml::Node& defaults) {
      if (!defaults.is_map()) defaults.fail_expecting("settings such as {format: Bfp8_b}");
      defaults.allow_keys({"format", "weight_format", "fidelity", "approximate"});
      overrides_.defaults = read_precision(defaults);
    });
    with(root, "ops", [&](const yaml::Node& ops) {
      for (const yaml::Node& entry : ops.entries()) collect([&] { read_ops(entry); });
    });
    with(root, "epoch_breaks", [&](const yaml::Node& breaks) {
      for (const yaml::Node& item : breaks.is_scalar() ? std::span(&breaks, 1) : breaks.items()) {
        collect([&] { overrides_.epoch_breaks.push_back({item.as_string(), item.line()}); });
      }
    });
    with(root, "buffers", [&](const yaml::Node& buffers) {
      for (const yaml::Node& item : buffers.items()) collect([&] { read_buffer(item); });
    });
    if (!problems_.empty()) throw BadInput(std::move(problems_));
    return std::move(overrides_);
  }

 private:
  /// Keeps what `step` throws, so that one run reports every mistake.
  template <class Step>
  void collect(const Step& step) {
    try {
      step();
    } catch (const BadInput& error) {
      problems_.insert(problems_.end(), error.problems().begin(), error.problems().end());
    }
  }

  template <class Read>
  void with(const yaml::Node& map, std::string_view key, const Read& read) {
    if (const yaml::Node* value = map.find(key)) collect([&] { read(*value); });
  }

  void read_ops(const yaml::Node& entry) {
    if (!entry.is_map()) entry.fail_expecting("settings such as {grid: [2, 4]}");
    collect([&] {
      entry.allow_keys({"grid", "mblock", "ublock", "u_kt", "streaming", "place", "grid_transpose",
                        "format", "weight_format", "fidelity", "input_format", "accumulator",
                        "approximate"});
    });
    OpPins pins;
    with(entry, "grid", [&](const auto& node) { pins.grid = read_pair(node, 1); });
    with(entry, "mblock", [&](const auto& node) { pins.mblock = read_pair(node, 1); });
    with(entry, "ublock", [&](const auto& node) { pins.ublock = read_pair(node, 1); });
    with(entry, "u_kt", [&](const auto& node) { pins.u_kt = node.as_int(1, kMaxSize); });
    with(entry, "streaming", [&](const auto& node) { pins.streaming = read_streaming(node); });
    with(entry, "place", [&](const auto& node) {
      const Extent corner = read_pair(node, 0);
      pins.place = Spot{.corner = {corner.rows, corner.cols}};
    });
    with(entry, "grid_transpose", [&](const auto& node) {
      if (entry.find("place") == nullptr) node.fail("it needs a place", "add place: [row, column]");
      if (node.as_bool() && pins.place) pins.place->transposed = true;
    });
    overrides_.ops.push_back({entry.key(), pins, read_precision(entry), entry.line()});
  }

  PrecisionPins read_precision(const yaml::Node& entry) {
    PrecisionPins precision;
    with(entry, "format", [&](const auto& node) { precision.format = read_format(node); });
    with(entry, "weight_format",
         [&](const auto& node) { precision.weight_format = read_format(node); });
    with(entry, "fidelity", [&](const auto& node) { precision.fidelity = read_fidelity(node); });
    with(entry, "input_format",
         [&](const auto& node) { precision.input_format = read_format(node); });
    with(entry, "accumulator",
         [&](const auto& node) { precision.accumulator = read_accumulator(node); });
    with(entry, "approximate", [&](const auto& node) { precision.approximate = node.as_bool(); });
    return precision;
  }

  void read_buffer(const yaml::Node& item) {
    if (!item.is_map()) item.fail_expecting("a buffer such as {from: a, to: b, kind: nop}");
    item.allow_keys({"from", "to", "operand", "kind", "count"});
    const bool is_queue = item.at("kind").as_choice({"nop", "queue"}) == 1;
    Overrides::Buffer buffer{.from = item.at("from").as_string(),
                             .to = item.at("to").as_string(),
                             .buffer = {.kind = is_queue ? BufferKind::queue : BufferKind::nops,
                                        .count = 1,
                                        .reason = BufferReason::user},
                             .line = item.line()};
    with(item, "operand", [&](const auto& node) { buffer.operand = node.as_int(0, kMaxSize); });
    with(item, "count", [&](const auto& node) {
      if (is_queue) node.fail("a queue always holds the whole microbatch", "remove count");
      buffer.buffer.count = node.as_int(1, kMaxNops);
    });
    overrides_.buffers.push_back(std::move(buffer));
  }

  Overrides overrides_;
  Problems problems_;
};

}  // namespace

Overrides parse_overrides(std::string_view text, const std::string& file) {
  const yaml::Document document(text, file);
  return OverridesReader().read(document.root(), file);
}

Overrides read_overrides(const std::string& path) { return parse_overrides(read_file(path), path); }

}  // namespace tw
