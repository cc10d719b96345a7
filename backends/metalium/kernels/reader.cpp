// Fills a core's input buffers. It pulls tiles from DRAM and from other cores' output buffers, and
// never waits for one operand while another could move: that would add deadlocks to the plan.
#include "transfers.h"

namespace {

constexpr Word kTileRows = 32;

/// The peers that are owed a release, once the reads under way have landed.
Peer* owed = nullptr;

void owe(Peer& peer, Word due, Word inputs) {
  due = least(due, inputs * peer.stride);
  if (peer.release == kNone || due <= peer.due) return;
  if (peer.due == peer.told) {
    peer.next = reinterpret_cast<Word>(owed);
    owed = &peer;
  }
  peer.due = due;
}

void release() {
  for (; owed != nullptr; owed = reinterpret_cast<Peer*>(owed->next)) {
    raise(owed->release, owed->due - owed->told);
    owed->told = owed->due;
  }
}

/// Starts to read up to `most` tiles to `to`. Returns how many were there.
Word pull(Runs& runs, Word to, Word most, Word tile_bytes, Word inputs) {
  const Run& run = current_run(runs);
  Peer& peer = in_table<Peer>(runs.peers)[run.peer];
  const Word base = runs.input * peer.stride;
  const Word first = base + run.offset + runs.done;
  Word tiles = least(most, run.count - runs.done);
  if (peer.counter != kNone) {
    const Word made = counter(peer.counter);
    if (made <= first) return 0;
    tiles = least(tiles, made - first);
  }
  const Word at = first % peer.ring;
  tiles = least(tiles, peer.ring - at);
  noc_async_read(tile_address(peer, at, tile_bytes), to, tiles * tile_bytes);
  const bool ends = runs.done + tiles == run.count;
  owe(peer, ends ? base + run.needed : least(base + run.needed, first + tiles), inputs);
  advance(runs, run, tiles);
  return tiles;
}

void load(Holding& holding) {
  for (Word tiles = 0; tiles < holding.total;) {
    tiles += pull(holding.runs, device().l1 + holding.start + (tiles * holding.tile_bytes),
                  holding.total - tiles, holding.tile_bytes, 1);
  }
  finish_reads();
  raise_all(holding.listeners, holding.listener_count, holding.total);
}

Word address_in(const Feed& feed, Word tile) {
  return device().l1 + feed.start + (tile % feed.ring * feed.tile_bytes);
}

void find_room(Feed& feed) {
  while (feed.room < feed.total && feed.room - feed.pushed < feed.ring &&
         cb_pages_reservable_at_back(feed.buffer, feed.room - feed.pushed + feed.granule)) {
    feed.room += feed.granule;
  }
}

void gather(Feed& feed, Word inputs) {
  // Half a buffer at a time lets the kernel start on one half while the other comes.
  const Word end = least(feed.room, feed.filled + feed.granule + (feed.ring / 2));
  while (feed.filled < end) {
    const Word most = least(end - feed.filled, feed.ring - (feed.filled % feed.ring));
    const Word tiles =
        pull(feed.runs, address_in(feed, feed.filled), most, feed.tile_bytes, inputs);
    if (tiles == 0) return;
    feed.filled += tiles;
  }
}

/// One granule of an embedding: 32 plain rows of the table, which the compute kernel tilizes.
void look_up(Feed& feed) {
  if (feed.filled == feed.room) return;
  const Peer* peers = in_table<Peer>(feed.runs.peers);
  const Word input = feed.filled / feed.runs.count;
  const Word tile = feed.filled % feed.runs.count;
  const Word indices = device().l1 + feed.runs.chunk;
  if (tile % feed.columns == 0) {
    constexpr Word kBytes = kTileRows * sizeof(Word);
    const Word entry = input * peers[0].stride % peers[0].ring * kTileRows * kBytes;
    noc_async_read(noc_address(peers[0].start, entry + (tile / feed.columns * kBytes)), indices,
                   kBytes);
    finish_reads();
  }
  const Word column = feed.first_column + (tile % feed.columns);
  const Peer& part = peers[2 + (column / peers[2].ring)];
  const Word tile_row_bytes = feed.tile_bytes / kTileRows;
  const Word bytes = feed.granule * tile_row_bytes;
  const Word to = address_in(feed, feed.filled);
  for (Word row = 0; row < kTileRows; ++row) {
    const Word index = reinterpret_cast<const Word*>(indices)[row];
    const Word offset = ((index * part.ring) + (column % part.ring)) * tile_row_bytes;
    noc_async_read(
        index == kNone ? noc_address(peers[1].start, 0) : noc_address(part.start, offset),
        to + (row * bytes), bytes);
  }
  feed.filled += feed.granule;
}

/// A receiver asks for one granule at a time, so the sum of all their credits tells of each.
void receive(Feed& feed) {
  if (counter(feed.arrivals) * feed.granule > feed.filled) feed.filled += feed.granule;
  if (feed.asked != feed.filled || feed.asked == feed.room) return;
  raise(feed.sender, 1);
  feed.asked += feed.granule;
}

bool multicast(const Feed& feed) {
  const Word number = (feed.pushed / feed.granule) + 1;
  if (counter(feed.credits) < number * feed.receivers) return false;
  const auto on_all = [&](Word address) {
    return get_noc_multicast_addr(x_of(feed.first_receiver), y_of(feed.first_receiver),
                                  x_of(feed.last_receiver), y_of(feed.last_receiver), address);
  };
  const Word tiles = address_in(feed, feed.pushed);
  noc_async_write_multicast(tiles, on_all(tiles), feed.granule * feed.tile_bytes, feed.receivers);
  noc_async_write_barrier();
  counter(feed.arrivals) = number;
  const Word arrivals = counter_address(feed.arrivals);
  noc_semaphore_set_multicast(arrivals, on_all(arrivals), feed.receivers);
  noc_async_write_barrier();
  return true;
}

void hand_over(Feed& feed) {
  while (feed.filled - feed.pushed >= feed.granule && (feed.role != kSender || multicast(feed))) {
    cb_push_back(feed.buffer, feed.granule);
    feed.pushed += feed.granule;
  }
}

void clear_counters(const Feed& feed, Word inputs) {
  counter(feed.credits) = 0;
  counter(feed.arrivals) = 0;
  for (Word index = 0; index < feed.runs.peer_count; ++index) {
    const Peer& peer = in_table<Peer>(feed.runs.peers)[index];
    if (peer.counter == kNone) continue;
    while (counter(peer.counter) < inputs * peer.stride) invalidate_l1_cache();
    counter(peer.counter) = 0;
  }
}

}  // namespace

void kernel_main() {
  load_table();
  const Reader& reader = *in_table<Reader>(0);
  Feed* const first = in_table<Feed>(sizeof(Reader));
  Feed* const end = first + reader.feeds;
  for (Word index = 0; index < reader.holdings; ++index)
    load(reinterpret_cast<Holding*>(end)[index]);
  for (const Feed* feed = first; feed != end; ++feed) {
    // What lies before the first tile that this core reads is of no use to it.
    for (Word index = 0; index < feed->runs.peer_count; ++index) {
      Peer& peer = in_table<Peer>(feed->runs.peers)[index];
      const Word unread = peer.due;
      peer.due = 0;
      owe(peer, unread, reader.inputs);
    }
  }

  for (bool busy = true; busy;) {
    busy = false;
    invalidate_l1_cache();
    for (Feed* feed = first; feed != end; ++feed) {
      if (feed->filled == feed->total) continue;
      find_room(*feed);
      if (feed->role == kReceiver) {
        receive(*feed);
      } else if (feed->role == kLookup) {
        look_up(*feed);
      } else {
        gather(*feed, reader.inputs);
      }
    }
    finish_reads();
    release();
    for (Feed* feed = first; feed != end; ++feed) {
      hand_over(*feed);
      busy = busy || feed->pushed < feed->total;
    }
  }
  for (const Feed* feed = first; feed != end; ++feed) clear_counters(*feed, reader.inputs);
  noc_async_atomic_barrier();
}
