#include "compiler/lowering/tiles/tile_moves.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

namespace tw::lowering {
namespace {

// Longer lists are hard to route, and a picker does as well.
constexpr std::size_t kMostMoves = 4;

// The digits that move whole tiles, as three piles. A TM takes from the top of one pile and puts on
// another; the top is the outermost digit of the rows or columns, and the innermost of the slices.
using Piles = PerAxis<std::vector<int>>;

struct PiledTiling {
  Piles piles;
  PerAxis<int> block;  // Tiles under the piles, which stay together.
};

bool moves_whole_tiles(const Digit& digit) {
  const std::optional<int> stride = digit.stride();
  return stride && *stride >= 0 && *stride % tile_span(digit.axis) == 0;
}

// Nothing unless the `loose` digits cut each axis evenly, and the others stay within one block.
std::optional<PiledTiling> piled(const Tiling& tiling, const std::vector<int>& loose) {
  PiledTiling result;
  Tiling block = tiling;
  for (const int index : loose) {
    const Digit& digit = tiling.digits[index];
    if (!digit.repeats()) result.piles[digit.axis].push_back(index);
    block.digits[index] = Digit::repeat(1);
  }
  for (const Axis axis : kAxes) {
    std::vector<int>& pile = result.piles[axis];
    const auto stride = [&](int index) {
      return tiling.digits[index].offsets[1] / tile_span(axis);
    };
    std::ranges::sort(pile, std::greater{}, stride);
    int tiles = tiling.shape.along(axis);
    for (const int index : pile) {
      if (stride(index) * tiling.digits[index].size() != tiles) return std::nullopt;
      tiles = stride(index);
    }
    if (occupied_tiles(block, axis).end > tiles) return std::nullopt;
    result.block[axis] = tiles;
    if (axis != Axis::z) std::ranges::reverse(pile);
  }
  if (result.block[Axis::z] != 1) return std::nullopt;
  return result;
}

// Breadth-first, so the first list found is a shortest.
class MoveSearch {
 public:
  MoveSearch(const Digits& digits, std::vector<int> repeated)
      : digits_(digits), repeated_(std::move(repeated)) {}

  std::optional<Tms> run(const Piles& start, const Piles& goal) {
    visit(start, {});
    for (; !frontier_.empty(); frontier_.pop_front()) {
      const auto& [piles, tms] = frontier_.front();
      if (piles == goal) return tms;
      if (tms.size() == kMostMoves) continue;
      try_broadcasts(piles, tms);
      try_moves(piles, tms, Axis::c, Axis::z, Tm::hslice);
      try_moves(piles, tms, Axis::r, Axis::z, Tm::vslice);
      try_moves(piles, tms, Axis::z, Axis::c, Tm::hstack);
      try_moves(piles, tms, Axis::z, Axis::r, Tm::vstack);
    }
    return std::nullopt;
  }

 private:
  void visit(const Piles& piles, Tms tms, std::optional<Tm> last = {}) {
    if (!seen_.insert(piles).second) return;
    if (last) tms.push_back(*last);
    frontier_.emplace_back(piles, std::move(tms));
  }

  void try_moves(Piles piles, const Tms& tms, Axis from, Axis to, Tm (*make)(int)) {
    for (int factor = 1; !piles[from].empty();) {
      factor *= digits_[piles[from].back()].size();
      piles[to].push_back(piles[from].back());
      piles[from].pop_back();
      visit(piles, tms, make(factor));
    }
  }

  void try_broadcasts(const Piles& piles, const Tms& tms) {
    for (const int index : repeated_) {
      const auto holds = [&](const auto& pile) { return std::ranges::count(pile, index) > 0; };
      if (std::ranges::any_of(piles.values, holds)) continue;
      for (const Axis axis : kAxes) {
        if (axis == Axis::z && !piles[axis].empty()) continue;  // Only one slice can be repeated.
        Piles next = piles;
        next[axis].push_back(index);
        visit(next, tms, Tm::broadcast(axis, digits_[index].size()));
      }
    }
  }

  const Digits& digits_;
  std::vector<int> repeated_;
  std::set<Piles> seen_;
  std::deque<std::pair<Piles, Tms>> frontier_;
};

}  // namespace

std::optional<Tms> tile_moves(const Tiling& from, const Tiling& to) {
  if (from == to) return Tms{};
  if (from.origin != to.origin) return std::nullopt;
  std::vector<int> loose;
  std::vector<int> repeated;
  for (int index = 0; index < std::ssize(from.digits); ++index) {
    const Digit& before = from.digits[index];
    const Digit& after = to.digits[index];
    if (moves_whole_tiles(before) && moves_whole_tiles(after)) {
      loose.push_back(index);
      if (before.repeats() && !after.repeats()) repeated.push_back(index);
    } else if (before != after) {
      return std::nullopt;
    }
  }
  const std::optional<PiledTiling> start = piled(from, loose);
  const std::optional<PiledTiling> goal = piled(to, loose);
  if (!start || !goal || start->block != goal->block) return std::nullopt;
  return MoveSearch(from.digits, repeated).run(start->piles, goal->piles);
}

Edge then(const Edge& edge, const Tms& more) { return {edge.from, composed(edge.tms, more)}; }

Tms broadcasts(TileShape from, TileShape to) {
  Tms tms;
  for (const Axis axis : kAxes)
    tms.push_back(Tm::broadcast(axis, to.along(axis) / from.along(axis)));
  return simplified(std::move(tms));
}

}  // namespace tw::lowering
