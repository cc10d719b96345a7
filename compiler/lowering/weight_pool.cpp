#include "compiler/lowering/weight_pool.h"

#include <bit>

#include "support/hash.h"

namespace tw::lowering {

std::shared_ptr<const Tensor> WeightPool::one_of(std::shared_ptr<const Tensor> tensor) {
  // A few values tell nearly all weights apart. An odd step does not keep to one column.
  constexpr std::size_t kSampled = 256;
  const std::vector<float>& values = tensor->values;
  Hasher hasher;
  for (std::size_t at = 0; at < values.size(); at += (values.size() / kSampled) | 1U)
    hasher.add(std::bit_cast<std::uint32_t>(values[at]));
  for (auto [entry, end] = by_digest_.equal_range(hasher.digest()); entry != end; ++entry) {
    std::shared_ptr<const Tensor> known = entry->second.lock();
    if (known && (known == tensor || *known == *tensor)) return known;
  }
  by_digest_.emplace(hasher.digest(), tensor);
  return tensor;
}

}  // namespace tw::lowering
