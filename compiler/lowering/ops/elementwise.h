#pragma once

#include <functional>
#include <optional>

#include "compiler/lowering/ops/expression.h"
#include "compiler/lowering/value.h"

/// The chip's elementwise ops, one at a time.
namespace tw::lowering {

/// One unary op on `operand` as it lies. The caller answers for the padding staying finite.
[[nodiscard]] Tiled applied(Builder& builder, const ChipOp& kind, const Tiled& operand,
                            Attributes attributes = {});

/// One unary op. Where the padding could make it overflow or fail, the padding is replaced first.
[[nodiscard]] Value unary(Builder& builder, const ChipOp& kind, const Value& operand,
                          Attributes attributes = {});

/// One fused op on `operand` as it lies, whose steps `write` gives. It must keep any padding
/// finite.
[[nodiscard]] Tiled expressed(Builder& builder, const Tiled& operand,
                              const std::function<void(Expression&)>& write);

/// One binary op on operands of one shape. With `fill`, row 0 or column 0 of each tile of `b`
/// stands for the whole tile.
[[nodiscard]] Edge combined(Builder& builder, OpKind kind, const Edge& a, const Edge& b,
                            std::optional<Axis> fill = {});

/// `add`, `subtract`, `multiply` or `maximum`, broadcast as in numpy.
[[nodiscard]] Value binary(Builder& builder, OpKind kind, const Value& a, const Value& b);

/// `value`, broadcast to `shape`, in `tiling`.
[[nodiscard]] Tiled broadcast_into(Builder& builder, const Value& value, const Dims& shape,
                                   const Tiling& tiling, Role role);

/// `tensor` with zeros in its padding along `axes`.
[[nodiscard]] Tiled cleaned(Builder& builder, Tiled tensor, std::span<const Axis> axes);

}  // namespace tw::lowering
