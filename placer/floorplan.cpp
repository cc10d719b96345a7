#include "placer/floorplan.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tw {

/// One bit for each core of a row.
class Floorplan::Cores {
 public:
  explicit Cores(int rows) : rows_(rows) {}

  void take(const Box& box) {
    for (int row = box.corner.row; row < box.bottom(); ++row) rows_[row] |= columns(box);
  }
  /// The columns at which `size` is free from `row` down, in a chip of `cols`.
  [[nodiscard]] std::uint64_t free_corners(int row, Extent size, int cols) const {
    if (size.cols > cols) return 0;
    std::uint64_t taken = 0;
    for (int below = row; below < row + size.rows; ++below) taken |= rows_[below];
    std::uint64_t corners = columns({{}, {1, cols - size.cols + 1}});
    for (int col = 0; col < size.cols; ++col) corners &= ~(taken >> static_cast<unsigned>(col));
    return corners;
  }

 private:
  static std::uint64_t columns(const Box& box) {
    return (~std::uint64_t{0} >> static_cast<unsigned>(64 - box.size.cols))
           << static_cast<unsigned>(box.corner.col);
  }

  std::vector<std::uint64_t> rows_;
};

bool Floorplan::Box::meets(const Box& other) const {
  return corner.row < other.bottom() && other.corner.row < bottom() && corner.col < other.right() &&
         other.corner.col < right();
}

Floorplan::Box Floorplan::Box::joined(const Box& other) const {
  const CoreIndex first{std::min(corner.row, other.corner.row),
                        std::min(corner.col, other.corner.col)};
  return {first,
          {std::max(bottom(), other.bottom()) - first.row,
           std::max(right(), other.right()) - first.col}};
}

Floorplan::Floorplan(Extent chip, std::vector<Piece> pieces, std::vector<Spot> spots)
    : chip_(chip), pieces_(std::move(pieces)), spots_(std::move(spots)) {}

Floorplan::Box Floorplan::box_of(int piece, Spot spot) const {
  const Extent grid = pieces_[piece].grid;
  return {spot.corner, spot.transposed ? grid.transposed() : grid};
}

void Floorplan::apply(std::span<const Move> moves) {
  for (const Move& move : moves) spots_[move.piece] = move.spot;
}

Floorplan::Moves Floorplan::propose(int piece, Rng& rng) const {
  const int choice = rng.below(8);
  Moves moves = choice < 5   ? displace(piece, rng)
                : choice < 7 ? trade(piece, rng)
                             : reflect(piece, rng);
  for (Move& move : moves) {
    // Turning a single core would only obscure the netlist.
    if (pieces_[move.piece].grid.area() == 1) move.spot.transposed = spots_[move.piece].transposed;
  }
  std::erase_if(moves, [this](const Move& move) { return move.spot == spots_[move.piece]; });
  const bool unpins = std::ranges::any_of(
      moves, [this](const Move& move) { return pieces_[move.piece].pinned.has_value(); });
  return unpins ? Moves{} : moves;
}

std::vector<Spot> Floorplan::free_spots(int piece, const Cores& taken) const {
  std::vector<Spot> found;
  for (const bool transposed : {false, true}) {
    const Extent size = box_of(piece, {{}, transposed}).size;
    for (int row = 0; row + size.rows <= chip_.rows; ++row) {
      for (std::uint64_t corners = taken.free_corners(row, size, chip_.cols); corners != 0;
           corners &= corners - 1)
        found.push_back({{row, std::countr_zero(corners)}, transposed});
    }
  }
  return found;
}

/// Puts the piece anywhere, and those that it covers wherever there is room.
Floorplan::Moves Floorplan::displace(int piece, Rng& rng) const {
  constexpr std::size_t kMostCovered = 4;
  Spot spot{.transposed = rng.below(2) == 1};
  const Extent size = box_of(piece, spot).size;
  if (size.rows > chip_.rows || size.cols > chip_.cols) return {};
  // Half the time it stays near, where its neighbours may close up behind it.
  const int reach = rng.below(2) == 0 ? 2 : std::max(chip_.rows, chip_.cols);
  const auto near = [&](int now, int most) {
    return rng.between(std::clamp(now - reach, 0, most), std::min(now + reach, most));
  };
  spot.corner = {near(spots_[piece].corner.row, chip_.rows - size.rows),
                 near(spots_[piece].corner.col, chip_.cols - size.cols)};
  const Box box = box_of(piece, spot);

  Cores taken(chip_.rows);
  taken.take(box);
  std::vector<int> covered;
  for (int other = 0; std::cmp_less(other, pieces_.size()); ++other) {
    if (other == piece) continue;
    if (box_of(other).meets(box)) {
      covered.push_back(other);
    } else {
      taken.take(box_of(other));
    }
  }
  if (covered.size() > kMostCovered) return {};
  std::ranges::sort(covered, {},
                    [this](int other) { return std::pair(-pieces_[other].grid.area(), other); });
  Moves moves{{piece, spot}};
  for (const int other : covered) {
    const std::vector<Spot> spots = free_spots(other, taken);
    if (spots.empty()) return {};
    moves.push_back({other, rng.pick(spots)});
    taken.take(box_of(other, moves.back().spot));
  }
  return moves;
}

/// Changes places with a piece of the same size.
Floorplan::Moves Floorplan::trade(int piece, Rng& rng) const {
  const Extent grid = pieces_[piece].grid;
  std::vector<int> alike;
  for (int other = 0; std::cmp_less(other, pieces_.size()); ++other) {
    const Extent size = pieces_[other].grid;
    if (other != piece && (size == grid || size == grid.transposed())) alike.push_back(other);
  }
  if (alike.empty()) return {};
  const int other = rng.pick(alike);
  const auto into = [this](int guest, int host) {
    return Move{guest, {spots_[host].corner, pieces_[guest].grid != box_of(host).size}};
  };
  return {into(piece, other), into(other, piece)};
}

/// Mirrors the smallest rectangle of whole pieces that holds this one and a core nearby. That
/// moves pieces of any size, however full the chip is.
Floorplan::Moves Floorplan::reflect(int piece, Rng& rng) const {
  Box region = box_of(piece);
  const CoreIndex nearby{
      std::clamp(rng.between(region.corner.row - 1, region.bottom()), 0, chip_.rows - 1),
      std::clamp(rng.between(region.corner.col - 1, region.right()), 0, chip_.cols - 1)};
  region = region.joined({nearby, {1, 1}});
  for (Extent before{0, 0}; std::exchange(before, region.size) != region.size;) {
    for (int other = 0; std::cmp_less(other, pieces_.size()); ++other) {
      if (box_of(other).meets(region)) region = region.joined(box_of(other));
    }
  }
  const int axis = rng.below(region.size.rows == region.size.cols ? 3 : 2);
  Moves moves;
  for (int other = 0; std::cmp_less(other, pieces_.size()); ++other) {
    const Box box = box_of(other);
    if (!box.meets(region)) continue;
    Spot spot = spots_[other];
    if (axis == 0) {
      spot.corner.row = region.corner.row + region.bottom() - box.bottom();
    } else if (axis == 1) {
      spot.corner.col = region.corner.col + region.right() - box.right();
    } else {
      spot = {{region.corner.row + box.corner.col - region.corner.col,
               region.corner.col + box.corner.row - region.corner.row},
              !spot.transposed};
    }
    moves.push_back({other, spot});
  }
  return moves;
}

}  // namespace tw
