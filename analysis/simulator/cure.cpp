#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/simulator/deadlock.h"

namespace tw::sim {
namespace {

/// A buffer that a netlist can resize: an operand's on all its cores, or a queue.
struct Buffer {
  int op = 0;
  int operand = kNone;
  const Queue* queue = nullptr;

  bool operator==(const Buffer&) const = default;
};

/// Sizes count granules of an input buffer, or entries of a queue.
struct Growth {
  Buffer buffer;
  std::int64_t unit = 1;  ///< In tiles.
  std::int64_t original = 0;
  std::int64_t size = 0;
  std::int64_t whole_epoch = 0;  ///< At this size it is never full.
};

void resize(Machine& machine, const Growth& growth, std::int64_t size) {
  const Buffer& buffer = growth.buffer;
  if (buffer.queue != nullptr) {
    for (Store& store : machine.stores) {
      if (store.queue == buffer.queue) store.capacity = size * growth.unit;
    }
    return;
  }
  for (Pipe& pipe : machine.pipes) {
    if (pipe.op == buffer.op && pipe.operand == buffer.operand) pipe.capacity = size * growth.unit;
  }
}

/// The full buffer of `ring` whose op comes last. In a fork-join that is the join's, where one
/// buffer covers the whole of the short path.
std::optional<Growth> buffer_to_grow(const Machine& machine, const std::vector<Stall>& ring) {
  std::optional<Growth> chosen;
  for (const Stall& stall : ring) {
    if (stall.cause != Stall::Cause::input_full && stall.cause != Stall::Cause::queue_full)
      continue;
    const Pipe& pipe = machine.pipes[stall.pipe];
    if (chosen && chosen->buffer.op >= pipe.op) continue;
    const std::int64_t unit = pipe.queue != nullptr ? pipe.tiles_per_input : pipe.granule;
    const std::int64_t size =
        (pipe.queue != nullptr ? machine.stores[pipe.store].capacity : pipe.capacity) / unit;
    chosen = {{pipe.op, pipe.operand, pipe.queue},
              unit,
              size,
              size,
              (pipe.tiles_per_input * machine.input_count / unit) + 1};
  }
  return chosen;
}

/// The order of every kernel and pipe is fixed, so more room never causes a deadlock, and bisection
/// finds the least that works.
void shrink(Machine& machine, Growth& growth, const Poll& poll) {
  std::int64_t too_small = growth.original - 1;
  while (growth.size - too_small > 1) {
    const std::int64_t middle = too_small + ((growth.size - too_small) / 2);
    resize(machine, growth, middle);
    (run_for_deadlock(machine, poll).ring.empty() ? growth.size : too_small) = middle;
  }
  resize(machine, growth, growth.size);
}

Cure cure_for(const Epoch& epoch, const Growth& growth) {
  const Op& op = *epoch.ops[growth.buffer.op].op;
  if (const Queue* queue = growth.buffer.queue; queue != nullptr) {
    return {.kind = Cure::Kind::queue_entries,
            .name = queue->name,
            .producer = op.name,
            .size = growth.original,
            .needed = growth.size};
  }
  return {.name = op.name,
          .operand = growth.buffer.operand,
          .producer = op.operands[growth.buffer.operand].name,
          .size = growth.original * growth.unit,
          .needed = growth.size * growth.unit};
}

}  // namespace

std::vector<Cure> find_cures(const Epoch& epoch, Machine machine, std::vector<Stall> ring,
                             const Poll& poll) {
  std::vector<Growth> growths;
  // Terminates: each turn doubles a buffer, and one that holds the whole epoch is on no ring.
  while (!ring.empty()) {
    const std::optional<Growth> full = buffer_to_grow(machine, ring);
    if (!full) return {};
    auto growth = std::ranges::find(growths, full->buffer, &Growth::buffer);
    if (growth == growths.end()) growth = growths.insert(growth, *full);
    growth->size = std::min(2 * growth->size, growth->whole_epoch);
    resize(machine, *growth, growth->size);
    ring = run_for_deadlock(machine, poll).ring;
  }
  std::vector<Cure> cures;
  for (Growth& growth : growths) {
    shrink(machine, growth, poll);
    if (growth.size > growth.original) cures.push_back(cure_for(epoch, growth));
  }
  return cures;
}

}  // namespace tw::sim
