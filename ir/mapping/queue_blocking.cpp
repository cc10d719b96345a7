#include "ir/mapping/queue_blocking.h"

#include <algorithm>
#include <numeric>

#include "support/arithmetic.h"

namespace tw {
namespace {

/// Enough to reach every DRAM bank.
constexpr int kBuffers = 12;

Blocking blocked(TileShape shape, Extent grid, Extent read, UblockOrder order) {
  const Extent block = shape.slice() / grid;
  const Extent ublock{std::gcd(block.rows, read.rows), std::gcd(block.cols, read.cols)};
  return {grid, shape.t, block / ublock, ublock, order};
}

}  // namespace

Blocking typical_blocking(TileShape shape) {
  const int rows = largest_divisor(shape.rows, 4);
  const int cols = largest_divisor(shape.cols, ceil_div(kBuffers, rows));
  const Extent grid{cols == 1 ? largest_divisor(shape.rows, kBuffers) : rows, cols};
  return blocked(shape, grid, {1, largest_divisor(shape.cols / cols, 8)}, UblockOrder::r);
}

Blocking cache_blocking(TileShape shape) {
  const int cols = largest_divisor(shape.cols, kBuffers);
  return blocked(shape, {1, cols}, {1, largest_divisor(shape.cols / cols, 4)}, UblockOrder::r);
}

Blocking spill_blocking(const Blocking& producer, Extent dropped) {
  constexpr int kMostPerCore = 4;
  // A core that writes several buffers pays for each window, which a small slice cannot afford.
  constexpr int kFewestTiles = 8;
  const Extent block = producer.block();
  const auto most = std::min<std::int64_t>(
      {kMostPerCore, kBuffers / producer.grid.area(), block.area() / kFewestTiles});
  Extent best;
  const auto merit = [&](Extent split) {
    const bool keeps_ublocks =
        producer.mblock.rows % split.rows == 0 && producer.mblock.cols % split.cols == 0;
    return (2 * split.area()) + (keeps_ublocks ? 3 : 0);
  };
  const auto cuts = [](int tiles, int parts, int unread) {
    return tiles % parts == 0 && (parts == 1 || tiles / parts > unread);
  };
  for (int rows = 1; rows <= most; ++rows) {
    for (int cols = 1; std::int64_t{rows} * cols <= most; ++cols) {
      if (cuts(block.rows, rows, dropped.rows) && cuts(block.cols, cols, dropped.cols) &&
          merit({rows, cols}) >= merit(best))
        best = {rows, cols};
    }
  }
  return blocked(producer.shape(), producer.grid * best, producer.ublock, producer.order);
}

Blocking single_buffer(TileShape shape, Extent ublock) {
  return blocked(shape, {1, 1}, ublock, UblockOrder::r);
}

Blocking blocking_for_reader(TileShape shape, const Op& reader, int operand) {
  Extent grid = reader.blocking.grid;
  Extent read = reader.blocking.ublock;
  UblockOrder order = reader.blocking.order;
  using enum OperandRole::Form;
  const OperandRole role = reader.kind.role(operand);
  if (role.form == table) return blocked(shape, {1, grid.cols}, {1, read.cols}, UblockOrder::r);
  if (role.form == indices)
    return {{grid.rows, 1}, 1, {1, ceil_div(reader.blocking.block().rows, kTileSide)}, {1, 1}};
  if (role.form == encoding)
    return blocked(shape, {std::gcd(shape.rows, grid.rows), 1}, {1, 1}, order);
  if (role.multicast == Multicast::along_row && role.inner) {
    read.cols = reader.attributes.u_kt;
    order = UblockOrder::c;
  } else if (role.multicast == Multicast::along_column) {
    read.rows = reader.attributes.u_kt;
    // With a buffer for each band, every column of cores finds each band in its own buffers, and
    // they do not all call on the same ones at once.
    const Tms& tms = reader.operands[operand].tms;
    if (tms.size() == 1 && tms[0].kind == TmKind::hslice && tms[0].factor <= kMostBandBuffers)
      grid.cols *= tms[0].factor;
  }
  if (transposes(reader.operands[operand].tms)) {
    grid = grid.transposed();
    read = read.transposed();
    order = order == UblockOrder::r ? UblockOrder::c : UblockOrder::r;
  }
  return blocked(shape,
                 {largest_divisor(shape.rows, grid.rows), largest_divisor(shape.cols, grid.cols)},
                 read, order);
}

}  // namespace tw
