#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "analysis/simulator/deadlock.h"

namespace tw::sim {
namespace {

using Cause = Stall::Cause;

bool is_core(const Stall& stall) {
  return stall.cause == Cause::operand_missing || stall.cause == Cause::output_full;
}

class RingTeller {
 public:
  RingTeller(const Epoch& epoch, const Machine& machine) : epoch_(epoch), machine_(machine) {}

  /// `stalls` is a core and then the pipes through which it waits for `next_op`.
  [[nodiscard]] Wait tell(std::span<const Stall> stalls, int next_op) const {
    const Stall& first = stalls.front();
    Wait wait{.op = name_of(op_of(first)), .waits_for = name_of(next_op)};
    wait.activity = first.cause == Cause::operand_missing ? Activity::starved : Activity::blocked;
    wait.reason = clause_for(first);
    for (const Stall& stall : stalls.subspan(1)) {
      if (const std::string clause = clause_for(stall); !clause.empty())
        wait.reason += "; " + clause;
    }
    if (is_core(first) && op_of(first) == next_op) {
      wait.reason = fmt::format("on {}, {}", cell_of(first.core), wait.reason);
    }
    return wait;
  }

  [[nodiscard]] int op_of(const Stall& stall) const {
    return is_core(stall) ? machine_.cores[stall.core].op : machine_.pipes[stall.pipe].op;
  }

 private:
  [[nodiscard]] const std::string& name_of(int op) const { return epoch_.ops[op].op->name; }

  /// Tells the cores of one op apart, when they wait for each other.
  [[nodiscard]] std::string cell_of(int core) const {
    const int op = machine_.cores[core].op;
    const auto cell =
        core - (std::ranges::find(machine_.cores, op, &Core::op) - machine_.cores.begin());
    const int cols = epoch_.ops[op].op->blocking.grid.cols;
    return fmt::format("core [{}, {}] of its grid", cell / cols, cell % cols);
  }

  [[nodiscard]] std::string clause_for(const Stall& stall) const {
    switch (stall.cause) {
      case Cause::operand_missing: {
        const Pipe& pipe = machine_.pipes[stall.pipe];
        return fmt::format("needs {} more {} of operand {} ({})", stall.tiles_missing,
                           stall.tiles_missing == 1 ? "tile" : "tiles", pipe.operand,
                           epoch_.ops[pipe.op].op->operands[pipe.operand].name);
      }
      case Cause::output_full:
        return fmt::format("its output buffer of {} tiles is full",
                           machine_.stores[stall.store].capacity);
      case Cause::source_empty: {
        const Queue* queue = machine_.stores[stall.store].queue;
        return queue != nullptr ? "that entry of " + queue->name + " is not complete" : "";
      }
      case Cause::source_held:
        return name_of(machine_.stores[stall.store].op) +
               " sends no block until all its readers have the one before";
      case Cause::input_full: {
        const Pipe& pipe = machine_.pipes[stall.pipe];
        return fmt::format("{} has no room in the {} tiles of its operand {}", name_of(pipe.op),
                           pipe.capacity, pipe.operand);
      }
      case Cause::queue_full: {
        const Store& store = machine_.stores[stall.store];
        return fmt::format("all {} entries of {} are full{}",
                           store.capacity / store.tiles_per_input, store.queue->name,
                           store.frees ? "" : ", and without global_rdptr_autoinc none is freed");
      }
    }
    return {};
  }

  const Epoch& epoch_;
  const Machine& machine_;
};

}  // namespace

std::vector<Wait> ring_of_ops(const Epoch& epoch, const Machine& machine,
                              const std::vector<Stall>& ring) {
  const RingTeller teller(epoch, machine);
  std::vector<Stall> stalls = ring;
  // The ring of a fork-join reads best from the join, which is its last op.
  const auto start = std::ranges::max_element(
      stalls, {}, [&](const Stall& stall) { return is_core(stall) ? teller.op_of(stall) : -1; });
  const Stall& last = ring.back();
  const bool is_closed = last.cause != Cause::queue_full || machine.stores[last.store].frees;
  if (is_closed) std::ranges::rotate(stalls, start);

  std::vector<Wait> waits;
  for (auto first = stalls.begin(); first != stalls.end();) {
    const auto next = std::find_if(first + 1, stalls.end(), is_core);
    const Stall& awaited = next != stalls.end() ? *next : (is_closed ? stalls.front() : last);
    waits.push_back(teller.tell({first, next}, teller.op_of(awaited)));
    first = next;
  }
  return waits;
}

}  // namespace tw::sim
