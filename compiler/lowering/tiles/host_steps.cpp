#include "compiler/lowering/tiles/host_steps.h"

#include <algorithm>
#include <utility>

#include "compiler/graph/dims.h"

namespace tw::lowering {
namespace {

using Kind = HostStep::Kind;

// A tiling as an ordinary array with permuted and padded axes.
struct PaddedArray {
  Dims sizes;  // In the tensor's order.
  Dims order;  // The axes as they lie in the queue.
  Dims padded_sizes;
  Dims padding;  // As HostStep has it.
  Dims extent;

  [[nodiscard]] bool is_permuted() const { return !std::ranges::is_sorted(order); }
  [[nodiscard]] bool is_padded() const { return padded_sizes != permuted(sizes, order); }
};

// The same map with evenly spaced, ascending digits only.
std::optional<Digits> evenly_spaced(const Digits& digits) {
  Digits even;
  for (Digits left = merged(digits); !left.empty();) {
    std::optional<SplitDigit> parts = split(left.back(), left.back().even_run());
    if (!parts || *parts->inner.stride() <= 0) return std::nullopt;
    even.insert(even.begin(), std::move(parts->inner));
    left.pop_back();
    if (parts->outer.size() > 1) left.push_back(std::move(parts->outer));
  }
  return even;
}

std::optional<PaddedArray> as_padded_array(const Tiling& tiling) {
  const std::optional<Digits> digits = evenly_spaced(tiling.digits);
  if (!digits || tiling.origin != PerAxis<int>{}) return std::nullopt;
  const auto stride = [&](std::int64_t index) { return (*digits)[index].offsets[1]; };
  PaddedArray array{.order = identity_permutation(digits->size()), .padding = Dims(digits->size())};
  for (const Digit& digit : *digits) array.sizes.push_back(digit.size());
  std::ranges::sort(array.order, {}, [&](std::int64_t index) {
    return std::pair{(*digits)[index].axis, -stride(index)};
  });

  auto next = array.order.begin();
  for (const Axis axis : kAxes) {
    std::int64_t extent = 1;
    std::int64_t room = 0;  // The stride of the digit around this one.
    for (; next != array.order.end() && (*digits)[*next].axis == axis; room = stride(*next++)) {
      const std::int64_t size = array.sizes[*next];
      const std::int64_t padded = room == 0 ? size : room / stride(*next);
      if (room % stride(*next) != 0 || padded < size) return std::nullopt;
      array.padded_sizes.push_back(padded);
      array.padding.push_back(padded - size);
      extent *= padded;
    }
    const std::int64_t whole = std::int64_t{tiling.shape.along(axis)} * tile_span(axis);
    if (room > 1 || extent > whole || (axis == Axis::z && extent < whole)) return std::nullopt;
    array.extent.push_back(extent);
  }
  return array;
}

Dims inverse(const Dims& permutation) {
  Dims result(permutation.size());
  for (std::int64_t axis = 0; axis < std::ssize(permutation); ++axis)
    result[permutation[axis]] = axis;
  return result;
}

}  // namespace

std::optional<HostRoute> host_writes(const Tiling& tiling) {
  const std::optional<PaddedArray> array = as_padded_array(tiling);
  if (!array) return std::nullopt;
  std::vector<HostStep> steps;
  if (array->is_permuted() || array->is_padded()) steps.push_back({Kind::reshape, array->sizes});
  if (array->is_permuted()) steps.push_back({Kind::permute, array->order});
  if (array->is_padded()) steps.push_back({Kind::pad, array->padding});
  steps.push_back({Kind::reshape, array->extent});
  return HostRoute{std::move(steps), array->extent};
}

std::optional<HostRoute> host_reads(const Tiling& tiling, const Dims& shape) {
  const std::optional<PaddedArray> array = as_padded_array(tiling);
  if (!array) return std::nullopt;
  std::vector<HostStep> steps;
  if (array->is_permuted() || array->is_padded()) {
    steps.push_back({Kind::reshape, array->padded_sizes});
  }
  if (array->is_padded()) steps.push_back({Kind::crop, array->padding});
  if (array->is_permuted()) steps.push_back({Kind::permute, inverse(array->order)});
  steps.push_back({Kind::reshape, shape});
  return HostRoute{std::move(steps), array->extent};
}

}  // namespace tw::lowering
