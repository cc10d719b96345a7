#include "analysis/simulator/machine_digest.h"

#include <bit>

#include "support/hash.h"

namespace tw::sim {
namespace {

std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }

void add(Hasher& hasher, const std::vector<int>& indices) {
  hasher.add(indices.size());
  for (const int index : indices) hasher.add(index);
}

}  // namespace

std::uint64_t digest_without_routes(const Machine& machine) {
  Hasher hasher;
  hasher.add(machine.input_count, machine.ops);
  for (const KernelScript& script : machine.scripts) {
    hasher.add(script.size());
    for (const Action& action : script)
      hasher.add(action.kind, action.operand, action.position, bits(action.cycles));
  }
  for (const Core& core : machine.cores) {
    hasher.add(core.op, core.script, core.store);
    add(hasher, core.pipes);
  }
  for (const Store& store : machine.stores) {
    hasher.add(store.queue != nullptr, store.writer, store.tiles_per_input, store.capacity,
               store.group, store.lockstep, store.frees);
  }
  for (const Tap& tap : machine.taps) hasher.add(tap.pipe, tap.store, tap.first);
  for (const Pipe& pipe : machine.pipes) {
    hasher.add(pipe.operand, pipe.queue != nullptr, bits(pipe.tile_bytes),
               bits(pipe.cycles_per_tile), pipe.window, pipe.capacity, pipe.store,
               pipe.pieces.size());
    add(hasher, pipe.cores);
    for (const Piece& piece : pipe.pieces)
      hasher.add(piece.tap, piece.tiles, piece.begin, piece.end, piece.keep);
  }
  return hasher.digest();
}

}  // namespace tw::sim
