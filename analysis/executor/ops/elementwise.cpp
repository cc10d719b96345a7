#include <fmt/core.h>

#include <algorithm>

#include "analysis/executor/ops/ops.h"
#include "analysis/executor/tile_math.h"
#include "analysis/executor/tile_product.h"

namespace tw::executor {
namespace {

constexpr std::int64_t kFunctionCost = 3;

/// The part of each tile that the vector unit computes.
Extent computed_part(VectorMode mode) {
  constexpr int kRowVectorRows = 4;
  if (mode == VectorMode::r) return {kRowVectorRows, kTileSide};
  return mode == VectorMode::c ? Extent{kTileSide, kTileSide / 2} : kFullTile;
}

template <class Predicate>
bool reads_any(const OpCall& call, const Predicate& wanted) {
  const Extent part = computed_part(call.attributes.vector);
  return std::ranges::any_of(call.operands[0].tiles(), [&](const Tile* tile) {
    int found = 0;
    for (int row = 0; row < part.rows; ++row)
      found += std::count_if(tile->row(row), tile->row(row) + part.cols, wanted);
    return found > 0;
  });
}

void watch_for_infinities(const OpCall& call) {
  constexpr float kOverflows = 88.73F;
  const bool has_pole = call.kind == OpKind::log || call.kind == OpKind::reciprocal;
  if (has_pole
          ? !reads_any(call, [](float x) { return x == 0; })
          : call.kind != OpKind::exp || !reads_any(call, [](float x) { return x > kOverflows; }))
    return;
  if (std::ranges::count(*call.infinities, call.op->name, &Problem::subject) > 0) return;
  call.infinities->push_back(
      {.rule = "not-finite",
       .subject = call.op->name,
       .message = fmt::format("its {} reads {}, so the true result is not finite; the netlist "
                              "gives a finite number there",
                              name_of(call.kind.type()), has_pole ? "0" : "a number above 88.7"),
       .remedy = has_pole ? "add a small constant to its operand in the model"
                          : "clip its operand in the model"});
}

}  // namespace

Value compute_unary(const OpCall& call) {
  call.expect_operands(1);
  call.expect_shape(0, call.shape());
  const Value& input = call.operands[0];
  if (!is_sfpu(call.kind)) return call.pass_on(input);
  if (call.infinities != nullptr) watch_for_infinities(call);
  return call.produce(kFunctionCost, [&](TileIndex at, Tile& tile) {
    apply_function(tile = input[at], call.kind.get<chip::Function>(),
                   call.attributes.approximate_mode);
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
      combine(tile, call.operands[1][at], call.kind.type(),
              call.kind.get<chip::Binary>().zero_point);
    }
  });
}

}  // namespace tw::executor
