// A picker rearranges slices and rows freely, or slices and columns, but never takes a digit from
// the rows to the columns. Any relayout is therefore three steps, each a TM where it can be:
//
//   1. Digits bound for the columns leave the rows, for the slices.
//   2. The columns get their final digits, and those that must leave go to the slices.
//   3. The rows and slices get theirs.
//
// The same may be done to the transpose, and step 1 may be idle; the cheapest way is taken.
#include "compiler/lowering/tiles/relayout.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/lowering/tiles/mix.h"
#include "compiler/lowering/tiles/tile_moves.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

// Two maps of one index, cut into digits of equal sizes from the least significant end.
struct CommonDigits {
  Digits from;
  Digits to;
  std::int64_t unmatched = 1;  // What is left at the other end, as between [6, 4] and [4, 6].
};

CommonDigits common_digits(const Tiling& from, const Tiling& to) {
  Digits left = merged(from.digits);
  Digits right = merged(to.digits);
  CommonDigits common;
  const auto take = [](Digits& source, SplitDigit& parts, Digits& taken) {
    taken.insert(taken.begin(), std::move(parts.inner));
    source.pop_back();
    if (parts.outer.size() > 1) source.push_back(std::move(parts.outer));
  };
  const auto take_both = [&](int size) {
    if (size == 1) return false;
    std::optional<SplitDigit> a = split(left.back(), size);
    std::optional<SplitDigit> b = split(right.back(), size);
    if (!a || !b) return false;
    take(left, *a, common.from);
    take(right, *b, common.to);
    return true;
  };
  while (!left.empty()) {
    // Only evenly spaced digits can move by TM, so a cut where the spacing changes comes first.
    const int shared = std::gcd(left.back().size(), right.back().size());
    const int even = std::min(left.back().even_run(), right.back().even_run());
    if (!(shared % even == 0 && take_both(even)) && !take_both(shared)) break;
  }
  common.unmatched = count(left);
  return common;
}

// Packs the digits `movers` along `axis`, in the order that they will have in `goal`, so that a TM
// has the best chance of taking them there.
void pack_for(Tiling& tiling, std::vector<int> movers, Axis axis, const Tiling& goal) {
  std::ranges::stable_sort(movers, {}, [&](int index) {
    return std::pair{goal.digits[index].axis, -goal.digits[index].offsets[1]};
  });
  int stride = 1;
  for (auto index = movers.rbegin(); index != movers.rend(); ++index) {
    tiling.digits[*index] = Digit::strided(axis, goal.digits[*index].size(), stride);
    stride *= goal.digits[*index].size();
  }
  tiling.origin[axis] = 0;
  tiling.shape = with_tiles(tiling.shape, axis, tiles_for(axis, stride));
}

// `now` after a step along rows or columns. With `final`, that axis becomes the goal's.
Tiling after_step(const Tiling& now, const Tiling& goal, Axis along, bool final) {
  Tiling next = now;
  std::vector<int> staying;
  std::vector<int> parked;
  for (int index = 0; index < std::ssize(now.digits); ++index) {
    if (now.digits[index].moves_along(across(along))) continue;
    const bool arrives = goal.digits[index].moves_along(along);
    if (arrives && final) {
      next.digits[index] = goal.digits[index];
    } else if (!now.digits[index].repeats()) {
      (arrives ? staying : parked).push_back(index);
    }
  }
  pack_for(next, parked, Axis::z, goal);
  pack_for(next, staying, along, goal);
  if (final) {
    next.origin[along] = goal.origin[along];
    next.shape = with_tiles(next.shape, along, goal.shape.along(along));
  }
  return next;
}

bool any_digit_goes(const Tiling& from, const Tiling& to, Axis before, Axis after) {
  for (std::size_t index = 0; index < from.digits.size(); ++index) {
    if (from.digits[index].moves_along(before) && to.digits[index].moves_along(after)) return true;
  }
  return false;
}

bool same_along(const Tiling& a, const Tiling& b, Axis axis) {
  const auto same = [axis](const Digit& x, const Digit& y) {
    return x == y || (!x.moves_along(axis) && !y.moves_along(axis));
  };
  return a.origin[axis] == b.origin[axis] && a.shape.along(axis) == b.shape.along(axis) &&
         std::ranges::equal(a.digits, b.digits, same);
}

struct PlanStep {
  Tiling to;
  Axis along = Axis::r;
  std::optional<Tms> tms;  // Else a picker.
};

struct Plan {
  bool turn = false;  // The steps lead to the goal's transpose.
  std::vector<PlanStep> steps;
  double tiles_moved = 0;
};

Plan plan_for(const Tiling& from, const Tiling& goal, bool turn, bool rows_first) {
  Plan plan{.turn = turn};
  const auto now = [&]() -> const Tiling& {
    return plan.steps.empty() ? from : plan.steps.back().to;
  };
  const auto go = [&](Tiling to, Axis along) {
    std::optional<Tms> tms = tile_moves(now(), to);
    const auto tiles = static_cast<double>(now().shape.tiles() + to.shape.tiles());
    if (!tms) plan.tiles_moved += along == Axis::c ? 1.5 * tiles : tiles;
    plan.steps.push_back({std::move(to), along, std::move(tms)});
  };
  if (tile_moves(from, goal)) {
    go(goal, Axis::r);
  } else {
    if (rows_first || any_digit_goes(from, goal, Axis::r, Axis::c)) {
      go(after_step(from, goal, Axis::r, !any_digit_goes(from, goal, Axis::c, Axis::r)), Axis::r);
    }
    if (same_along(now(), goal, Axis::r)) {
      go(goal, Axis::c);
    } else {
      if (!same_along(now(), goal, Axis::c)) go(after_step(now(), goal, Axis::c, true), Axis::c);
      go(goal, Axis::r);
    }
  }
  if (turn) plan.tiles_moved += static_cast<double>(goal.shape.tiles());
  return plan;
}

Plan cheapest_plan(const Tiling& from, const Tiling& goal) {
  Plan best = plan_for(from, goal, false, false);
  for (const auto& [turn, rows_first] : {std::pair{false, true}, {true, false}, {true, true}}) {
    if (best.tiles_moved == 0) break;
    Plan plan = plan_for(from, turn ? transposed(goal) : goal, turn, rows_first);
    if (plan.tiles_moved < best.tiles_moved) best = std::move(plan);
  }
  return best;
}

Tiled picked(Builder& builder, const Tiled& from, const Tiling& to, Axis along) {
  builder.check_size(to.shape);
  Mix mix{.along = along, .per_slice = same_along(from.tiling, to, Axis::z), .result = to.shape};
  const auto positions = [&](Tiling tiling) {
    Digits moving;
    for (std::size_t index = 0; index < to.digits.size(); ++index) {
      const Digit& goal = to.digits[index];
      if (goal.moves_along(along) || (goal.moves_along(Axis::z) && !mix.per_slice)) {
        moving.push_back(tiling.digits[index]);
      }
    }
    if (mix.per_slice) tiling.origin[Axis::z] = 0;
    return stacked_positions(moving, tiling, along);
  };
  builder.check_terms(count(to.digits, along) * (mix.per_slice ? 1 : count(to.digits, Axis::z)));
  const Offsets sources = positions(from.tiling);
  const Offsets targets = positions(to);
  std::vector<bool> filled(std::ranges::max(targets) + 1);
  for (std::size_t index = 0; index < targets.size(); ++index) {
    if (!filled[targets[index]]) mix.terms.push_back({targets[index], sources[index]});
    filled[targets[index]] = true;
  }
  Tiled result{mixed(builder, from.edge, std::move(mix)), to, from.zeroed};
  result.zeroed[along] = true;
  builder.note_padding(result);
  return result;
}

Tiling cropped(Tiling tiling, Axis axis) {
  const TileRange range = occupied_tiles(tiling, axis);
  tiling.origin[axis] -= range.begin * tile_span(axis);
  tiling.shape = with_tiles(tiling.shape, axis, range.length());
  return tiling;
}

// Drops whole tiles with a splice, if TMs can then do the rest. A picker drops them by itself.
Tiled cropped_for(Builder& builder, Tiled tensor, const Tiling& goal) {
  for (const Axis axis : kAxes) {
    Tiling less = cropped(tensor.tiling, axis);
    if (less.shape == tensor.tiling.shape) continue;
    if (!tile_moves(less, goal) && !tile_moves(less, transposed(goal))) continue;
    const TileRange range = occupied_tiles(tensor.tiling, axis);
    tensor.edge = builder.shared_op(
        {.kind = chip::Splice{axis, {{range.begin, range.length()}}}, .operands = {tensor.edge}},
        less.shape);
    tensor.tiling = std::move(less);
    break;
  }
  return tensor;
}

}  // namespace

Tiled relayout(Builder& builder, Tiled from, const Tiling& to) {
  ensure(count(from.tiling.digits) == count(to.digits),
         "a relayout changes the number of elements");
  CommonDigits common = common_digits(from.tiling, to);
  if (common.unmatched > 1) {
    // Consecutive rows can be cut anywhere.
    common.to.insert(common.to.begin(), Digit::strided(Axis::r, common.unmatched));
    return relayout(builder, relayout(builder, std::move(from), packed(common.to)), to);
  }
  from.tiling.digits = std::move(common.from);
  const Tiling goal{std::move(common.to), to.origin, to.shape};
  Plan plan = cheapest_plan(from.tiling, goal);
  if (plan.tiles_moved > 0) {
    const NodeId uncropped = from.edge.from;
    from = cropped_for(builder, std::move(from), goal);
    if (from.edge.from != uncropped) plan = cheapest_plan(from.tiling, goal);
  }
  for (PlanStep& step : plan.steps) {
    from = step.tms ? Tiled{then(from.edge, *step.tms), std::move(step.to), from.zeroed}
                    : picked(builder, from, step.to, step.along);
  }
  if (plan.turn) from = turned(std::move(from));
  from.tiling = to;
  return from;
}

Tiled turned(Tiled tensor) {
  std::swap(tensor.zeroed[Axis::r], tensor.zeroed[Axis::c]);
  return {then(tensor.edge, {Tm::transpose()}), transposed(std::move(tensor.tiling)),
          tensor.zeroed};
}

Tiled in_one_slice(Tiled tensor) {
  Tiling& tiling = tensor.tiling;
  if (has_padding(tiling, Axis::z)) tensor.zeroed = {};
  const int height = tiling.shape.rows * kTileSide;
  for (Digit& digit : tiling.digits) {
    if (!digit.moves_along(Axis::z)) continue;
    digit.axis = Axis::r;
    for (int& offset : digit.offsets) offset *= height;
  }
  tiling.origin[Axis::r] += std::exchange(tiling.origin[Axis::z], 0) * height;
  tensor.edge = then(tensor.edge, {Tm::vstack(tiling.shape.t)});
  tiling.shape = {1, tiling.shape.t * tiling.shape.rows, tiling.shape.cols};
  return tensor;
}

}  // namespace tw::lowering
