#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "compiler/lowering/builder.h"
#include "compiler/lowering/tiles/tiled.h"

namespace tw::lowering {

/// Row-major values that are known now. Each reader lays out its own copy.
struct Known {
  std::shared_ptr<const std::vector<float>> values;
};

/// An input that is still on the host, which will write it in the tiling that its reader wants.
struct OnHost {
  HostBinding binding;    ///< With the steps so far.
  bool is_image = false;  ///< A convolution or a pool lies ahead.
  bool wraps = false;     ///< As a long vector, it may fill its tiles.
};

/// A Graph node's result. Nothing is emitted for it until a reader needs it in some tiling.
struct Value {
  Dims shape;
  std::variant<Known, OnHost, Tiled> where;

  [[nodiscard]] static Value known(Dims shape, std::vector<float> values);
  [[nodiscard]] static Value scalar(float value) { return known({}, {value}); }

  /// Null unless it is Known.
  [[nodiscard]] const std::vector<float>* values() const;
  [[nodiscard]] const OnHost* on_host() const { return std::get_if<OnHost>(&where); }
  [[nodiscard]] const Tiled* on_chip() const { return std::get_if<Tiled>(&where); }
};

/// `value` in exactly that tiling.
[[nodiscard]] Tiled placed(Builder& builder, const Value& value, const Tiling& tiling);

/// `value` as it lies, or in a usual tiling if it is not yet on the chip.
[[nodiscard]] Tiled tiled(Builder& builder, const Value& value);

/// A tensor whose digits are grouped by axis.
struct Aligned {
  Tiled tensor;
  std::vector<Digits> axes;

  /// The tensor, with the digits that `axes` has now.
  [[nodiscard]] Tiled rejoined() const;
};
/// `value` as it lies, unless an axis begins in the middle of a digit.
[[nodiscard]] Aligned aligned(Builder& builder, const Value& value);

/// A constant of `shape`, broadcast to `axes`, which are those of `tiling`. It is stored only once
/// along any of slices, rows and columns on which it does not vary.
[[nodiscard]] Tiled placed_constant(Builder& builder, const std::vector<float>& values,
                                    const Dims& shape, std::span<const Digits> axes,
                                    const Tiling& tiling, Role role = Role::coefficient);

/// A constant for `tiling`: `outside` where any of the axes `along` has no element, else `inside`.
[[nodiscard]] Edge padding_mask(Builder& builder, const Tiling& tiling, std::span<const Axis> along,
                                float inside, float outside);

}  // namespace tw::lowering
