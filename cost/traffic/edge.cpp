#include "cost/traffic/edge.h"

#include <algorithm>

#include "cost/kernel_buffers.h"
#include "support/hash.h"

namespace tw {
namespace {

std::uint64_t packed(int high, int low) {
  return (std::uint64_t{static_cast<std::uint32_t>(high)} << 32U) | static_cast<std::uint32_t>(low);
}

std::uint64_t packed(Extent extent) { return packed(extent.rows, extent.cols); }

void add_blocking(Hasher& hasher, const Blocking& blocking) {
  hasher.add(packed(blocking.grid), packed(blocking.mblock), packed(blocking.ublock),
             packed(blocking.t, static_cast<int>(blocking.order)));
}

/// A buffer is never larger than what the whole epoch puts in it.
int window_of(const Op& op, std::int64_t input_count) {
  return static_cast<int>(std::min<std::int64_t>(buffered_slices(op), input_count * op.blocking.t));
}

}  // namespace

std::uint64_t RoutedEdge::digest() const {
  Hasher hasher;
  add_blocking(hasher, source);
  add_blocking(hasher, scan);
  hasher.add(packed(window, kernel_broadcast_per_t ? -kernel_broadcast : kernel_broadcast));
  for (const Tm& tm : tms) {
    hasher.add(packed((4 * static_cast<int>(tm.kind)) + static_cast<int>(tm.axis), tm.factor),
               packed(tm.tiles));
  }
  return hasher.digest();
}

RoutedEdge operand_edge(const EpochOp& consumer, int operand) {
  const Source& source = consumer.sources[operand];
  const Operand& read = consumer.op->operands[operand];
  return {
      .source = source.blocking(),
      .window = source.op != nullptr ? window_of(*source.op, input_count_of(consumer))
                                     : source.blocking().t,
      .tms = read.tms,
      .scan = operand_scan(consumer, operand).blocking,
      .kernel_broadcast = read.kernel_broadcast,
      .kernel_broadcast_per_t = read.kernel_broadcast_per_t,
  };
}

RoutedEdge sink_edge(const EpochOp& producer, const Queue& queue) {
  return {.source = producer.op->blocking,
          .window = window_of(*producer.op, input_count_of(producer)),
          .tms = queue.input_tms,
          .scan = queue.blocking};
}

}  // namespace tw
