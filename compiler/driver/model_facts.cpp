#include "compiler/driver/model_facts.h"

#include <algorithm>
#include <ranges>

#include "compiler/decoder/token_model.h"
#include "compiler/graph/dims.h"
#include "compiler/graph/patterns.h"

namespace tw {
namespace {

/// An op that stands for several nodes is counted under the one that says most: a norm rather than
/// the product with its scale, and that rather than a reshape.
int rank_of(const GraphNode& node) {
  if (is_any<ops::Input, ops::Constant, ops::Integers, ops::Reshape>(node)) return 0;
  if (is_any<ops::Transpose, ops::Broadcast, ops::Slice, ops::Concat, ops::Pad>(node)) return 1;
  if (is_any<ops::Binary, ops::Clip>(node)) return 2;
  return is_any<ops::MatMul, ops::Conv, ops::ConvTranspose>(node) ? 4 : 3;
}

double padding_share(std::int64_t elements, const Queue& queue) {
  const auto room = static_cast<double>(queue.blocking.shape().tiles() * queue.tile.area());
  return std::max(0.0, 1 - (static_cast<double>(elements) / room));
}

std::int64_t count_nonzero(const Tensor& tensor) {
  return std::ranges::count_if(tensor.values, [](float value) { return value != 0; });
}

}  // namespace

void ModelFacts::add(const Graph& graph, const Dataflow& lowered) {
  std::map<std::string_view, std::int64_t> elements;
  for (const GraphNode& node : graph.nodes) {
    auto& [rank, kind] = kinds_[node.source];
    if (kind.empty() || rank_of(node) > rank) {
      rank = rank_of(node);
      kind = op_name(node.op);
    }
    if (!node.operands.empty()) elements[node.source] = volume(node.shape);
  }
  // A node's last op holds its result. Of the others, only those of the same shape are known.
  std::map<std::string_view, TileShape> last;
  for (const Node& node : lowered.nodes | std::views::reverse) {
    const auto count = elements.find(node.source_name);
    if (node.compute() == nullptr || count == elements.end()) continue;
    if (last.emplace(node.source_name, node.shape).first->second == node.shape)
      results_[node.name] = {count->second, node.shape.tiles()};
  }
}

std::string ModelFacts::kind_of(const OpNote& note) const {
  std::pair<int, std::string> best{-1, ""};
  const auto consider = [&](const std::string& source) {
    const auto found = kinds_.find(source);
    if (found != kinds_.end() && found->second.first > best.first) best = found->second;
  };
  consider(note.source_name);
  std::ranges::for_each(note.absorbed, consider);
  return best.second;
}

void ModelFacts::add_padding(Compiled& compiled) const {
  const Package& package = compiled.package;
  std::map<std::string_view, std::int64_t> bound;
  for (const auto* bindings : {&package.host.inputs, &package.host.outputs}) {
    for (const HostBinding& binding : *bindings) bound[binding.queue] = volume(binding.shape);
  }
  for (const Queue& queue : package.netlist.queues) {
    std::optional<std::int64_t> elements;
    const auto result = results_.find(queue.input);
    if (const auto data = package.constants.find(queue.name); data != package.constants.end()) {
      elements = count_nonzero(*data->second);
    } else if (bound.contains(queue.name)) {
      elements = bound[queue.name];
    } else if (result != results_.end() && result->second.tiles == queue.blocking.shape().tiles()) {
      // With other tiles, a rewrite has given the op's name to something else.
      elements = result->second.elements;
    }
    if (elements) compiled.notes.padding[queue.name] = padding_share(*elements, queue);
  }
}

void ModelFacts::annotate(Compiled& compiled) const {
  const Netlist& netlist = compiled.package.netlist;
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      if (const OpNote* note = compiled.note_of(op.name))
        compiled.notes.ops[op.name] = {note->source_name, kind_of(*note)};
    }
  }
  add_padding(compiled);
  RouteCache routes;
  compiled.profile = profile(netlist, compiled.estimate, compiled.target, compiled.notes,
                             compiled.recipe.source.decoder ? kDecode : "", routes);
}

}  // namespace tw
