// Offers a core's output buffer to the cores that read it, copies it to its queues, and frees each
// tile once all of those have done with it.
#include "transfers.h"

namespace {

/// What the slowest listener has released.
Word released(const Outlet& outlet, Word total) {
  for (Word index = 0; index < outlet.listener_count; ++index) {
    total = least(total, counter(outlet.first_release + index));
  }
  return total;
}

void write(const Writer& writer, Outlet& outlet, Word end) {
  for (Word tile = outlet.written; tile < end;) {
    const Run& run = current_run(outlet.runs);
    const Word from = tile % writer.ring;
    const Word tiles = least(least(end - tile, writer.ring - from), run.count - outlet.runs.done);
    if (run.peer != kNone) {
      const Peer& peer = in_table<Peer>(outlet.runs.peers)[run.peer];
      const Word at =
          ((outlet.runs.input * peer.stride) + run.offset + outlet.runs.done) % peer.ring;
      noc_async_write(device().l1 + writer.start + (from * writer.tile_bytes),
                      tile_address(peer, at, writer.tile_bytes), tiles * writer.tile_bytes);
    }
    advance(outlet.runs, run, tiles);
    tile += tiles;
  }
  noc_async_write_barrier();
}

}  // namespace

void kernel_main() {
  load_table();
  const Writer& writer = *in_table<Writer>(0);
  Outlet* const first = in_table<Outlet>(sizeof(Writer));
  Outlet* const end = first + writer.outlets;

  for (Word made = 0, freed = 0; freed < writer.total;) {
    invalidate_l1_cache();
    while (made - freed < writer.ring &&
           cb_pages_available_at_front(kOutput, made - freed + writer.granule)) {
      made += writer.granule;
    }
    if (made == freed) continue;
    Word unneeded = made;
    for (Outlet* outlet = first; outlet != end; ++outlet) {
      const bool is_queue = outlet->runs.count > 0;
      const Word taken = released(*outlet, writer.total);
      const Word ready = is_queue ? least(made, taken + outlet->capacity) : made;
      if (ready > outlet->written) {
        if (is_queue) write(writer, *outlet, ready);
        raise_all(outlet->listeners, outlet->listener_count, ready - outlet->written);
        outlet->written = ready;
      }
      unneeded = least(unneeded, is_queue ? outlet->written : taken);
    }
    for (; freed + writer.granule <= unneeded; freed += writer.granule)
      cb_pop_front(kOutput, writer.granule);
  }

  for (const Outlet* outlet = first; outlet != end; ++outlet) {
    while (released(*outlet, writer.total) < writer.total) invalidate_l1_cache();
    for (Word index = 0; index < outlet->listener_count; ++index)
      counter(outlet->first_release + index) = 0;
  }
  noc_async_atomic_barrier();
}
