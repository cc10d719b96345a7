#include "analysis/simulator/machine_state.h"

#include <algorithm>
#include <map>
#include <utility>

#include "support/error.h"

namespace tw::sim {
namespace {

using Cause = Stall::Cause;

struct Actor {
  bool is_core = true;
  int index = kNone;

  friend auto operator<=>(Actor, Actor) = default;
};

int slowest_core(const MachineState& state, const Pipe& pipe) {
  return std::ranges::min(pipe.cores, {},
                          [&](int core) { return state.cores[core].popped[pipe.operand]; });
}

Actor slowest_reader(const MachineState& state, int store) {
  const int tap = std::ranges::min(state.machine.stores[store].taps, {},
                                   [&](int reader) { return state.kept[reader]; });
  return {false, state.machine.taps[tap].pipe};
}

std::pair<Stall, Actor> core_stall(const MachineState& state, int index) {
  const Core& core = state.machine.cores[index];
  const CoreState& progress = state.cores[index];
  Stall stall{.core = index, .input = progress.next.input};
  if (progress.activity == Activity::blocked) {
    stall.cause = Cause::output_full;
    stall.store = core.store;
    return {stall, slowest_reader(state, core.store)};
  }
  ensure(progress.activity == Activity::starved, "a stall leads to a core that has finished");
  stall.pipe = core.pipes[progress.operand];
  stall.tiles_missing = (stall.input * state.machine.pipes[stall.pipe].tiles_per_input) +
                        state.machine.scripts[core.script][progress.next.step].position -
                        state.pipes[stall.pipe].arrived;
  return {stall, {false, stall.pipe}};
}

std::pair<Stall, Actor> pipe_stall(MachineState& state, int index) {
  const Pipe& pipe = state.machine.pipes[index];
  const Cursor next = state.pipes[index].next;
  const std::optional<Cause> cause = state.obstacle(index);
  ensure(cause.has_value(), "a stall leads to a pipe that could send");
  Stall stall{.cause = *cause, .pipe = index, .input = next.input};
  if (*cause == Cause::input_full) {
    stall.core = slowest_core(state, pipe);
    return {stall, {true, stall.core}};
  }
  stall.store = *cause == Cause::queue_full ? pipe.store
                                            : state.machine.taps[pipe.pieces[next.step].tap].store;
  const Store& store = state.machine.stores[stall.store];
  if (*cause == Cause::source_empty) return {stall, {store.queue == nullptr, store.writer}};
  return {stall, store.frees ? slowest_reader(state, stall.store) : Actor{}};
}

}  // namespace

MachineState::MachineState(const Machine& source)
    : machine(source), stores(source.stores.size()), pipes(source.pipes.size()) {
  for (const Core& core : machine.cores) {
    cores.push_back({.popped = std::vector<std::int64_t>(core.pipes.size())});
  }
  for (const Tap& tap : machine.taps) kept.push_back(tap.first);
}

std::optional<Cause> MachineState::obstacle(int pipe_index) {
  const Pipe& pipe = machine.pipes[pipe_index];
  PipeState& state = pipes[pipe_index];
  const Piece& piece = pipe.pieces[state.next.step];
  if (const int source = machine.taps[piece.tap].store; source != kNone) {
    const Store& store = machine.stores[source];
    const std::int64_t base = state.next.input * store.tiles_per_input;
    if (store.lockstep && base + piece.begin >= stores[source].freed + store.group &&
        stores[source].readable > stores[source].freed) {
      return Cause::source_held;
    }
    if (base + piece.end > stores[source].readable) return Cause::source_empty;
  }
  if (state.sent + piece.tiles <= state.room) return std::nullopt;
  if (pipe.store != kNone) {
    state.room = stores[pipe.store].freed + machine.stores[pipe.store].capacity;
  } else {
    state.room = pipe.capacity;
    if (!pipe.cores.empty()) state.room += cores[slowest_core(*this, pipe)].popped[pipe.operand];
  }
  if (state.sent + piece.tiles <= state.room) return std::nullopt;
  return pipe.store != kNone ? Cause::queue_full : Cause::input_full;
}

bool MachineState::free_read_tiles(int store_index) {
  const Store& store = machine.stores[store_index];
  StoreState& state = stores[store_index];
  if (!store.frees) return false;
  std::int64_t passed = state.readable;
  for (const int tap : store.taps) passed = std::min(passed, kept[tap]);
  if (passed < state.freed + store.group) return false;
  state.freed = passed - (passed % store.group);
  return true;
}

std::vector<Stall> MachineState::ring_of_waits(int inputs) {
  const auto unfinished = [&](const auto& actor) { return actor.next.input < inputs; };
  Actor actor;
  if (const auto core = std::ranges::find_if(cores, unfinished); core != cores.end()) {
    actor = {true, static_cast<int>(core - cores.begin())};
  } else if (const auto pipe = std::ranges::find_if(pipes, unfinished); pipe != pipes.end()) {
    actor = {false, static_cast<int>(pipe - pipes.begin())};
  }
  std::vector<Stall> chain;
  std::map<Actor, std::size_t> position;
  while (actor.index != kNone && position.emplace(actor, chain.size()).second) {
    const auto [stall, next] =
        actor.is_core ? core_stall(*this, actor.index) : pipe_stall(*this, actor.index);
    chain.push_back(stall);
    actor = next;
  }
  if (actor.index != kNone) {
    chain.erase(chain.begin(), chain.begin() + static_cast<std::ptrdiff_t>(position[actor]));
  }
  return chain;
}

}  // namespace tw::sim
