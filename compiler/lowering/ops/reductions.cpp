#include "compiler/lowering/ops/reductions.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/linear_map.h"
#include "compiler/lowering/ops/long_sums.h"
#include "compiler/lowering/tiles/relayout.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "compiler/lowering/views.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

// Keeps rows of zeros, such as padding, from dividing by zero.
constexpr float kLeastEpsilon = 0x1p-100F;

// Padding along `axis` sinks below every element.
Edge with_padding_hidden(Builder& builder, const Tiled& tensor, Axis axis) {
  if (!has_padding(tensor.tiling, axis)) return tensor.edge;
  const Edge mask = padding_mask(builder, tensor.tiling, {&axis, 1}, 0, kHidden);
  return combined(builder, OpKind::add, tensor.edge, mask);
}

// The result lies in row 0 or column 0.
Edge greatest_along(Builder& builder, const Edge& edge, Axis axis) {
  return builder.op({.kind = chip::Reduce{axis}, .operands = {edge}},
                    with_tiles(builder.shape_of(edge), axis, 1));
}

// The next two take `[kept, reduced]` and reduce the last axis, which runs in one
// direction or, for a sum, along the slices as well.

Value sum_of_line(Builder& builder, const Value& x, bool mean) {
  // With five exponent bits the multiplier drops a product below 2^-14, so small terms are summed
  // at more than their weight.
  constexpr std::uint64_t kLongestRaised = 1024;
  constexpr float kRaisedWeight = 0.125F;
  const auto count = static_cast<std::uint64_t>(x.shape[1]);
  const float raised =
      mean && builder.range().saturates && count <= kLongestRaised
          ? std::max(1.0F, kRaisedWeight * static_cast<float>(std::bit_floor(count)))
          : 1;
  const float weight = mean ? raised / static_cast<float>(count) : 1.0F;
  std::vector<Term> terms;
  for (int from = 0; from < x.shape[1]; ++from) terms.push_back({0, from, weight});
  return binary(builder, OpKind::multiply, mapped_along(builder, x, 1, 1, terms),
                Value::scalar(1 / raised));
}

Value max_of_line(Builder& builder, const Value& x) {
  Aligned view = aligned(builder, x);
  const Axis along = main_direction(view.axes[1]);
  Tiling tiling = view.rejoined().tiling;
  // The kernel takes whole rows, whole columns, or neighbouring slices.
  if (along == Axis::z || count(view.axes[0], along) > 1) {
    for (Digit& digit : std::span(tiling.digits).first(view.axes[0].size())) {
      if (digit.moves_along(along)) digit.axis = Axis::z;
    }
    tiling = packed(packed(std::move(tiling), along), Axis::z);
  }
  Tiled result = relayout(builder, view.tensor, tiling);
  if (along != Axis::z) {
    result.edge = greatest_along(builder, with_padding_hidden(builder, result, along), along);
    result.zeroed = {};
    result.tiling.origin[along] = 0;
    result.tiling.shape = with_tiles(tiling.shape, along, 1);
  }
  result.tiling.digits.resize(view.axes[0].size());
  if (along != Axis::z) builder.note_padding(result);
  if (const auto slices = static_cast<int>(count(view.axes[1], Axis::z)); slices > 1) {
    result.tiling = packed(std::move(result.tiling), Axis::z);
    result.edge =
        builder.op({.kind = chip::Reduce{.dim = Axis::z, .z = slices}, .operands = {result.edge}},
                   result.tiling.shape);
  }
  return {{x.shape[0], 1}, std::move(result)};
}

// `[kept, reduced]` with those reduced digits that are `chosen` as its last axis, and the others
// moved into its first.
template <class Predicate>
Value split_off(Aligned view, const Predicate& chosen) {
  Digits& reduced = view.axes[1];
  const auto others = std::ranges::stable_partition(reduced, std::not_fn(chosen));
  const std::int64_t size = count(Digits(others.begin(), others.end()));
  Tiled tensor = view.rejoined();
  return {{count(tensor.tiling.digits) / size, size}, std::move(tensor)};
}

// Reduces the last axis of `[kept, reduced]`, one direction at a time, the longest first.
Value reduce_last(Builder& builder, ops::ReduceFunction function, Value x) {
  const std::int64_t kept = x.shape[0];
  const bool is_max = function == ops::ReduceFunction::max;
  while (x.shape[1] > 1) {
    Aligned view = aligned(builder, x);
    const Axis along = main_direction(view.axes[1]);
    x = split_off(std::move(view), [&](const Digit& digit) {
      return digit.axis == along || (digit.axis == Axis::z && !is_max && along == Axis::r);
    });
    x = is_max ? max_of_line(builder, x)
               : sum_of_line(builder, x, function == ops::ReduceFunction::mean);
    x.shape = {kept, x.shape[0] / kept};
  }
  return x;
}

// All squares have one sign, so the drift of a bfloat16 sum would scale every norm of a model the
// same way. Each tile's are summed apart first; far longer sums are in two levels anyway.
Value mean_square(Builder& builder, const Value& runs) {
  constexpr std::int64_t kShortRun = 128;
  const std::int64_t length = runs.shape[1];
  Value squares = unary(builder, OpKind::square, runs);
  if (builder.guards_sums() && length > kShortRun && length <= kLongestSum) {
    std::vector<Term> terms;
    for (int from = 0; from < length; ++from)
      terms.push_back({from / kTileSide, from, 1.0F / kTileSide});
    const std::int64_t parts = ceil_div(length, std::int64_t{kTileSide});
    squares = mapped_along(builder, squares, 1, parts, terms);
    terms.resize(parts);
    for (int from = 0; from < parts; ++from)
      terms[from] = {0, from, kTileSide / static_cast<float>(length)};
    return mapped_along(builder, squares, 1, 1, terms);
  }
  return reduce_last(builder, ops::ReduceFunction::mean, squares);
}

// Every row (or column) of the result holds the sum, so that its reciprocal is finite throughout.
Edge sum_everywhere(Builder& builder, Tiled lines, const Offsets& positions, Axis along) {
  const auto mix = [&](std::vector<Term> terms, std::int64_t size) {
    const TileShape shape = with_tiles(builder.shape_of(lines.edge), along, tiles_for(along, size));
    lines.edge = mixed(builder, lines.edge, {along, true, std::move(terms), shape});
  };
  std::vector<Term> terms;
  for (const int from : positions) terms.push_back({0, from});
  while (std::optional<TwoLevels> levels = in_two_levels(terms, builder.guards_sums())) {
    mix(std::move(levels->parts), std::ssize(levels->totals));
    builder.note_padding(lines);
    terms = std::move(levels->totals);
  }
  std::vector<Term> repeated;
  for (const Term& term : terms) {
    for (int to = 0; to < kTileSide; ++to) repeated.push_back({to, term.from});
  }
  mix(std::move(repeated), kTileSide);
  return lines.edge;
}

}  // namespace

Value reduce(Builder& builder, ops::ReduceFunction function, const Value& x, const Dims& axes) {
  Dims order = identity_permutation(x.shape.size());
  std::ranges::stable_partition(
      order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  Dims shape = x.shape;
  for (const std::int64_t axis : axes) shape[axis] = 1;
  const Value moved = with_axes_permuted(builder, x, order);
  Value lines = reshaped(moved, {volume(shape), volume(x.shape) / volume(shape)});
  if (lines.on_chip() != nullptr) lines.where = settled(builder, lines);
  return reshaped(reduce_last(builder, function, std::move(lines)), std::move(shape));
}

Value softmax(Builder& builder, const Value& x, std::int64_t axis) {
  const Aligned view = with_axis_on_columns(builder, x, axis);
  const bool turn = transposes(view.tensor.edge.tms);
  const Axis along = turn ? Axis::r : Axis::c;
  Tiled tensor = turn ? turned(view.tensor) : view.tensor;
  const TileShape shape = tensor.tiling.shape;
  const TileShape narrow = with_tiles(shape, along, 1);
  const auto with_line = [&](OpKind kind, const Edge& wide, const Edge& line) {
    return combined(builder, kind, wide, then(line, broadcasts(narrow, shape)), along);
  };

  // Lines of padding go through the same steps as real ones, and so stay finite.
  const Edge scores = with_padding_hidden(builder, tensor, along);
  const Edge shifted = with_line(OpKind::subtract, scores, greatest_along(builder, scores, along));
  builder.note_padding({shifted, tensor.tiling});
  tensor.edge = builder.op({.kind = OpKind::exp, .operands = {shifted}}, shape);
  tensor.zeroed = {};
  tensor.zeroed[along] = true;
  builder.note_padding(tensor);
  const Edge sums = sum_everywhere(builder, tensor, columns_of(view, axis), along);
  const VectorMode mode = along == Axis::r ? VectorMode::r : VectorMode::c;
  const Edge shares = builder.op(
      {.kind = OpKind::reciprocal, .attributes = {.vector = mode}, .operands = {sums}}, narrow);
  tensor.edge = with_line(OpKind::multiply, tensor.edge, shares);
  return {x.shape, std::move(tensor)};
}

Value softmax_in_place(Builder& builder, const Value& x) {
  const Value rows{{volume(x.shape) / x.shape.back(), x.shape.back()},
                   settled_one_to_one(builder, x).tensor};
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  const Value greatest = reduce_last(builder, ops::ReduceFunction::max, rows);
  Value powers = unary(builder, OpKind::exp, binary(builder, OpKind::subtract, rows, greatest));
  const Value sums = reduce_last(builder, ops::ReduceFunction::sum, powers);
  powers = binary(builder, OpKind::multiply, powers, unary(builder, OpKind::reciprocal, sums));
  builder.keep_plain(first_new, powers.on_chip()->edge.from);
  return reshaped(std::move(powers), x.shape);
}

Value normalise(Builder& builder, const Value& x, std::int64_t groups, float epsilon, bool centre) {
  const Tiled tensor = settled_one_to_one(builder, x).tensor;
  Value runs{{groups, volume(x.shape) / groups}, tensor};
  // Where runs lie side by side, the squares of a quiet one would vanish beside a loud one's.
  const auto axes = by_axis(tensor.tiling.digits, runs.shape);
  const bool side_by_side = !axes || count(axes->front(), Axis::c) > 1;
  const auto first_new = static_cast<NodeId>(builder.dataflow().nodes.size());
  if (centre)
    runs = binary(builder, OpKind::subtract, runs,
                  reduce_last(builder, ops::ReduceFunction::mean, runs));
  // Means of squares are never negative, padding included, and epsilon goes into every position.
  const Value least = Value::scalar(std::max(epsilon, kLeastEpsilon));
  const Value variance = binary(builder, OpKind::add, mean_square(builder, runs), least);
  const Tiled scale =
      applied(builder, OpKind::reciprocal, applied(builder, OpKind::sqrt, *variance.on_chip()));
  Value result = binary(builder, OpKind::multiply, runs, {variance.shape, scale});
  if (side_by_side) builder.keep_plain(first_new, result.on_chip()->edge.from);
  return reshaped(std::move(result), x.shape);
}

}  // namespace tw::lowering
