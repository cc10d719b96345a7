#pragma once

#include "compiler/lowering/value.h"

/// Each of these gives an op the kind of tiling that it needs, as near as can be to the one that
/// the tensor already has.
namespace tw::lowering {

/// Without gaps, and with a position for every element.
[[nodiscard]] Tiled compact(Builder& builder, const Value& value);

/// As it lies, unless that would spend too much work on padding. No transpose is pending.
[[nodiscard]] Tiled settled(Builder& builder, const Value& value);

/// As `settled`, with a position for every element.
[[nodiscard]] Aligned settled_one_to_one(Builder& builder, const Value& value);

/// Rows or columns, whichever `digits` fill more of; slices if they fill neither.
[[nodiscard]] Axis main_direction(const Digits& digits);

/// With all digits of `axis` running in one direction.
[[nodiscard]] Aligned with_straight_axis(Builder& builder, const Value& value, std::int64_t axis);

/// With `axis`, and nothing else, along the columns.
[[nodiscard]] Aligned with_axis_on_columns(Builder& builder, const Value& value, std::int64_t axis);

/// `[N, C, ...]` with a column for each channel.
[[nodiscard]] Aligned with_channels_on_columns(Builder& builder, const Value& value);

/// The column of each position of `axis`, which lies along the columns.
[[nodiscard]] Offsets columns_of(const Aligned& view, std::int64_t axis);

}  // namespace tw::lowering
