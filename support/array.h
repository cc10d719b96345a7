#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace tw {

/// A numpy array in row-major order, widened or narrowed to one of two element types.
struct Array {
  using Floats = std::vector<float>;
  using Integers = std::vector<std::int64_t>;

  std::vector<std::int64_t> shape;
  std::string dtype = "float32";          ///< numpy's name for the type that it is stored as.
  std::variant<Floats, Integers> values;  ///< Integers for the integer dtypes and `bool`.

  /// Whichever of the two it holds, as floats.
  [[nodiscard]] Floats floats() const;
  bool operator==(const Array&) const = default;
};

/// The most elements that a reader takes in one array.
inline constexpr std::int64_t kMaxArrayElements = std::int64_t{1} << 30;

/// The product of `shape`, or -1 when an axis is negative or it exceeds `kMaxArrayElements`.
[[nodiscard]] std::int64_t element_count(std::span<const std::int64_t> shape);

/// As Python prints a tuple: `(1, 128)`.
[[nodiscard]] std::string shape_text(std::span<const std::int64_t> shape);

/// Axis i of the result is axis `order[i]` of `values`, which has the given shape.
template <class Value>
[[nodiscard]] std::vector<Value> permuted(const std::vector<Value>& values,
                                          std::span<const std::int64_t> shape,
                                          std::span<const std::int64_t> order);

}  // namespace tw
