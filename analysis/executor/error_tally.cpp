#include "analysis/executor/error_tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tw::executor {

void ErrorTally::add(const Op& op, std::vector<const Op*> producers, const Results& results,
                     const ElementSet* counted) {
  const auto [position, is_new] = position_of_.try_emplace(&op, sums_.size());
  if (is_new) sums_.push_back({&op, std::move(producers)});
  Sums& sums = sums_[position->second];
  const auto square = [](double value) { return value * value; };
  for (std::size_t tile = 0; tile < results.exact.tiles().size(); ++tile) {
    const Tile& exact = *results.exact.tiles()[tile];
    const Tile& alone = *results.alone.tiles()[tile];
    const Tile& rounded = *results.rounded.tiles()[tile];
    for (std::size_t at = 0; at < exact.size(); ++at) {
      // Padding that is not finite spreads to the elements, so it counts for this.
      sums.finite = sums.finite && std::isfinite(exact[at]) && std::isfinite(rounded[at]);
      const bool counts = counted == nullptr ||
                          ((counted->tiles[tile][at / kTileSide] >> (at % kTileSide)) & 1U) != 0;
      if (!counts || !std::isfinite(exact[at])) continue;
      sums.largest = std::max(sums.largest, std::abs(exact[at]));
      sums.exact += square(exact[at]);
      sums.own += square(double{alone[at]} - exact[at]);
      sums.total += square(double{rounded[at]} - exact[at]);
    }
  }
}

std::vector<OpError> ErrorTally::errors() const {
  std::vector<OpError> errors;
  for (const Sums& sums : sums_) {
    const auto relative = [&](double sum) -> double {
      if (std::isnan(sum)) return INFINITY;
      return sum == 0 ? 0 : std::sqrt(sum / sums.exact);
    };
    double brought = 0;
    for (const Op* producer : sums.producers) {
      const auto position = position_of_.find(producer);
      if (position != position_of_.end() && position->second < errors.size())
        brought = std::max(brought, errors[position->second].total);
    }
    errors.push_back({sums.op->name, sums.op->out_format, sums.op->fidelity, relative(sums.own),
                      relative(sums.total), brought, sums.largest, sums.finite});
  }
  return errors;
}

}  // namespace tw::executor
