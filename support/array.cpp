#include "support/array.h"

#include <algorithm>

namespace tw {

Array::Floats Array::floats() const {
  return std::visit([](const auto& held) { return Floats(held.begin(), held.end()); }, values);
}

std::int64_t element_count(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || size > kMaxArrayElements) return -1;
    count *= std::max<std::int64_t>(size, 1);
    if (count > kMaxArrayElements) return -1;
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : count;
}

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return '(' + text + (shape.size() == 1 ? ",)" : ")");
}

template <class Value>
std::vector<Value> permuted(const std::vector<Value>& values, std::span<const std::int64_t> shape,
                            std::span<const std::int64_t> order) {
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];

  std::vector<Value> result(values.size());
  std::vector<std::int64_t> position(shape.size());
  std::int64_t source = 0;
  for (Value& value : result) {
    value = values[source];
    for (std::size_t axis = order.size(); axis-- > 0;) {
      const std::int64_t from = order[axis];
      source += strides[from];
      if (++position[axis] < shape[from]) break;
      source -= strides[from] * shape[from];
      position[axis] = 0;
    }
  }
  return result;
}

template Array::Floats permuted(const Array::Floats&, std::span<const std::int64_t>,
                                std::span<const std::int64_t>);
template Array::Integers permuted(const Array::Integers&, std::span<const std::int64_t>,
                                  std::span<const std::int64_t>);

}  // namespace tw
