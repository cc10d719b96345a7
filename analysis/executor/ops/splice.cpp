#include <fmt/core.h>

#include <algorithm>

#include "analysis/executor/ops/ops.h"

namespace tw::executor {
namespace {

/// A ublock or a t-slice of one operand.
struct Unit {
  int operand = 0;
  std::int64_t index = 0;
};

/// Where each of the output's `count` units comes from, given how many each operand has.
std::vector<Unit> spliced_units(const OpCall& call, std::int64_t count,
                                const std::vector<std::int64_t>& available) {
  const std::vector<chip::SpliceTurn>& steps = call.kind.get<chip::Splice>().turns;
  std::vector<Unit> units;
  for (std::int64_t round = 0; std::ssize(units) < count; ++round) {
    for (int operand = 0; operand < std::ssize(steps) && std::ssize(units) < count; ++operand) {
      const chip::SpliceTurn& step = steps[operand];
      const std::int64_t first = (round * (std::int64_t{step.index} + step.stride)) + step.index;
      if (step.length < 1 || first < 0 || first + step.length > available[operand]) {
        call.refuse(fmt::format("it takes {} units from unit {} of input {}, which has {}",
                                step.length, first, operand, available[operand]));
      }
      for (int offset = 0; offset < step.length; ++offset)
        units.push_back({operand, first + offset});
    }
  }
  return units;
}

Value splice_slices(const OpCall& call) {
  const TileShape shape = call.shape();
  std::vector<std::int64_t> available;
  for (std::size_t operand = 0; operand < call.operands.size(); ++operand) {
    const int slices = call.operands[operand].shape().t;
    call.expect_shape(operand, {slices, shape.rows, shape.cols});
    available.push_back(slices);
  }
  const std::vector<Unit> units = spliced_units(call, shape.t, available);
  return Value::select(shape, call.operands, [&](TileIndex at) -> const Tile& {
    return call
        .operands[units[at.t].operand][{static_cast<int>(units[at.t].index), at.row, at.col}];
  });
}

/// Every core splices its own share of each operand, cut into the op's ublocks, anew in each slice.
Value splice_ublocks(const OpCall& call) {
  const Blocking& blocking = call.blocking;
  const Extent ublock = blocking.ublock;
  std::vector<Extent> mblocks;
  std::vector<std::int64_t> available;
  for (std::size_t operand = 0; operand < call.operands.size(); ++operand) {
    const Extent fit = call.operands[operand].shape().slice() / (blocking.grid * ublock);
    Blocking share = blocking;
    share.mblock = {std::max(1, fit.rows), std::max(1, fit.cols)};
    call.expect_shape(operand, share.shape());
    mblocks.push_back(share.mblock);
    available.push_back(share.mblock.area());
  }
  const std::vector<Unit> units = spliced_units(call, blocking.mblock.area(), available);
  const bool by_rows = blocking.order == UblockOrder::r;
  const Extent block = blocking.block();
  return Value::select(call.shape(), call.operands, [&](TileIndex at) -> const Tile& {
    const int row = at.row % block.rows / ublock.rows;
    const int col = at.col % block.cols / ublock.cols;
    const Unit unit =
        units[by_rows ? (row * blocking.mblock.cols) + col : (col * blocking.mblock.rows) + row];
    const Extent mblock = mblocks[unit.operand];
    const auto index = static_cast<int>(unit.index);
    const int from_row = by_rows ? index / mblock.cols : index % mblock.rows;
    const int from_col = by_rows ? index % mblock.cols : index / mblock.rows;
    return call.operands[unit.operand][{
        at.t,
        (((at.row / block.rows * mblock.rows) + from_row) * ublock.rows) + (at.row % ublock.rows),
        (((at.col / block.cols * mblock.cols) + from_col) * ublock.cols) + (at.col % ublock.cols)}];
  });
}

}  // namespace

Value compute_splice(const OpCall& call) {
  if (call.kind.get<chip::Splice>().turns.empty()) call.refuse("it says of no input what to take");
  call.expect_operands(call.kind.get<chip::Splice>().turns.size());
  const bool by_slice = call.kind.get<chip::Splice>().granularity == chip::SpliceGranularity::t;
  return call.pass_on(by_slice ? splice_slices(call) : splice_ublocks(call));
}

}  // namespace tw::executor
