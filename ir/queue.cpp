#include "ir/queue.h"

namespace tw {

Bytes buffer_bytes(const Queue& queue, bool untilized) {
  constexpr Bytes kHeader{32};
  const Bytes tile = untilized || queue.layout == QueueLayout::flat
                         ? untilized_tile_bytes(queue.format, queue.tile)
                         : tile_bytes(queue.format, queue.tile);
  return kHeader + tile * queue.blocking.tiles_per_cell() * queue.entries;
}

}  // namespace tw
