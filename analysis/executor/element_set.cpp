#include "analysis/executor/element_set.h"

#include "analysis/executor/value.h"

namespace tw::executor {
namespace {

TileBits within_tile_before(const Tm& tm, const TileBits& bits) {
  if (tm.kind == TmKind::tile_broadcast) {
    return tm.axis == Axis::r ? TileBits::crossing(1, bits.columns())
                              : TileBits::crossing(bits.rows(), 1);
  }
  if (tm.kind != TmKind::transpose) return bits;
  TileBits turned{};
  for (unsigned row = 0; row < kTileSide; ++row) {
    for (unsigned col = 0; col < kTileSide; ++col) turned[col] |= ((bits[row] >> col) & 1U) << row;
  }
  return turned;
}

}  // namespace

std::uint32_t TileBits::rows() const {
  std::uint32_t found = 0;
  for (unsigned row = 0; row < kTileSide; ++row) found |= ((*this)[row] != 0 ? 1U : 0U) << row;
  return found;
}

std::uint32_t TileBits::columns() const {
  std::uint32_t found = 0;
  for (const std::uint32_t row : *this) found |= row;
  return found;
}

TileBits TileBits::crossing(std::uint32_t rows, std::uint32_t columns) {
  TileBits bits{};
  for (unsigned row = 0; row < kTileSide; ++row) bits[row] = ((rows >> row) & 1U) * columns;
  return bits;
}

TileBits& TileBits::operator|=(const TileBits& other) {
  for (int row = 0; row < kTileSide; ++row) (*this)[row] |= other[row];
  return *this;
}

ElementSet& ElementSet::operator|=(const ElementSet& other) {
  if (tiles.empty()) return *this = other;
  for (std::size_t tile = 0; tile < other.tiles.size(); ++tile) tiles[tile] |= other.tiles[tile];
  return *this;
}

ElementSet before(std::span<const Tm> tms, TileShape source, ElementSet set) {
  for (; !tms.empty(); tms = tms.first(tms.size() - 1)) {
    ElementSet earlier(*shape_after(source, tms.first(tms.size() - 1)));
    const TileOrigins origins(earlier.shape, tms.last(1));
    for (std::int64_t tile = 0; tile < set.shape.tiles(); ++tile) {
      if (const std::optional<TileIndex> origin = origins.origin_of(tile_at(set.shape, tile)))
        earlier[*origin] |= within_tile_before(tms.back(), set.tiles[tile]);
    }
    set = std::move(earlier);
  }
  return set;
}

}  // namespace tw::executor
