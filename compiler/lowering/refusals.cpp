#include "compiler/lowering/refusals.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

// Tilings hold a table as long as an axis, and count positions in an int.
constexpr std::int64_t kMostElements = std::int64_t{1} << 29;
constexpr std::int64_t kLongestAxis = std::int64_t{1} << 24;

std::optional<std::string> obstacle(const Graph& graph, const Facts& facts, const GraphNode& node) {
  if (is_any<ops::Conv, ops::ConvTranspose>(node) && !is_known(graph, node.operands[1])) {
    return "its weights are not constant";
  }
  if (is_any<ops::Embedding>(node) && !is_plain_lookup(graph, node) &&
      !facts.integers.index_range(node)) {
    return fmt::format(
        "its table or its indices depend on activations, and an index may exceed {}, beyond which "
        "the chip rounds integers",
        kLargestChipInteger);
  }
  if (is(node, ops::Binary{ops::BinaryFunction::quotient})) {
    return "only the host divides integers, and these depend on activations";
  }
  if (volume(node.shape) > kMostElements) {
    return fmt::format("its result has {} elements, and the most is {}", volume(node.shape),
                       kMostElements);
  }
  // A constant's own size already bounds what is spent on it.
  if (!is_any<ops::Constant>(node) &&
      std::ranges::any_of(node.shape, [](std::int64_t size) { return size > kLongestAxis; })) {
    return fmt::format("no axis may be longer than {}", kLongestAxis);
  }
  return std::nullopt;
}

std::string signature(const Graph& graph, const GraphNode& node) {
  std::string text = op_name(node.op) + "(";
  for (const ValueId operand : node.operands)
    text += (text.back() == '(' ? "" : ", ") + dims_text(graph[operand].shape);
  return text + ") -> " + dims_text(node.shape);
}

bool holds_real_numbers(DataFormat format) {
  return is_block_float(format) || format == DataFormat::Float32 || format == DataFormat::Float16 ||
         format == DataFormat::Float16_b;
}

}  // namespace

Problems reasons_to_refuse(const Graph& graph, const Facts& facts, const Precision& precision) {
  Problems problems;
  for (const std::optional<DataFormat> format :
       {std::optional{precision.format}, precision.weight_format}) {
    if (!format || holds_real_numbers(*format)) continue;
    problems.push_back({.rule = "unsupported-format",
                        .subject = std::string(name_of(*format)),
                        .message = "a model cannot be compiled to this format",
                        .remedy = "use Float32, Float16_b, Float16, or one of the Bfp formats"});
  }
  for (const GraphNode& node : graph.nodes) {
    if (const auto* unsupported = node.as<ops::Unsupported>()) {
      // An op with several results has a node for each.
      const Problem problem{
          .rule = "unsupported-op", .subject = node.source, .message = unsupported->reason};
      if (problems.empty() || problems.back() != problem) problems.push_back(problem);
    } else if (const std::optional<std::string> why = obstacle(graph, facts, node)) {
      problems.push_back({.rule = "unsupported-op",
                          .subject = node.source,
                          .message = signature(graph, node) + ": " + *why});
    }
  }
  return problems;
}

}  // namespace tw::lowering
