#include "backends/executor/ops/ops.h"
#include "backends/executor/tile_math.h"
#include "backends/executor/tile_product.h"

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
  if (is_copy(call.kind)) return call.pass_on(input);
  return call.produce(kFunctionCost, [&](TileIndex at, Tile& tile) {
    apply_function(tile = input[at], call.kind, call.attributes);
    keep_corner(tile, computed_part(call.attributes.vector), call.in_place ? input[at] : kZeroTile);
  });
}

Value compute_binary(const OpCall& call) {
  call.expect_operands(2);
  call.expect_shape(0, call.shape());
  call.expect_shape(1, call.shape());
  const auto fidelity = call.kind == OpKind::multiply ? call.fidelity() : std::nullopt;
  return call.produce(1, [&](TileIndex at, Tile& tile) {
    tile = call.operands[0][at];
    if (fidelity) {
      multiply(tile, call.operands[1][at], *fidelity);
    } else {
      combine(tile, call.operands[1][at], call.kind, call.attributes.zero_point);
    }
  });
}

}  // namespace tw::executor
