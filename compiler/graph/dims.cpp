#include "compiler/graph/dims.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace tw {

std::int64_t volume(std::span<const std::int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::string dims_text(std::span<const std::int64_t> dims) {
  std::string text;
  for (const std::int64_t size : dims) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b) {
  Dims shape = with_rank(a, b.size());
  const Dims other = with_rank(b, a.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != shape[axis]) return std::nullopt;
  }
  return shape;
}

Dims with_rank(Dims shape, std::size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Dims row_major_strides(const Dims& shape) {
  Dims strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies());
  return strides;
}

Dims permuted(const Dims& dims, const Dims& permutation) {
  Dims result;
  for (const std::int64_t axis : permutation) result.push_back(dims[axis]);
  return result;
}

Dims identity_permutation(std::size_t rank) {
  Dims axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace tw
