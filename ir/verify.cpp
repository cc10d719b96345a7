#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "ir/dataflow.h"
#include "ir/findings.h"
#include "ir/mapping/configure.h"
#include "ir/ops/model.h"
#include "ir/schedule.h"
#include "ir/state.h"
#include "support/error.h"

namespace tw {
namespace {

[[noreturn]] void fail_at(const Node& node, std::string_view what) {
  fail_internally(fmt::format("{} {} {}", node.compute()->kind.label(), node.name, what));
}

void verify_shapes(const Dataflow& dataflow, const Node& node) {
  const Compute& op = *node.compute();
  std::vector<TileShape> shapes;
  for (int operand = 0; std::cmp_less(operand, op.operands.size()); ++operand)
    shapes.push_back(operand_shape(dataflow, op, operand));
  if (!shapes.empty() && (op.frozen || op.kind->fits(op, shapes, node.shape))) return;
  std::string given;
  for (const TileShape shape : shapes) given += ' ' + shown(shape);
  fail_at(node, fmt::format("cannot make {} of its operands{}", shown(node.shape), given));
}

void verify_config(const Node& node, const OpConfig& config) {
  const auto [axis, factor] = config.streaming;
  const Extent unit = config.grid * config.ublock;
  if (config.operands.size() != node.compute()->operands.size())
    fail_at(node, "has settings for other operands");
  if (std::min({unit.rows, unit.cols, factor}) < 1 || node.shape.along(axis) % factor != 0 ||
      blocking_of(node, config).shape() != made_shape(node, config))
    fail_at(node, "is cut in a way that does not divide it");
}

}  // namespace

void verify(const Dataflow& dataflow) {
  std::unordered_set<std::string_view> names;
  const auto claim = [&names](const std::string& name) {
    if (name.empty() || !names.insert(name).second) {
      fail_internally(fmt::format("the name '{}' is empty or used twice", name));
    }
  };
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    claim(node.name);
    if (node.compute() == nullptr) continue;
    for (const Edge& edge : node.compute()->operands) {
      ensure(edge.from >= 0 && edge.from < id, "a node comes before its producer");
    }
    verify_shapes(dataflow, node);
  }
  for (const Output& output : dataflow.outputs) {
    claim(output.name);
    ensure(dataflow.nodes.at(output.from).compute() != nullptr, "an output is written by no op");
  }
}

void verify(const Schedule& schedule, const Dataflow& dataflow) {
  std::vector<const EpochPlan*> epoch_of(dataflow.nodes.size());
  const auto is_due = [&](NodeId id) {
    return dataflow.nodes.at(id).compute() != nullptr && epoch_of[id] == nullptr;
  };
  const std::vector<int> rounds = cache_rounds(dataflow);
  int round = 0;
  for (const EpochPlan& plan : schedule.epochs) {
    if (!plan.ops.empty()) round = std::max(round, rounds.at(plan.ops.front().node));
    for (const auto& [id, config] : plan.ops) {
      ensure(is_due(id), "a node is scheduled twice, or is no op");
      const Node& node = dataflow.nodes[id];
      if (std::ranges::any_of(node.compute()->operands, is_due, &Edge::from))
        fail_at(node, "runs before its producer");
      if (rounds[id] != round) fail_at(node, "is not ordered with the write of a cache");
      verify_config(node, config);
      epoch_of[id] = &plan;
    }
    const auto is_inside = [&](const auto& keyed) {
      const auto [producer, consumer, operand] = keyed.first;
      return epoch_of.at(producer) == &plan && epoch_of.at(consumer) == &plan &&
             dataflow.nodes[consumer].compute()->operands.at(operand).from == producer;
    };
    ensure(std::ranges::all_of(plan.buffers, is_inside) &&
               std::ranges::all_of(plan.fan_out_branch, is_inside),
           "a buffer stands on no edge of its epoch");
  }
  for (NodeId id = 0; std::cmp_less(id, epoch_of.size()); ++id) {
    if (is_due(id)) fail_at(dataflow.nodes[id], "is in no epoch");
  }
}

}  // namespace tw
