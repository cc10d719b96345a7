#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>

#include "compiler/graph/graph.h"

/// Graph JSON, as docs/graph-json.md defines it. Readers throw BadInput with every problem found.
namespace tw {

inline constexpr int kGraphFormatVersion = 1;

/// The float32 values that a graph keeps outside its JSON.
struct TensorBytes {
  std::int64_t size = 0;
  /// Fills `values` from byte `offset`. The range lies within `size`.
  std::function<void(std::int64_t offset, std::span<float> values)> read;
};

/// Opens what the graph's `tensors` key names.
using OpenTensors = std::function<TensorBytes(const std::string& name)>;

/// `file` is for messages only.
[[nodiscard]] Graph parse_graph(std::string_view text, const std::string& file,
                                const OpenTensors& open_tensors = {});

/// The same from values in memory.
[[nodiscard]] Graph graph_from(nlohmann::json document, const TensorBytes& tensors);
/// Sets `tensor_file`, if it is given, to the path of the file that the graph names under
/// `tensors`.
[[nodiscard]] Graph read_graph(const std::string& path, std::string* tensor_file = nullptr);

/// Its nodes, without their constants' values.
[[nodiscard]] std::string to_text(const Graph& graph);

/// Also writes `path` + ".tensors", unless every constant is small enough to stand in the JSON.
void write_graph(const Graph& graph, const std::string& path);

}  // namespace tw
