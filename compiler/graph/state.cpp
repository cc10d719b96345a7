#include "compiler/graph/state.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

Problem state_problem(const std::string& subject, std::string message, std::string remedy = {}) {
  return {"bad-state", subject, std::move(message), std::move(remedy)};
}

std::string hint(const std::string& name, const std::vector<std::string>& names) {
  if (const std::string near = nearest_word(name, names); !near.empty())
    return fmt::format("did you mean {}?", near);
  constexpr std::size_t kMostListed = 8;
  std::string list;
  for (const std::string& each : std::span(names).first(std::min(names.size(), kMostListed)))
    list += (list.empty() ? "it has " : ", ") + each;
  return list + (names.size() > kMostListed ? ", ..." : "");
}

void check_next(const Graph& graph, const GraphNode& node, const std::string& next,
                Problems& problems) {
  const auto output = std::ranges::find(graph.outputs, next, &GraphOutput::name);
  if (output == graph.outputs.end()) {
    std::vector<std::string> names;
    for (const GraphOutput& each : graph.outputs) names.push_back(each.name);
    problems.push_back(state_problem(node.name, fmt::format("the model has no output {}", next),
                                     hint(next, names)));
  } else if (graph[output->value].shape != node.shape) {
    problems.push_back(
        state_problem(node.name,
                      fmt::format("its shape is {}, and that of {} is {}", dims_text(node.shape),
                                  next, dims_text(graph[output->value].shape)),
                      "state cannot grow: keep a window of fixed size, or use compile_decoder"));
  } else if (const GraphNode* first = state_fed_by(graph, *output); first != &node) {
    problems.push_back(state_problem(
        node.name, fmt::format("{} is already the next value of {}", next, first->name)));
  }
}

Problems state_problems(const Graph& graph) {
  Problems problems;
  std::set<std::string_view> stores;
  std::map<ValueId, std::int64_t> blocks;
  for (const GraphNode& node : graph.nodes) {
    const auto* cache = node.as<ops::Cache>();
    const auto* state = node.as<ops::State>();
    if (cache == nullptr && state == nullptr) continue;
    if (!stores.insert(cache != nullptr ? cache->store : node.name).second)
      problems.push_back(state_problem(node.name, "another store has the name of this one"));
    if (state != nullptr) {
      check_next(graph, node, state->next, problems);
    } else if (!is_any<ops::Input>(graph[node.operands[1]])) {
      problems.push_back(state_problem(node.name, "the number of its block must be an input"));
    } else if (blocks.emplace(node.operands[1], cache->blocks).first->second != cache->blocks) {
      problems.push_back(
          state_problem(node.name, "caches that share that input must have as many blocks"));
    }
  }
  return problems;
}

}  // namespace

Graph with_state(Graph graph, const StatePairs& pairs) {
  std::vector<std::string> inputs;
  for (const GraphNode& node : graph.nodes) {
    if (is_any<ops::Input>(node)) inputs.push_back(node.name);
  }
  Problems problems;
  for (const auto& [name, next] : pairs) {
    const auto node = std::ranges::find(graph.nodes, name, &GraphNode::name);
    if (std::ranges::count(inputs, name) == 0) {
      problems.push_back(state_problem(name, "the model has no such input", hint(name, inputs)));
    } else if (const auto* input = node->as<ops::Input>()) {
      node->op = ops::State{input->shape, input->dtype, next};
    } else {
      problems.push_back(state_problem(name, "it is given two next values"));
    }
  }
  std::ranges::move(state_problems(graph), std::back_inserter(problems));
  if (!problems.empty()) throw BadInput(std::move(problems));
  return graph;
}

void check_state(const Graph& graph) {
  if (Problems problems = state_problems(graph); !problems.empty())
    throw BadInput(std::move(problems));
}

const GraphNode* state_fed_by(const Graph& graph, const GraphOutput& output) {
  const auto found = std::ranges::find_if(graph.nodes, [&](const GraphNode& node) {
    const auto* state = node.as<ops::State>();
    return state != nullptr && state->next == output.name;
  });
  return found != graph.nodes.end() ? &*found : nullptr;
}

bool stays_on_chip(const Graph& graph, const GraphOutput& output) {
  return is_any<ops::Cache>(graph[output.value]) || state_fed_by(graph, output) != nullptr;
}

}  // namespace tw
