#include <algorithm>

#include "analysis/executor/ops/ops.h"
#include "analysis/executor/tile_math.h"

namespace tw::executor {
namespace {

constexpr std::int64_t kFunctionCost = 3;

/// The part of each tile that the vector unit computes.
Extent computed_part(VectorMode mode) {
  constexpr int kRowVectorRows = 4;
  if (mode == VectorMode::r) return {kRowVectorRows, kTileSide};
  return mode == VectorMode::c ? Extent{kTileSide, kTileSide / 2} : kFullTile;
}

}  // namespace

Value compute_unary(const OpCall& call) {
  call.expect_operands(1);
  call.expect_shape(0, call.shape());
  const Value& input = call.operands[0];
  if (!is_sfpu(call.kind)) return call.pass_on(input);
  return call.produce(kFunctionCost, [&](TileIndex at, Tile& tile) {
    tile = call.from_dest ? input[at] : call.unpacked(0, at);
    call.apply(tile, call.kind.get<chip::Function>());
    keep_corner(tile, computed_part(call.attributes.vector), call.in_place ? input[at] : kZeroTile);
  });
}

Value compute_binary(const OpCall& call) {
  call.expect_operands(2);
  call.expect_shape(0, call.shape());
  call.expect_shape(1, call.shape());
  const OpKind kind = call.kind.type();
  // Only Float32 has more bits than dest holds.
  const bool unpacks =
      call.op->intermed_format == DataFormat::Float32 ||
      std::ranges::count(call.op->operands, DataFormat::Float32, &Operand::format) > 0;
  return call.produce(1, [&](TileIndex at, Tile& tile) {
    Tile unpacked;
    tile = call.operands[0][at];
    if (unpacks && call.path) call.path->unpack(tile);
    const Tile& other = unpacks ? unpacked = call.unpacked(1, at) : call.operands[1][at];
    if (call.path && kind == OpKind::add) return call.path->matrix_unit().add(tile, other);
    if (call.path && kind == OpKind::subtract)
      return call.path->matrix_unit().subtract(tile, other);
    if (call.path && kind == OpKind::multiply)
      return call.path->matrix_unit().multiply(tile, other);
    combine(tile, other, kind, call.kind.get<chip::Binary>().zero_point);
  });
}

}  // namespace tw::executor
