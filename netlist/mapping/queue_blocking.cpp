#include "netlist/mapping/queue_blocking.h"

#include <numeric>

#include "support/arithmetic.h"

namespace tw {
namespace {

int largest_divisor(int value, int limit) {
  while (value % limit != 0) --limit;
  return limit;
}

Blocking blocked(TileShape shape, Extent grid, Extent read, UblockOrder order) {
  const Extent block = shape.slice() / grid;
  const Extent ublock{std::gcd(block.rows, read.rows), std::gcd(block.cols, read.cols)};
  return {grid, shape.t, block / ublock, ublock, order};
}

}  // namespace

Blocking typical_blocking(TileShape shape) {
  constexpr int kBuffers = 8;
  const int rows = largest_divisor(shape.rows, 4);
  const int cols = largest_divisor(shape.cols, ceil_div(kBuffers, rows));
  const Extent grid{cols == 1 ? largest_divisor(shape.rows, kBuffers) : rows, cols};
  return blocked(shape, grid, {1, largest_divisor(shape.cols / cols, 8)}, UblockOrder::r);
}

Blocking single_buffer(TileShape shape, Extent ublock) {
  return blocked(shape, {1, 1}, ublock, UblockOrder::r);
}

Blocking blocking_for_reader(TileShape shape, const Op& reader, int operand) {
  Extent grid = reader.blocking.grid;
  Extent read = reader.blocking.ublock;
  UblockOrder order = reader.blocking.order;
  if (reader.kind == OpKind::embedding) {
    if (operand == 0) return blocked(shape, {1, grid.cols}, {1, read.cols}, UblockOrder::r);
    const int tiles = ceil_div(reader.attributes.num_indices, kTileSide * kTileSide);
    return {{grid.rows, 1}, 1, {1, tiles}, {1, 1}};
  }
  if (reader.is_sparse() && operand != 1)
    return blocked(shape, {std::gcd(shape.rows, grid.rows), 1}, {1, 1}, order);
  if (reader.kind == OpKind::matmul && operand == 0) {
    read.cols = reader.attributes.u_kt;
    order = UblockOrder::c;
  } else if ((reader.kind == OpKind::matmul || reader.kind == OpKind::depthwise) && operand == 1) {
    read.rows = reader.attributes.u_kt;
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
