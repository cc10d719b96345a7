#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/blocking.h"

namespace tw {

enum class TmKind : std::uint8_t {
  broadcast,
  hslice,
  vslice,
  hstack,
  vstack,
  transpose,
  pad,
  unpad,
  tile_broadcast,
};

/// A tensor manipulation: a rearrangement of tiles that happens along an edge, on no core.
struct Tm {
  TmKind kind = TmKind::transpose;
  Axis axis = Axis::z;  ///< Of `broadcast` and `tile_broadcast`.
  int factor = 1;       ///< Of `broadcast`, the slices and the stacks.
  Extent tiles{0, 0};   ///< What `pad` appends and `unpad` drops, below and to the right.
  float value = 0;      ///< What `pad` appends.

  static constexpr Tm broadcast(Axis axis, int factor) { return {TmKind::broadcast, axis, factor}; }
  static constexpr Tm hslice(int factor) { return {.kind = TmKind::hslice, .factor = factor}; }
  static constexpr Tm vslice(int factor) { return {.kind = TmKind::vslice, .factor = factor}; }
  static constexpr Tm hstack(int factor) { return {.kind = TmKind::hstack, .factor = factor}; }
  static constexpr Tm vstack(int factor) { return {.kind = TmKind::vstack, .factor = factor}; }
  static constexpr Tm transpose() { return {.kind = TmKind::transpose}; }
  static constexpr Tm pad(Extent tiles, float value = 0) {
    return {.kind = TmKind::pad, .tiles = tiles, .value = value};
  }
  static constexpr Tm unpad(Extent tiles) { return {.kind = TmKind::unpad, .tiles = tiles}; }
  static constexpr Tm tile_broadcast(Axis axis) { return {TmKind::tile_broadcast, axis}; }

  [[nodiscard]] constexpr bool is_slice() const {
    return kind == TmKind::hslice || kind == TmKind::vslice;
  }
  [[nodiscard]] constexpr bool is_stack() const {
    return kind == TmKind::hstack || kind == TmKind::vstack;
  }
  bool operator==(const Tm&) const = default;
};

/// Applied first to last. A netlist's `input_N_unpad` is a leading `unpad` here, and its
/// `input_N_pad` a trailing `pad`.
using Tms = std::vector<Tm>;

/// Nothing when a factor does not divide, nothing is left, or a dimension outgrows an `int`.
[[nodiscard]] std::optional<TileShape> shape_after(TileShape shape, const Tm& tm);
[[nodiscard]] std::optional<TileShape> shape_after(TileShape shape, std::span<const Tm> tms);

[[nodiscard]] bool contains(std::span<const Tm> tms, TmKind kind);
/// True when the contents of each tile arrive transposed.
[[nodiscard]] bool transposes(std::span<const Tm> tms);

/// As a netlist writes them: `[broadcast: {r: 4}, hslice: 2]`.
[[nodiscard]] std::string to_string(const Tm& tm);
[[nodiscard]] std::string to_string(std::span<const Tm> tms);

/// Answers where each tile after a list of TMs came from.
class TileOrigins {
 public:
  /// `tms` must apply to `source`.
  TileOrigins(TileShape source, std::span<const Tm> tms);

  [[nodiscard]] TileShape shape() const { return shapes_.back(); }
  /// Nothing for a tile that a `pad` made.
  [[nodiscard]] std::optional<TileIndex> origin_of(TileIndex tile) const;

 private:
  Tms tms_;
  std::vector<TileShape> shapes_;  // Before each TM, then after the last.
};

}  // namespace tw
