#include "compiler/lowering/ops/embedding.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"
#include "compiler/lowering/ops/elementwise.h"
#include "compiler/lowering/ops/matmul.h"
#include "compiler/lowering/views.h"
#include "support/arithmetic.h"

namespace tw::lowering {
namespace {

Dims result_shape(const Value& table, const Value& indices) {
  Dims shape = indices.shape;
  shape.insert(shape.end(), table.shape.begin() + 1, table.shape.end());
  return shape;
}

}  // namespace

Value embedding(Builder& builder, const Value& table, const Value& indices) {
  const std::int64_t rows = table.shape.front();
  const std::int64_t width = volume(table.shape) / rows;
  Tensor flat =
      builder.blank({1, static_cast<int>(ceil_div(rows, kTileSide)), tiles_for(Axis::c, width)});
  for (std::int64_t row = 0; row < rows; ++row) {
    std::copy_n(table.values()->begin() + (row * width), width, &flat.at(0, row, 0));
  }

  // Each sequence of a batch starts a tile, as attention will want, unless that is mostly padding.
  const std::int64_t length = indices.shape.empty() ? 1 : indices.shape.back();
  const std::int64_t batch = volume(indices.shape) / length;
  const bool apart = batch > 1 && 2 * length >= kTileSide;
  const int pitch = apart ? tiles_for(Axis::r, length) * kTileSide : static_cast<int>(length);
  const Value spaced =
      padded_on_host(reshaped(indices, {batch, length}), {0, 0}, {0, pitch - length});
  HostBinding binding = spaced.on_host()->binding;
  binding.extent = {1, 1, batch * pitch};
  binding.steps.push_back({HostStep::Kind::reshape, binding.extent});
  binding.table_rows = rows;

  const int height =
      apart ? static_cast<int>(batch) * pitch / kTileSide : tiles_for(Axis::r, batch * length);
  const Tiling tiling{.digits = {Digit::strided(Axis::r, batch, pitch),
                                 Digit::strided(Axis::r, length), Digit::strided(Axis::c, width)},
                      .shape = {1, height, flat.shape.cols}};
  const Edge lookup = builder.op({.kind = OpKind::embedding,
                                  .operands = {builder.constant(std::move(flat), Role::table),
                                               builder.input(std::move(binding), {})}},
                                 tiling.shape);
  return {result_shape(table, indices), Tiled{lookup, tiling, {{false, false, true}}}};
}

Value embedding_by_matmul(Builder& builder, const Value& table, const Value& indices,
                          IndexRange range) {
  const std::int64_t rows = table.shape.front();
  const std::int64_t width = volume(table.shape) / rows;
  std::vector<float> candidates;
  Dims their_rows;
  for (std::int64_t index = range.least; index <= range.most; ++index) {
    candidates.push_back(static_cast<float>(index));
    their_rows.push_back(index < 0 ? index + rows : index);
  }
  Dims column = indices.shape;
  column.resize(std::max<std::size_t>(column.size(), 1), 1);
  column.push_back(1);
  const Value gaps = binary(builder, OpKind::subtract, reshaped(indices, column),
                            Value::known({std::ssize(their_rows)}, candidates));
  const Value nearness =
      binary(builder, OpKind::subtract, Value::scalar(1), unary(builder, OpKind::abs, gaps));
  const Value choices = unary(builder, OpKind::nop, nearness, {.relu_mode = ReluMode::min});
  const Value reachable = selected(builder, reshaped(table, {rows, width}), 0, their_rows);
  return reshaped(matmul(builder, choices, reachable), result_shape(table, indices));
}

}  // namespace tw::lowering
