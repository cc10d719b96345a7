#include "compiler/lowering/refusals.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"

namespace tw::lowering {
namespace {

// Tilings hold a table as long as an axis, and count positions in an int.
constexpr std::int64_t kMostElements = std::int64_t{1} << 29;
constexpr std::int64_t kLongestAxis = std::int64_t{1} << 24;

struct Obstacle {
  std::string cause;
  std::string remedy;
};

bool is_oversized(const GraphNode& node) {
  // A constant's own size already bounds what is spent on it.
  return volume(node.shape) > kMostElements ||
         (!is_any<ops::Constant>(node) &&
          std::ranges::any_of(node.shape, [](std::int64_t size) { return size > kLongestAxis; }));
}

/// Nothing is known of the values that are `in_doubt`, so they are not held against their readers.
std::optional<Obstacle> obstacle(const Graph& graph, const Facts& facts, const GraphNode& node,
                                 const std::vector<bool>& in_doubt) {
  if (is_any<ops::Conv, ops::ConvTranspose>(node) && !is_known(graph, node.operands[1])) {
    return Obstacle{"its weights are not constant",
                    "store the weights in the model, or write the convolution as a matmul"};
  }
  if (is_any<ops::Embedding>(node) && !is_plain_lookup(graph, node) &&
      !in_doubt[node.operands[1]] && !facts.integers.index_range(node)) {
    return Obstacle{
        fmt::format("its table or its indices depend on activations, and an index may exceed {}, "
                    "beyond which the chip rounds integers",
                    kLargestChipInteger),
        "make the indices an input of the model, or do the lookup outside it"};
  }
  if (is(node, ops::Binary{ops::BinaryFunction::quotient}) &&
      std::ranges::none_of(node.operands, [&](ValueId id) { return in_doubt[id]; })) {
    return Obstacle{"only the host divides integers, and these depend on activations",
                    "return the operands, and divide them outside the model"};
  }
  const auto from_oversized = [&](ValueId id) { return is_oversized(graph[id]); };
  if (!is_oversized(node) || std::ranges::any_of(node.operands, from_oversized))
    return std::nullopt;
  return Obstacle{volume(node.shape) > kMostElements
                      ? fmt::format("its result has {} elements, and the most is {}",
                                    volume(node.shape), kMostElements)
                      : fmt::format("no axis may be longer than {}", kLongestAxis),
                  "compile it for smaller inputs, and run it on each part"};
}

/// Tells the nodes of one op that fail for one cause once. The first of them is the example.
class Tally {
 public:
  void add(const std::string& op, std::string cause, Problem problem) {
    std::erase_if(cause, [](char letter) { return letter >= '0' && letter <= '9'; });
    const auto [place, is_new] = places_.emplace(std::pair(op, std::move(cause)), groups_.size());
    if (is_new) groups_.push_back({problem});
    groups_[place->second].sources.insert(std::move(problem.subject));
  }

  void tell(Problems& problems) && {
    for (auto& [example, sources] : groups_) {
      if (sources.size() > 1)
        example.message.insert(0, fmt::format("{} nodes, such as this ", sources.size()));
      problems.push_back(std::move(example));
    }
  }

 private:
  struct Group {
    Problem example;
    std::set<std::string> sources;
  };
  std::vector<Group> groups_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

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
  Tally tally;
  std::vector<bool> in_doubt;
  for (const GraphNode& node : graph.nodes) {
    const auto* unsupported = node.as<ops::Unsupported>();
    const std::optional<Obstacle> why = obstacle(graph, facts, node, in_doubt);
    const auto refuse = [&](const std::string& op, const std::string& message, std::string remedy) {
      // The cause follows the op's shapes.
      tally.add(op, message.substr(message.find(':') + 1),
                {"unsupported-op", node.source, message, std::move(remedy)});
    };
    // Without a reason, it is unsupported only because of one before it.
    const auto is_doubted = [&](ValueId id) { return in_doubt[id]; };
    const bool follows = std::ranges::any_of(node.operands, is_doubted);
    if (unsupported != nullptr && !(unsupported->reason.empty() && follows)) {
      refuse(unsupported->type, unsupported->reason,
             "replace it with ops that docs/ops.md lists, or compute it outside the model");
    } else if (why) {
      refuse(op_name(node.op), signature(graph, node) + ": " + why->cause, why->remedy);
    }
    in_doubt.push_back(unsupported != nullptr || why || follows);
  }
  std::move(tally).tell(problems);
  return problems;
}

}  // namespace tw::lowering
