#include "netlist/rules/tile_rules.h"

#include <algorithm>
#include <vector>

namespace tw {
namespace {

constexpr Extent kNarrowTile{kTileSide, kTileSide / 2};
constexpr Extent kOneRowTile{1, kTileSide};

bool takes_small_tile(const Op& op, std::size_t operand, Extent tile) {
  if (op.kind.is<chip::SparseMatmul>()) return operand == 1;
  if (op.kind.is<chip::Matmul>()) return operand != 2 || tile == kOneRowTile;
  return is_elementwise(op.kind) && op.kind.traits().has_output;
}

void check_elementwise(const Op& op, const std::vector<Extent>& inputs, Findings& findings) {
  const Extent input = inputs.front();
  findings.require(input == inputs.back(), "tile-size", "its inputs have tiles of {} and {}", input,
                   inputs.back());
  findings.require((input == kNarrowTile) == (op.tile == kNarrowTile), "tile-size",
                   "it cannot make tiles of {} from {}", op.tile, input);
  findings.require(!op.gradient_op || !is_copy(op.kind.type()) || input == op.tile, "tile-size",
                   "a copy that accumulates gradients must keep its tiles of {}", input);
  // Left out, `vector` follows the tile.
  const VectorMode vector = op.attributes.vector;
  const VectorMode needed = input == kNarrowTile ? VectorMode::c : VectorMode::r;
  findings.require(
      !is_sfpu(op.kind) || input == kFullTile || vector == VectorMode::rc || vector == needed,
      "tile-size", "tiles of {} need vector: {}", input, needed == VectorMode::c ? "c" : "r");
}

void check_matmul(const EpochOp& whole, const std::vector<Extent>& inputs, Findings& findings) {
  const Op& op = *whole.op;
  const Extent right = whole.sources[1].tile();
  findings.require(!contains(op.operands[1].tms, TmKind::transpose) || right == kFullTile ||
                       right == kNarrowTile.transposed(),
                   "tile-size", "a matmul cannot transpose tiles of {}", right);
  findings.require((inputs[1] == kNarrowTile) == (op.tile == kNarrowTile), "tile-size",
                   "it cannot make tiles of {} from a right input of {}", op.tile, inputs[1]);
  const bool full = inputs[0] == kFullTile && inputs[1] == kFullTile && op.tile == kFullTile;
  findings.require(
      full || op.kind.is<chip::SparseMatmul>() || (!op.kind.product()->sfpu_op && !op.gradient_op),
      "tile-size", "a matmul on small tiles takes neither sfpu_op nor gradient_op");
}

}  // namespace

void check_tile_sizes(const EpochOp& whole, Findings& findings) {
  const Op& op = *whole.op;
  const auto is_full = [](const Source& source) { return source.tile() == kFullTile; };
  if (op.tile == kFullTile && std::ranges::all_of(whole.sources, is_full)) return;

  const auto is_signed = [](DataFormat format) {
    return format == DataFormat::Int8 || format == DataFormat::Int32;
  };
  findings.require(
      !is_signed(op.out_format) && std::ranges::none_of(op.operands, is_signed, &Operand::format),
      "tile-size", "small tiles do not go with Int8 or Int32");
  std::vector<Extent> inputs;
  for (std::size_t index = 0; index < op.operands.size(); ++index) {
    const Extent stored = whole.sources[index].tile();
    const Extent tile = transposes(op.operands[index].tms) ? stored.transposed() : stored;
    inputs.push_back(tile);
    findings.require(tile == kFullTile || ((tile.cols == kTileSide || tile == kNarrowTile) &&
                                           takes_small_tile(op, index, tile)),
                     "tile-size", "{} cannot take tiles of {} as input {}", op.kind, tile, index);
  }
  if (is_elementwise(op.kind)) check_elementwise(op, inputs, findings);
  if (op.kind == OpKind::matmul) check_matmul(whole, inputs, findings);
  if (const auto* reduce = op.kind.as<chip::Reduce>();
      reduce != nullptr && reduce->dim != Axis::z) {
    const int kept = reduce->dim == Axis::r ? op.tile.cols : op.tile.rows;
    findings.require(kept == kTileSide, "tile-size", "tiles of {} would drop results of the reduce",
                     op.tile);
  }
}

}  // namespace tw
