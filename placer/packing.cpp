#include "placer/packing.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>

namespace tw {
namespace {

/// Fills the chip cell by cell: the first free cell either becomes the corner of some piece or is
/// given up. That reaches every packing, and the cells that may be given up bound the search.
class Packer {
 public:
  explicit Packer(Extent chip) : chip_(chip), taken_(chip.rows), spare_(chip.area()) {}

  std::optional<std::vector<Spot>> run(std::span<const Piece> pieces) {
    std::vector<Spot> spots(pieces.size());
    std::map<Extent, std::vector<std::size_t>> by_size;
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      const auto& [grid, pinned] = pieces[index];
      spare_ -= grid.area();
      if (!pinned) {
        by_size[std::min(grid, grid.transposed())].push_back(index);
        continue;
      }
      const Extent size = pinned->transposed ? grid.transposed() : grid;
      if (!is_free(pinned->corner, size)) return std::nullopt;
      toggle(pinned->corner, size);
      spots[index] = *pinned;
    }
    if (spare_ < 0) return std::nullopt;
    for (auto& [size, members] : by_size) {
      const auto fits = [&](Extent shape) {
        return shape.rows <= chip_.rows && shape.cols <= chip_.cols;
      };
      if (!fits(size) && !fits(size.transposed())) return std::nullopt;
      kinds_.push_back({size, std::move(members), {}});
    }
    std::ranges::stable_sort(kinds_, std::greater(),
                             [](const Kind& kind) { return kind.size.area(); });

    // Single cores fit any hole, so they are left out of the search and their cells are spare.
    std::vector<std::size_t> singles;
    if (!kinds_.empty() && kinds_.back().size.area() == 1) {
      singles = std::move(kinds_.back().members);
      kinds_.pop_back();
      spare_ += std::ssize(singles);
    }
    for (const Kind& kind : kinds_) unplaced_ += std::ssize(kind.members);
    if (!fill_from(0)) return std::nullopt;

    std::ranges::fill(taken_, 0);
    for (const Kind& kind : kinds_) {
      for (std::size_t i = 0; i < kind.members.size(); ++i) {
        const auto& [corner, size] = kind.placed[i];
        spots[kind.members[i]] = {corner, size != pieces[kind.members[i]].grid};
        toggle(corner, size);
      }
    }
    for (const auto& [grid, pinned] : pieces) {
      if (pinned) toggle(pinned->corner, pinned->transposed ? grid.transposed() : grid);
    }
    for (const std::size_t single : singles) {
      spots[single].corner = first_free(0);
      toggle(spots[single].corner, {1, 1});
    }
    return spots;
  }

 private:
  struct Kind {
    Extent size;
    std::vector<std::size_t> members;
    std::vector<std::pair<CoreIndex, Extent>> placed;
  };

  static std::uint64_t columns(int first, int count) {
    return (~std::uint64_t{0} >> static_cast<unsigned>(64 - count)) << static_cast<unsigned>(first);
  }

  [[nodiscard]] bool is_free(CoreIndex corner, Extent size) const {
    if (corner.row + size.rows > chip_.rows || corner.col + size.cols > chip_.cols) return false;
    const std::uint64_t mask = columns(corner.col, size.cols);
    for (int row = corner.row; row < corner.row + size.rows; ++row) {
      if ((taken_[row] & mask) != 0) return false;
    }
    return true;
  }

  void toggle(CoreIndex corner, Extent size) {
    const std::uint64_t mask = columns(corner.col, size.cols);
    for (int row = corner.row; row < corner.row + size.rows; ++row) taken_[row] ^= mask;
  }

  [[nodiscard]] CoreIndex first_free(int row) const {
    while (row < chip_.rows && std::countr_one(taken_[row]) >= chip_.cols) ++row;
    return {row, row < chip_.rows ? std::countr_one(taken_[row]) : 0};
  }

  /// False when some piece that is left is too long for the rows that are left.
  [[nodiscard]] bool rest_can_fit(int rows_left) const {
    return std::ranges::all_of(kinds_, [&](const Kind& kind) {
      return kind.placed.size() == kind.members.size() ||
             (kind.size.cols <= chip_.cols ? kind.size.rows : kind.size.cols) <= rows_left;
    });
  }

  bool try_at(Kind& kind, CoreIndex corner, Extent size) {
    if (!is_free(corner, size)) return false;
    toggle(corner, size);
    kind.placed.emplace_back(corner, size);
    --unplaced_;
    if (fill_from(corner.row)) return true;
    ++unplaced_;
    kind.placed.pop_back();
    toggle(corner, size);
    return false;
  }

  bool fill_from(int row) {
    if (unplaced_ == 0) return true;
    const CoreIndex corner = first_free(row);
    if (--steps_left_ < 0 || !rest_can_fit(chip_.rows - corner.row)) return false;
    for (Kind& kind : kinds_) {
      if (kind.placed.size() == kind.members.size()) continue;
      if (try_at(kind, corner, kind.size)) return true;
      if (kind.size.rows != kind.size.cols && try_at(kind, corner, kind.size.transposed()))
        return true;
    }
    if (spare_ == 0) return false;
    --spare_;
    toggle(corner, {1, 1});
    if (fill_from(corner.row)) return true;
    toggle(corner, {1, 1});
    ++spare_;
    return false;
  }

  Extent chip_;
  std::vector<std::uint64_t> taken_;  // One bit for each core of a row.
  std::vector<Kind> kinds_;
  std::int64_t spare_;
  std::int64_t unplaced_ = 0;
  int steps_left_ = 6000;
};

}  // namespace

std::optional<std::vector<Spot>> pack(std::span<const Piece> pieces, Extent chip) {
  if (auto spots = Packer(chip).run(pieces)) return spots;
  if (chip.rows == chip.cols) return std::nullopt;

  // A bounded search that fails along the rows often succeeds along the columns.
  const auto mirror = [](Spot spot) {
    return Spot{{spot.corner.col, spot.corner.row}, !spot.transposed};
  };
  std::vector<Piece> mirrored(pieces.begin(), pieces.end());
  for (Piece& piece : mirrored) {
    if (piece.pinned) piece.pinned = mirror(*piece.pinned);
  }
  auto spots = Packer(chip.transposed()).run(mirrored);
  if (!spots) return std::nullopt;
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    Spot& spot = (*spots)[index];
    spot = mirror(spot);
    if (pieces[index].grid.rows == pieces[index].grid.cols && !pieces[index].pinned)
      spot.transposed = false;
  }
  return spots;
}

}  // namespace tw
