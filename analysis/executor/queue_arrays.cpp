#include "analysis/executor/queue_arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>
#include <string_view>

#include "support/text.h"

namespace tw::executor {
namespace {

std::set<std::string_view> operand_names(const Netlist& netlist) {
  std::set<std::string_view> names;
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      for (const Operand& operand : op.operands) names.insert(operand.name);
    }
  }
  return names;
}

std::string expected_text(const Queue& queue) {
  const Dims dims = entry_dims(queue);
  return fmt::format("(entries, {}, {}, {})", dims[0], dims[1], dims[2]);
}

/// Leading axes of size 1 may be left out.
bool fits(const Array& array, const Queue& queue) {
  constexpr std::size_t kRank = 4;
  if (array.shape.size() > kRank || element_count(array.shape) < 1) return false;
  Dims shape = array.shape;
  shape.insert(shape.begin(), kRank - shape.size(), 1);
  return std::ranges::equal(std::span(shape).subspan(1), entry_dims(queue));
}

Supply supply_of(const Array& array, const Queue& queue) {
  const auto* floats = std::get_if<Array::Floats>(&array.values);
  if (is_raw(queue.format)) {
    std::vector<std::uint32_t> words;
    if (floats == nullptr) {
      const auto& integers = std::get<Array::Integers>(array.values);
      words.assign(integers.begin(), integers.end());
    } else {
      for (const float value : *floats) {
        words.push_back(value >= 0 && value < 0x1p32F ? static_cast<std::uint32_t>(value) : kNoRow);
      }
    }
    return raw_supply(std::move(words), queue.blocking.shape());
  }
  if (floats != nullptr) return dense_supply(*floats, entry_dims(queue), queue.tile);
  const auto converted = std::make_shared<const Array::Floats>(array.floats());
  return dense_supply(*converted, entry_dims(queue), queue.tile, converted);
}

}  // namespace

Dims entry_dims(const Queue& queue) {
  const TileShape shape = queue.blocking.shape();
  const Extent tile = is_raw(queue.format) ? kFullTile : queue.tile;
  return {shape.t, std::int64_t{shape.rows} * tile.rows, std::int64_t{shape.cols} * tile.cols};
}

std::vector<const Queue*> output_queues(const Netlist& netlist) {
  const std::set<std::string_view> read = operand_names(netlist);
  std::vector<const Queue*> queues;
  for (const Queue& queue : netlist.queues) {
    if (!queue.fed_by_host() && !read.contains(queue.name)) queues.push_back(&queue);
  }
  if (!queues.empty()) return queues;
  for (const Queue& queue : netlist.queues) {
    if (!queue.fed_by_host() && queue.kind == QueueKind::ram) queues.push_back(&queue);
  }
  return queues;
}

std::vector<const Queue*> input_queues(const Netlist& netlist) {
  const std::set<std::string_view> read = operand_names(netlist);
  std::set<std::string_view> aliased;
  for (const Queue& queue : netlist.queues) {
    if (!queue.alias.empty()) aliased.insert({queue.name, queue.alias});
  }
  std::vector<const Queue*> queues;
  for (const Queue& queue : netlist.queues) {
    if (queue.fed_by_host() && read.contains(queue.name) && !aliased.contains(queue.name)) {
      queues.push_back(&queue);
    }
  }
  return queues;
}

void add_queue_arrays(const Netlist& netlist, const Arrays& arrays, Supplies& supplies) {
  Problems problems;
  for (const Queue& queue : netlist.queues) {
    const auto array = arrays.find(queue.name);
    if (array == arrays.end() || (!queue.fed_by_host() && queue.kind != QueueKind::ram)) continue;
    if (!fits(array->second, queue)) {
      problems.push_back(
          input_problem(queue.name, fmt::format("expected shape {}, found {}", expected_text(queue),
                                                shape_text(array->second.shape))));
      continue;
    }
    Supply& supply = supplies[queue.name] = supply_of(array->second, queue);
    // A queue that was filled once still holds those entries when its pointer comes round again.
    supply.repeats = supply.entries == queue.entries;
  }
  for (const Queue* queue : input_queues(netlist)) {
    if (supplies.contains(queue->name) || arrays.contains(queue->name)) continue;
    problems.push_back(missing_input(queue->name, expected_text(*queue), arrays));
  }
  if (!problems.empty()) throw BadInput(std::move(problems));
}

Array empty_array(const Queue& queue, std::int64_t entries) {
  Array array{.shape = entry_dims(queue)};
  array.shape.insert(array.shape.begin(), entries);
  const std::int64_t count = element_count(array.shape);
  if (count < 0) {
    throw Refusal({.rule = "cannot-run",
                   .subject = queue.name,
                   .message = fmt::format("its array would be {}; `run` writes up to {} elements",
                                          shape_text(array.shape), kMaxArrayElements),
                   .remedy = "run fewer samples at a time",
                   .line = queue.line.number});
  }
  if (is_raw(queue.format)) array = {array.shape, "uint32", Array::Integers()};
  std::visit([&](auto& values) { values.reserve(count); }, array.values);
  array.shape[0] = 0;
  return array;
}

void append_entry(Array& array, const Queue& queue, const Value& entry) {
  ++array.shape[0];
  if (auto* words = std::get_if<Array::Integers>(&array.values)) {
    for (const Tile* tile : entry.tiles()) {
      for (const float word : *tile) words->push_back(std::bit_cast<std::uint32_t>(word));
    }
    return;
  }
  auto& values = std::get<Array::Floats>(array.values);
  const std::size_t cols = entry.shape().cols;
  for (std::size_t first = 0; first < entry.tiles().size(); first += cols) {
    for (int row = 0; row < queue.tile.rows; ++row) {
      for (const Tile* tile : entry.tiles().subspan(first, cols)) {
        values.insert(values.end(), tile->row(row), tile->row(row) + queue.tile.cols);
      }
    }
  }
}

Problem input_problem(std::string name, std::string message, std::string remedy) {
  return {.rule = "bad-input-array",
          .subject = std::move(name),
          .message = std::move(message),
          .remedy = std::move(remedy)};
}

Problem missing_input(const std::string& name, const std::string& expected, const Arrays& arrays) {
  constexpr std::size_t kMostCompared = 64;
  std::vector<std::string> given;
  for (auto array = arrays.begin(); array != arrays.end() && given.size() < kMostCompared;
       ++array) {
    given.push_back(array->first);
  }
  const std::string near = nearest_word(name, given);
  return input_problem(name,
                       fmt::format("no array has this name; expected one of shape {}", expected),
                       near.empty() ? "" : fmt::format("the nearest name given is {}", near));
}

}  // namespace tw::executor
