#include "analysis/executor/host_bindings.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/executor/queue_arrays.h"
#include "support/arithmetic.h"
#include "support/npy.h"

namespace tw::executor {
namespace {

/// One sample of one array, on its way through a binding's steps.
struct Piece {
  Dims shape;
  Array::Floats values;
};

[[noreturn]] void fail(const HostBinding& binding, std::string why) {
  throw BadInput({.rule = "bad-binding",
                  .subject = binding.name,
                  .message = std::move(why),
                  .remedy = "compile the model again"});
}

/// A piece of `shape` whose element i is element i + `offset` of `values`, or zero.
Piece window(std::span<const float> values, const Dims& held, Dims shape, const Dims& offset) {
  Piece piece{.values = Array::Floats(element_count(shape))};
  if (shape.empty()) return {{}, {values[0]}};
  const std::int64_t first = std::max<std::int64_t>(0, -offset.back());
  const std::int64_t width = std::min(shape.back(), held.back() - offset.back()) - first;
  for (std::int64_t row = 0; width > 0 && row * shape.back() < std::ssize(piece.values); ++row) {
    std::int64_t source = first + offset.back();
    std::int64_t stride = held.back();
    std::int64_t rest = row;
    bool inside = true;
    for (std::size_t axis = shape.size() - 1; axis-- > 0; stride *= held[axis]) {
      const std::int64_t position = (rest % shape[axis]) + offset[axis];
      rest /= shape[axis];
      inside = inside && position >= 0 && position < held[axis];
      source += position * stride;
    }
    if (inside) std::copy_n(&values[source], width, &piece.values[(row * shape.back()) + first]);
  }
  piece.shape = std::move(shape);
  return piece;
}

/// Nothing when `step` does not apply to the piece's shape.
std::optional<Piece> after(Piece piece, const HostStep& step) {
  const std::size_t rank = piece.shape.size();
  Dims shape(rank);
  if (step.kind == HostStep::Kind::reshape) {
    if (element_count(step.dims) != std::ssize(piece.values)) return std::nullopt;
    return Piece{step.dims, std::move(piece.values)};
  }
  if (step.kind == HostStep::Kind::permute) {
    std::iota(shape.begin(), shape.end(), 0);
    if (!std::ranges::is_permutation(shape, step.dims)) return std::nullopt;
    for (std::size_t axis = 0; axis < rank; ++axis) shape[axis] = piece.shape[step.dims[axis]];
    return Piece{shape, permuted(piece.values, piece.shape, step.dims)};
  }
  if (step.dims.size() != 2 * rank) return std::nullopt;
  const int growth = step.kind == HostStep::Kind::pad ? 1 : -1;
  Dims offset(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape[axis] = piece.shape[axis] + (growth * (step.dims[axis] + step.dims[rank + axis]));
    offset[axis] = -growth * step.dims[axis];
  }
  if (element_count(shape) < 0) return std::nullopt;
  return window(piece.values, piece.shape, shape, offset);
}

/// Takes `piece` through the binding's steps, which must leave as many elements as `goal` has.
Array::Floats through_steps(Piece piece, const HostBinding& binding, const Dims& goal) {
  for (const HostStep& step : binding.steps) {
    std::optional<Piece> next = after(std::move(piece), step);
    if (!next) fail(binding, fmt::format("its step {} does not apply", shape_text(step.dims)));
    piece = std::move(*next);
  }
  if (std::ssize(piece.values) != element_count(goal)) {
    fail(binding,
         fmt::format("its steps give {}, not {}", shape_text(piece.shape), shape_text(goal)));
  }
  return std::move(piece.values);
}

void expect_extent_within(const HostBinding& binding, const Dims& room) {
  if (element_count(binding.extent) > 0 &&
      std::ranges::equal(binding.extent, room, std::less_equal())) {
    return;
  }
  fail(binding, fmt::format("its extent {} does not fit queue {}, whose entries are {}",
                            shape_text(binding.extent), binding.queue, shape_text(room)));
}

int copies_of(const HostInterface& host) {
  int copies = 1;
  for (const HostBinding& binding : host.outputs) copies = std::max(copies, binding.copy + 1);
  return copies;
}

/// How many indices each row of the queue's grid holds: as many as its reader looks up.
std::int64_t indices_per_grid_row(const Netlist& netlist, const Queue& queue, std::int64_t count) {
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      if (op.kind.is<chip::Embedding>() && op.operands.size() == 2 &&
          op.operands[1].name == queue.name && op.blocking.grid.rows == queue.blocking.grid.rows) {
        return std::max(1, op.kind.get<chip::Embedding>().num_indices);
      }
    }
  }
  return round_up(ceil_div(count, queue.blocking.grid.rows), kTileSide);
}

/// Negative indices count from the end, as in ONNX.
std::uint32_t table_row(float index, const HostBinding& binding) {
  const auto rows = static_cast<float>(binding.table_rows);
  if (index >= -rows && index < rows && index == std::floor(index)) {
    return static_cast<std::uint32_t>(index < 0 ? index + rows : index);
  }
  throw BadInput(input_problem(
      binding.name, fmt::format("it holds {}, but indexes a table whose rows are 0 to {}", index,
                                binding.table_rows - 1)));
}

Supply index_supply(const Netlist& netlist, const HostBinding& binding, std::vector<Piece> pieces) {
  const Queue& queue = queue_of(netlist, binding);
  expect_extent_within(binding, {1, 1, kMaxArrayElements});
  const std::int64_t count = binding.extent.back();
  const std::int64_t per_row = indices_per_grid_row(netlist, queue, count);
  const std::int64_t entry_words = element_count(entry_dims(queue));
  const std::int64_t row_words = entry_words / queue.blocking.t / queue.blocking.grid.rows;
  if (per_row > row_words || per_row * queue.blocking.grid.rows < count) {
    fail(binding, fmt::format("queue {} does not hold its {} indices", queue.name, count));
  }
  std::vector<std::uint32_t> words(pieces.size() * entry_words, kNoRow);
  for (std::int64_t entry = 0; entry < std::ssize(pieces); ++entry) {
    const Array::Floats indices = through_steps(std::move(pieces[entry]), binding, binding.extent);
    for (std::int64_t index = 0; index < count; ++index) {
      words[(entry * entry_words) + (index / per_row * row_words) + (index % per_row)] =
          table_row(indices[index], binding);
    }
  }
  return raw_supply(std::move(words), queue.blocking.shape());
}

Supply value_supply(const Queue& queue, const HostBinding& binding, std::vector<Piece> pieces) {
  expect_extent_within(binding, entry_dims(queue));
  const auto values = std::make_shared<Array::Floats>();
  for (Piece& piece : pieces) {
    const Array::Floats entry = through_steps(std::move(piece), binding, binding.extent);
    values->insert(values->end(), entry.begin(), entry.end());
  }
  return dense_supply(*values, binding.extent, queue.tile, values);
}

void saturate(Array::Floats& values, const HostBinding& binding, Problems& warnings) {
  const float limit = std::abs(binding.saturation->limit);
  bool has_nan = false;
  for (float& value : values) {
    has_nan = has_nan || std::isnan(value);
    value = std::isnan(value) ? 0 : std::clamp(value, -limit, limit);
  }
  if (!has_nan || std::ranges::count(warnings, binding.name, &Problem::subject) > 0) return;
  warnings.push_back(
      {.rule = "not-finite",
       .subject = binding.name,
       .message = "this input holds NaN, which is not finite; the chip gets 0 for it",
       .remedy = "replace each NaN by a number"});
}

void restore(Array::Floats& values, Restoration restoration) {
  for (float& value : values) {
    if (std::abs(value) > restoration.limit) value *= restoration.factor;
  }
}

}  // namespace

void convert_to_dtype(Array& array) {
  if (is_float_dtype(array.dtype)) return;
  Array::Integers integers;
  for (const float value : std::get<Array::Floats>(array.values)) {
    const std::int64_t whole = std::abs(value) < 0x1p63F ? std::llround(value) : 0;
    integers.push_back(array.dtype == "bool" ? static_cast<int>(whole != 0) : whole);
  }
  array.values = std::move(integers);
}

std::vector<HostBinding> with_queues(std::vector<HostBinding> bindings) {
  std::erase_if(bindings, [](const HostBinding& binding) { return binding.queue.empty(); });
  return bindings;
}

Samples count_samples(std::span<const HostBinding> needed, const Arrays& inputs) {
  Problems problems;
  std::set<std::string_view> seen;
  std::optional<std::pair<std::string_view, Samples>> first;
  for (const HostBinding& binding : needed) {
    if (!seen.insert(binding.name).second) continue;
    const std::string expected = shape_text(binding.shape);
    const auto array = inputs.find(binding.name);
    if (array == inputs.end()) {
      problems.push_back(missing_input(binding.name, expected, inputs));
      continue;
    }
    const Dims& shape = array->second.shape;
    const bool has_axis = shape.size() == binding.shape.size() + 1 && shape[0] > 0;
    if (!std::ranges::equal(std::span(shape).subspan(has_axis ? 1 : 0), binding.shape)) {
      problems.push_back(input_problem(
          binding.name,
          fmt::format("expected shape {}, or that after a leading axis of samples; found {}",
                      expected, shape_text(shape))));
      continue;
    }
    const Samples samples{has_axis ? shape[0] : 1, has_axis};
    if (!first) first.emplace(binding.name, samples);
    first->second.has_axis = first->second.has_axis || has_axis;
    if (samples.count == first->second.count) continue;
    problems.push_back(
        input_problem(binding.name, fmt::format("expected {} samples, as in {}; found {}",
                                                first->second.count, first->first, samples.count)));
  }
  if (!problems.empty()) throw BadInput(std::move(problems));
  return first ? first->second : Samples();
}

std::int64_t entries_for(const HostInterface& host, const HostBinding& binding, Samples samples) {
  return ceil_div(std::max<std::int64_t>(0, samples.count - binding.copy), copies_of(host));
}

const Queue& queue_of(const Netlist& netlist, const HostBinding& binding) {
  const auto queue = std::ranges::find(netlist.queues, binding.queue, &Queue::name);
  if (queue == netlist.queues.end())
    fail(binding, fmt::format("there is no queue {}", binding.queue));
  return *queue;
}

void add_model_inputs(const Package& package, const Arrays& inputs, Samples samples,
                      Supplies& supplies, Problems& warnings) {
  const int copies = copies_of(package.host);
  for (const HostBinding& binding : package.host.inputs) {
    if (binding.queue.empty() || binding.is_parameter()) continue;
    const std::int64_t size = element_count(binding.shape);
    std::vector<Piece> pieces;
    for (std::int64_t sample = binding.copy; sample < samples.count; sample += copies) {
      std::visit(
          [&](const auto& values) {
            const auto start = values.begin() + (sample * size);
            pieces.push_back({binding.shape, Array::Floats(start, start + size)});
          },
          inputs.find(binding.name)->second.values);
      if (binding.saturation) saturate(pieces.back().values, binding, warnings);
    }
    supplies[binding.queue] =
        binding.table_rows > 0
            ? index_supply(package.netlist, binding, std::move(pieces))
            : value_supply(queue_of(package.netlist, binding), binding, std::move(pieces));
    // It may be compared with a constant, so it is rounded as constants are.
    supplies[binding.queue].rounded_first = binding.saturation && binding.table_rows == 0;
  }
}

Supply supply_for(const Queue& queue, const HostBinding& input, const Array& array) {
  return value_supply(queue, input, {{input.shape, array.floats()}});
}

Array array_behind(const Array& entries, const HostBinding& input) {
  const Dims room(entries.shape.begin() + 1, entries.shape.end());
  expect_extent_within(input, room);
  // Each element carries its position through the steps. Padding comes out as 0.
  Array::Floats values(element_count(input.shape));
  for (std::uint32_t at = 0; at < values.size(); ++at) values[at] = std::bit_cast<float>(at + 1);
  const Array::Floats origins = through_steps({input.shape, values}, input, input.extent);
  const Piece held = window(entries.floats(), room, input.extent, {0, 0, 0});
  for (std::size_t at = 0; at < origins.size(); ++at) {
    if (const auto origin = std::bit_cast<std::uint32_t>(origins[at]); origin > 0)
      values[origin - 1] = held.values[at];
  }
  Array array{input.shape, input.dtype, std::move(values)};
  convert_to_dtype(array);
  return array;
}

std::vector<Parameters> parameters_of(const HostInterface& host, const Arrays& inputs,
                                      Samples samples) {
  std::vector<Parameters> calls(samples.count);
  for (const HostBinding& binding : host.inputs) {
    if (!binding.is_parameter()) continue;
    const Array::Floats values = inputs.find(binding.name)->second.floats();
    for (std::int64_t call = 0; call < samples.count; ++call)
      calls[call][binding.queue] = table_row(values.at(call), binding);
  }
  return calls;
}

std::vector<bool> kept_elements(const Queue& queue, const HostBinding& binding) {
  const Dims room = entry_dims(queue);
  expect_extent_within(binding, room);
  // The steps only move values, so the bits of each can carry its position.
  Array::Floats positions(element_count(room));
  for (std::uint32_t at = 0; at < positions.size(); ++at) positions[at] = std::bit_cast<float>(at);
  std::vector<bool> kept(positions.size());
  for (const float at :
       through_steps(window(positions, room, binding.extent, {0, 0, 0}), binding, binding.shape))
    kept[std::bit_cast<std::uint32_t>(at)] = true;
  return kept;
}

Arrays model_outputs(const HostInterface& host, const Arrays& queues, Samples samples) {
  const int copies = copies_of(host);
  Arrays outputs;
  for (const HostBinding& binding : with_queues(host.outputs)) {
    const Array& entries = queues.find(binding.queue)->second;
    const Dims room(entries.shape.begin() + 1, entries.shape.end());
    const auto* held = std::get_if<Array::Floats>(&entries.values);
    if (held == nullptr) fail(binding, fmt::format("queue {} has a raw format", binding.queue));
    expect_extent_within(binding, room);
    Dims shape = binding.shape;
    if (samples.has_axis) shape.insert(shape.begin(), samples.count);
    Array& output = outputs.try_emplace(binding.name, Array{shape, binding.dtype}).first->second;
    if (output.shape != shape) fail(binding, "its copies have different shapes");
    auto& values = std::get<Array::Floats>(output.values);
    for (std::int64_t entry = 0; entry < entries_for(host, binding, samples); ++entry) {
      const auto source = std::span(*held).subspan(entry * element_count(room));
      Array::Floats sample =
          through_steps(window(source, room, binding.extent, {0, 0, 0}), binding, binding.shape);
      if (binding.restoration) restore(sample, *binding.restoration);
      values.resize(sample.size() * samples.count);
      std::ranges::copy(sample,
                        values.begin() + (((entry * copies) + binding.copy) * std::ssize(sample)));
    }
  }
  return outputs;
}

}  // namespace tw::executor
