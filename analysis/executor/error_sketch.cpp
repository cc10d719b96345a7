#include "analysis/executor/error_sketch.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/hash.h"

namespace tw {
namespace {

constexpr std::size_t kBuckets = 1024;

}  // namespace

ErrorSketch::ErrorSketch(const Arrays& found, const Arrays& exact) {
  for (const auto& [name, array] : exact) {
    const auto& wanted = std::get<Array::Floats>(array.values);
    const auto& given = std::get<Array::Floats>(found.at(name).values);
    std::vector<double> sums(kBuckets);
    double squares = std::numeric_limits<float>::min();
    for (std::size_t at = 0; at < wanted.size(); ++at) {
      if (!(std::abs(wanted[at]) < kLeastMaskInOutput)) continue;
      const double gap = double{given[at]} - wanted[at];
      sums[at % kBuckets] += scramble(at) % 2 == 0 ? gap : -gap;
      squares += double{wanted[at]} * wanted[at];
    }
    for (const double sum : sums) buckets_.push_back(static_cast<float>(sum / std::sqrt(squares)));
  }
}

void ErrorSketch::add(const ErrorSketch& other, float factor) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (std::size_t at = 0; at < other.buckets_.size(); ++at)
    buckets_[at] += factor * other.buckets_[at];
}

double ErrorSketch::dot(const ErrorSketch& other) const {
  if (buckets_.empty() || other.buckets_.empty()) return 0;
  return std::inner_product(buckets_.begin(), buckets_.end(), other.buckets_.begin(), 0.0);
}

double ErrorSketch::worst() const {
  double most = 0;
  for (auto first = buckets_.begin(); first != buckets_.end(); first += kBuckets)
    most = std::max(most, std::inner_product(first, first + kBuckets, first, 0.0));
  return std::sqrt(most);
}

}  // namespace tw
