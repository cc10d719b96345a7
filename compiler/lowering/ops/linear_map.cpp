#include "compiler/lowering/ops/linear_map.h"

#include <utility>

#include "compiler/lowering/arrange.h"
#include "compiler/lowering/ops/long_sums.h"

namespace tw::lowering {
namespace {

// The digits of all other axes that a mix has to carry along.
Digits passengers(std::vector<Digits> axes, std::int64_t axis, const Mix& mix) {
  axes[axis].clear();
  Digits digits = joined(axes);
  std::erase_if(digits, [&](const Digit& digit) {
    return !digit.moves_along(mix.along) && (mix.per_slice || !digit.moves_along(Axis::z));
  });
  return digits;
}

Value mapped_at_once(Builder& builder, const Value& x, std::int64_t axis, std::int64_t size,
                     const std::vector<Term>& terms) {
  Aligned from = aligned(builder, x);
  if (count(from.axes[axis], Axis::r) > 1 && count(from.axes[axis], Axis::c) > 1) {
    from = with_straight_axis(builder, {x.shape, from.tensor}, axis);
  }
  const Axis home = main_direction(from.axes[axis]);
  Mix mix{.along = home == Axis::c ? Axis::c : Axis::r,
          .per_slice = home != Axis::z && count(from.axes[axis], Axis::z) == 1};

  Aligned to = from;
  to.axes[axis] = {Digit::strided(home, size)};
  Tiling tiling = packed(to.rejoined().tiling, mix.along);
  if (!mix.per_slice) tiling = packed(std::move(tiling), Axis::z);
  auto digit = tiling.digits.begin();
  for (Digits& digits : to.axes) {
    for (Digit& own : digits) own = *digit++;
  }
  to.tensor.tiling = tiling;
  mix.result = tiling.shape;
  builder.check_size(mix.result);

  const auto starts = [&](const Aligned& view) {
    Tiling frame = view.tensor.tiling;
    if (mix.per_slice) frame.origin[Axis::z] = 0;
    return stacked_positions(passengers(view.axes, axis, mix), frame, mix.along);
  };
  const auto steps = [&](const Aligned& view) {
    return stacked_positions(view.axes[axis], {.shape = view.tensor.tiling.shape}, mix.along);
  };
  const Offsets from_starts = starts(from);
  const Offsets to_starts = starts(to);
  const Offsets from_steps = steps(from);
  const Offsets to_steps = steps(to);
  builder.check_terms(std::ssize(from_starts) * std::ssize(terms));
  for (std::size_t line = 0; line < from_starts.size(); ++line) {
    for (const Term& term : terms) {
      mix.terms.push_back({to_starts[line] + to_steps[term.to],
                           from_starts[line] + from_steps[term.from], term.weight});
    }
  }
  to.tensor.zeroed[mix.along] = true;
  to.tensor.edge = mixed(builder, from.tensor.edge, std::move(mix));
  builder.note_padding(to.tensor);
  Dims shape = x.shape;
  shape[axis] = size;
  return {std::move(shape), std::move(to.tensor)};
}

}  // namespace

Value mapped_along(Builder& builder, const Value& x, std::int64_t axis, std::int64_t size,
                   const std::vector<Term>& terms) {
  const std::optional<TwoLevels> levels = in_two_levels(terms, builder.guards_sums());
  if (!levels) return mapped_at_once(builder, x, axis, size, terms);
  const Value parts = mapped_at_once(builder, x, axis, std::ssize(levels->totals), levels->parts);
  return mapped_along(builder, parts, axis, size, levels->totals);
}

}  // namespace tw::lowering
