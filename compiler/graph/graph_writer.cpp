#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "compiler/graph/graph_json.h"
#include "compiler/graph/op_schema.h"
#include "support/files.h"

namespace tw {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr std::size_t kMaxInlineValues = 64;

template <class Field>
OrderedJson encoded(const Field& field) {
  if constexpr (std::is_same_v<Field, float>) {
    return std::isfinite(field) ? OrderedJson(field) : OrderedJson(fmt::format("{}", field));
  } else if constexpr (std::is_arithmetic_v<Field> || std::is_same_v<Field, std::string>) {
    return field;
  } else if constexpr (std::ranges::range<Field>) {
    OrderedJson list = OrderedJson::array();
    for (const auto& element : field) list.push_back(encoded(element));
    return list;
  } else {
    OrderedJson object = OrderedJson::object();
    ops::for_each_field(field,
                        [&](const char* key, const auto& inner) { object[key] = encoded(inner); });
    return object;
  }
}

OrderedJson node_json(const Graph& graph, const GraphNode& node) {
  OrderedJson json{{"name", node.name}, {"op", op_name(node.op)}};
  if (node.source != node.name) json["source"] = node.source;
  for (const ValueId operand : node.operands) json["inputs"].push_back(graph[operand].name);
  json["shape"] = node.shape;
  if (node.own_share != 1) json["own_share"] = node.own_share;
  json.update(std::visit([](const auto& op) { return encoded(op); }, node.op));
  return json;
}

/// Each item gets a line, so that graphs can be read and compared.
void add_line(std::string& list, const OrderedJson& item) {
  list += list.empty() ? "\n    " : ",\n    ";
  list += item.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace

std::string to_text(const Graph& graph) {
  std::string nodes;
  for (const GraphNode& node : graph.nodes) add_line(nodes, node_json(graph, node));
  return fmt::format("[{}\n]\n", nodes);
}

void write_graph(const Graph& graph, const std::string& path) {
  const std::string tensor_path = path + ".tensors";
  std::optional<FileWriter> tensors;
  std::size_t offset = 0;
  std::string nodes;
  for (const GraphNode& node : graph.nodes) {
    OrderedJson json = node_json(graph, node);
    if (const auto* constant = node.as<ops::Constant>()) {
      const std::span<const float> values = *constant->values;
      if (values.size() <= kMaxInlineValues) {
        json["values"] = encoded(values);
      } else {
        if (!tensors) tensors.emplace(tensor_path);
        tensors->write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
        json["offset"] = offset;
        offset += values.size_bytes();
      }
    }
    add_line(nodes, json);
  }
  std::string outputs;
  for (const GraphOutput& output : graph.outputs) {
    add_line(outputs,
             {{"name", output.name}, {"value", graph[output.value].name}, {"dtype", output.dtype}});
  }

  std::string text = fmt::format("{{\n  \"format_version\": {},\n", kGraphFormatVersion);
  if (tensors) {
    const OrderedJson name = tensor_path.substr(tensor_path.find_last_of('/') + 1);
    text += fmt::format("  \"tensors\": {},\n", name.dump());
    tensors->commit();
  }
  std::string warnings;
  for (const Problem& each : graph.warnings) {
    add_line(warnings, {{"rule", each.rule},
                        {"subject", each.subject},
                        {"message", each.message},
                        {"remedy", each.remedy}});
  }
  if (!warnings.empty()) text += fmt::format("  \"warnings\": [{}\n  ],\n", warnings);
  text += fmt::format("  \"nodes\": [{}\n  ],\n  \"outputs\": [{}\n  ]\n}}\n", nodes, outputs);
  write_file(path, text);
}

}  // namespace tw
