#pragma once

#include <api/dataflow/dataflow_api.h>

#include "tables.h"

// What the reader and the writer share.
using namespace tw::tables;

inline const Device& device() { return *reinterpret_cast<const Device*>(get_common_arg_addr(0)); }

inline Word least(Word a, Word b) { return a < b ? a : b; }

inline Word x_of(Word core) { return device().xs[core & 0xFF]; }
inline Word y_of(Word core) { return device().ys[(core >> 8) & 0xFF]; }

inline std::uint64_t noc_address(Address start, Word offset) {
  offset += start.offset;
  if (start.place & kInL1) {
    return get_noc_addr(x_of(start.place), y_of(start.place), device().l1 + offset);
  }
  return get_noc_addr_from_bank_id<true>(start.place & 0xFF,
                                         device().arenas[start.place >> 8] + offset);
}

inline std::uint64_t tile_address(const Peer& peer, Word tile, Word tile_bytes) {
  return noc_address(peer.start,
                     ((device().pointers[peer.pointer] * peer.ring) + tile) * tile_bytes);
}

inline Word counter_address(Word index) { return device().counters + (kCounterBytes * index); }

inline volatile Word& counter(Word index) {
  return *reinterpret_cast<volatile Word*>(counter_address(index));
}

inline void raise(Word remote, Word amount) {
  noc_semaphore_inc(get_noc_addr(x_of(remote), y_of(remote), counter_address(remote >> 16)),
                    amount);
}

inline void finish_reads() {
  noc_async_read_barrier();
  // The NoC has written memory behind the compiler's back.
  asm volatile("" ::: "memory");
}

/// This core's table, in L1.
static char* table;

template <class Part>
Part* in_table(Word offset) {
  return reinterpret_cast<Part*>(table + offset);
}

/// The kernel's own arguments are the table's place and offset, its size, and where it goes.
inline void load_table() {
  const Word to = device().l1 + get_arg_val<Word>(3);
  noc_async_read(noc_address({get_arg_val<Word>(0), get_arg_val<Word>(1)}, 0), to,
                 get_arg_val<Word>(2));
  finish_reads();
  table = reinterpret_cast<char*>(to);
}

inline void raise_all(Word listeners, Word count, Word amount) {
  for (Word index = 0; index < count; ++index) raise(in_table<Word>(listeners)[index], amount);
}

inline const Run& current_run(Runs& runs) {
  const Word chunk = runs.index / kChunkRuns;
  const Word address = device().l1 + runs.chunk;
  if (runs.loaded != chunk + 1) {
    constexpr Word kBytes = kChunkRuns * sizeof(Run);
    noc_async_read(noc_address(runs.start, chunk * kBytes), address, kBytes);
    finish_reads();
    runs.loaded = chunk + 1;
  }
  return reinterpret_cast<const Run*>(address)[runs.index % kChunkRuns];
}

inline void advance(Runs& runs, const Run& run, Word tiles) {
  runs.done += tiles;
  if (runs.done < run.count) return;
  runs.done = 0;
  if (++runs.index < runs.count) return;
  runs.index = 0;
  ++runs.input;
}
