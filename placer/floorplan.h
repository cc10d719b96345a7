#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "placer/packing.h"
#include "support/rng.h"

namespace tw {

/// Rectangles on one chip, and random ways to rearrange them that never make two overlap.
class Floorplan {
 public:
  /// `spots` are those of `pieces`, and do not overlap.
  Floorplan(Extent chip, std::vector<Piece> pieces, std::vector<Spot> spots);

  struct Move {
    int piece = 0;
    Spot spot;
  };
  using Moves = std::vector<Move>;

  /// Moves `piece`, and whatever must make way for it. Empty when the attempt came to nothing.
  [[nodiscard]] Moves propose(int piece, Rng& rng) const;
  void apply(std::span<const Move> moves);

  [[nodiscard]] const std::vector<Spot>& spots() const { return spots_; }

 private:
  struct Box {
    CoreIndex corner;
    Extent size;

    [[nodiscard]] int bottom() const { return corner.row + size.rows; }
    [[nodiscard]] int right() const { return corner.col + size.cols; }
    [[nodiscard]] bool meets(const Box& other) const;
    [[nodiscard]] Box joined(const Box& other) const;
  };
  class Cores;

  [[nodiscard]] Box box_of(int piece, Spot spot) const;
  [[nodiscard]] Box box_of(int piece) const { return box_of(piece, spots_[piece]); }
  [[nodiscard]] Moves displace(int piece, Rng& rng) const;
  [[nodiscard]] Moves trade(int piece, Rng& rng) const;
  [[nodiscard]] Moves reflect(int piece, Rng& rng) const;
  [[nodiscard]] std::vector<Spot> free_spots(int piece, const Cores& taken) const;

  Extent chip_;
  std::vector<Piece> pieces_;
  std::vector<Spot> spots_;
};

}  // namespace tw
