#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "ir/tensor.h"

namespace tw::lowering {

/// Lets programs that lay a weight out alike hold it once. It keeps no tensor alive.
class WeightPool {
 public:
  /// An equal tensor that is already in use, or else `tensor`.
  [[nodiscard]] std::shared_ptr<const Tensor> one_of(std::shared_ptr<const Tensor> tensor);

 private:
  std::unordered_multimap<std::uint64_t, std::weak_ptr<const Tensor>> by_digest_;
};

}  // namespace tw::lowering
