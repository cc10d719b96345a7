#include "analysis/simulator/pieces.h"

#include <algorithm>
#include <unordered_map>

namespace tw::sim {
namespace {

/// Walking backwards meets each piece first at its last tile, which is where it takes its turn.
/// Here `Piece::tap` is still the source's cell.
void cut_granule(std::span<const Slot> slots, const PieceLimits& limits,
                 std::vector<Piece>& pieces) {
  const auto first_piece = std::ssize(pieces);
  for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) {
    const int cell = cell_of(*slot);
    const int offset = cell < 0 ? 0 : static_cast<int>(offset_of(*slot));
    const auto open = std::find_if(pieces.rbegin(), pieces.rend() - first_piece,
                                   [&](const Piece& piece) { return piece.tap == cell; });
    if (open == pieces.rend() - first_piece || open->tiles == limits.largest ||
        (limits.keeps_order && open != pieces.rbegin()) ||
        (limits.group > 0 && open->begin / limits.group != offset / limits.group)) {
      pieces.push_back({.tap = cell, .tiles = 1, .begin = offset, .end = offset + 1});
      continue;
    }
    ++open->tiles;
    open->begin = std::min(open->begin, offset);
    open->end = std::max(open->end, offset + 1);
  }
  std::reverse(pieces.begin() + first_piece, pieces.end());
}

}  // namespace

PieceList cut_into_pieces(std::span<const Slot> slots, const PieceLimits& limits) {
  PieceList list;
  const auto granule = static_cast<std::size_t>(limits.granule);
  for (std::size_t start = 0; start < slots.size(); start += granule) {
    cut_granule(slots.subspan(start, std::min(granule, slots.size() - start)), limits, list.pieces);
  }

  std::unordered_map<int, int> source_of_cell;
  for (Piece& piece : list.pieces) {
    const auto [entry, is_new] = source_of_cell.emplace(piece.tap, list.sources.size());
    if (is_new) list.sources.push_back({piece.tap, piece.begin});
    piece.tap = entry->second;
    list.sources[piece.tap].first =
        std::min<std::int64_t>(list.sources[piece.tap].first, piece.begin);
  }

  std::vector<std::int64_t> earliest_later;
  for (const PieceList::Source& source : list.sources) {
    earliest_later.push_back(limits.source_tiles + source.first);
  }
  for (auto piece = list.pieces.rbegin(); piece != list.pieces.rend(); ++piece) {
    piece->keep = earliest_later[piece->tap];
    earliest_later[piece->tap] = std::min<std::int64_t>(piece->keep, piece->begin);
  }
  return list;
}

}  // namespace tw::sim
