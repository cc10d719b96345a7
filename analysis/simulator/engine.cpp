#include "analysis/simulator/engine.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "analysis/executor/run.h"
#include "analysis/simulator/event_queue.h"
#include "analysis/simulator/machine_state.h"
#include "analysis/simulator/steady_state.h"
#include "support/arithmetic.h"

namespace tw::sim {
namespace {

/// A pipe sends about this much before the others that share its links get their turn.
constexpr double kBurstBytes = 8192;
/// So few events take no time, and a longer look is less easily fooled by a passing rhythm.
constexpr std::int64_t kLeastEvents = 20'000;
constexpr int kLeastInputsForAPace = 6;
constexpr std::int64_t kEventsBetweenPolls = 1 << 16;
/// A trace resolves this many parts of an op's kernel time.
constexpr double kTraceParts = 16;

/// The number of inputs after which every buffer is back at the start of a group.
int input_stride(const Machine& machine) {
  std::int64_t stride = 1;
  for (const Store& store : machine.stores) {
    stride = std::lcm(stride, ceil_div(store.group, store.tiles_per_input));
    if (stride >= machine.input_count) return machine.input_count;
  }
  return static_cast<int>(stride);
}

/// Inputs that must be simulated, however steady the pace: a queue that nothing frees stops its
/// writer only once it is full.
int inputs_at_least(const Machine& machine) {
  std::int64_t inputs = 0;
  for (const Store& store : machine.stores) {
    if (!store.frees) inputs = std::max(inputs, (store.capacity / store.tiles_per_input) + 1);
  }
  return static_cast<int>(std::min<std::int64_t>(inputs, machine.input_count));
}

class Engine {
 public:
  Engine(const Machine& machine, int inputs, const RunOptions& options)
      : machine_(machine),
        options_(options),
        state_(machine),
        inputs_(inputs),
        stride_(input_stride(machine)),
        inputs_at_least_(inputs_at_least(machine)),
        free_at_(machine.resources),
        times_by_input_(machine.ops) {
    run_.op_times.resize(machine.ops);
    finish_times_.resize(machine.cores.size());
    for (const Pipe& pipe : machine.pipes) {
      finisher_of_pipe_.push_back(pipe.queue != nullptr ? std::ssize(finish_times_) : kNone);
      if (pipe.queue != nullptr) finish_times_.emplace_back();
    }
    for (int core = 0; std::cmp_less(core, machine.cores.size()); ++core) {
      if (!options.trace || !is_first_core(core)) continue;
      double cycles = 0;
      for (const Action& action : machine.scripts[machine.cores[core].script]) {
        cycles += action.cycles;
      }
      timelines_.emplace_back(cycles / kTraceParts);
    }
  }

  Run run() && {
    for (int core = 0; std::cmp_less(core, machine_.cores.size()); ++core) run_core(core);
    for (int pipe = 0; std::cmp_less(pipe, machine_.pipes.size()); ++pipe) try_send(pipe);
    while (!events_.empty() && !follows_twin_ && run_.skipped.settled) {
      const Event event = events_.pop();
      now_ = event.time;
      handle(event);
      if (++events_handled_ % kEventsBetweenPolls == 0 && options_.poll) {
        options_.poll(events_handled_);
      }
    }
    if (follows_twin_) {
      run_ = *options_.twin;
      run_.is_twins = true;
      return std::move(run_);
    }
    run_.events = events_handled_;
    if (run_.skipped.settled) run_.ring = state_.ring_of_waits(inputs_);
    run_.end = now_ + run_.skipped.cycles;
    if (!run_.ring.empty()) {
      for (int core = 0; std::cmp_less(core, machine_.cores.size()); ++core) {
        if (state_.cores[core].next.input < inputs_) account(core);
      }
    }
    for (Timeline& timeline : timelines_) run_.op_spans.push_back(std::move(timeline).finish());
    return std::move(run_);
  }

 private:
  void handle(const Event& event) {
    switch (event.kind) {
      case Event::Kind::worked:
        account(event.actor);
        advance(event.actor);
        run_core(event.actor);
        break;
      case Event::Kind::sent:
        release_sources(event.actor, event.tiles);
        try_send(event.actor);
        break;
      case Event::Kind::arrived:
        deliver(event.actor, event.tiles);
        break;
    }
  }

  /// Follows a core's script until it has to work or to wait.
  void run_core(int index) {
    const Core& core = machine_.cores[index];
    CoreState& state = state_.cores[index];
    state.activity = Activity::busy;
    for (; state.next.input < inputs_; advance(index)) {
      const Action& action = machine_.scripts[core.script][state.next.step];
      const std::int64_t input = state.next.input;
      if (action.kind == Action::Kind::work) {
        events_.push({now_ + action.cycles, index, Event::Kind::worked});
        return;
      }
      if (action.kind == Action::Kind::wait || action.kind == Action::Kind::pop) {
        const int pipe = core.pipes[action.operand];
        const std::int64_t tiles = (input * machine_.pipes[pipe].tiles_per_input) + action.position;
        if (action.kind == Action::Kind::pop) {
          state.popped[action.operand] = tiles;
          try_send(pipe);
        } else if (state_.pipes[pipe].arrived < tiles) {
          state.activity = Activity::starved;
          state.operand = action.operand;
          return;
        }
        continue;
      }
      const Store& store = machine_.stores[core.store];
      const std::int64_t tiles = (input * store.tiles_per_input) + action.position;
      if (action.kind == Action::Kind::push) {
        publish(core.store, tiles);
      } else if (tiles > state_.stores[core.store].freed + store.capacity) {
        state.activity = Activity::blocked;
        return;
      }
    }
  }

  void resume(int core) {
    account(core);
    run_core(core);
  }

  void advance(int core) {
    Cursor& next = state_.cores[core].next;
    next.advance(machine_.scripts[machine_.cores[core].script].size());
    if (next.step != 0) return;
    const int op = machine_.cores[core].op;
    if (is_first_core(core)) times_by_input_[op].push_back(run_.op_times[op]);
    finish_input(core);
  }

  void try_send(int index) {
    const PipeState& state = state_.pipes[index];
    if (now_ >= state.next_turn && state.leaving < machine_.pipes[index].window) send_burst(index);
  }

  /// Sends as many pieces as are ready, if any. Each link and channel serves bursts in the order of
  /// their start, and the burst is over when the slowest of them has served it. The next one need
  /// not wait for that, only for the stream's own rate.
  void send_burst(int index) {
    PipeState& state = state_.pipes[index];
    const Pipe& pipe = machine_.pipes[index];
    std::uint32_t tiles = 0;
    double done = now_;
    double latency = 0;
    while (state.next.input < inputs_ && !state_.obstacle(index)) {
      const Piece& piece = pipe.pieces[state.next.step];
      // A burst arrives whole, so a large piece would hold back the small one before it.
      if (tiles > 0 && (tiles + piece.tiles - 1) * pipe.tile_bytes >= kBurstBytes) break;
      const Tap& tap = machine_.taps[piece.tap];
      for (const Load& load : tap.loads) {
        double& free_at = free_at_[load.resource];
        free_at = std::max(free_at, now_) + (piece.tiles * load.cycles_per_tile);
        done = std::max(done, free_at);
      }
      latency = std::max(latency, tap.latency);
      tiles += piece.tiles;
      state.sent += piece.tiles;
      state.next.advance(pipe.pieces.size());
    }
    if (tiles == 0) return;
    state.next_turn = now_ + (tiles * pipe.cycles_per_tile);
    done = std::max({done, state.next_turn, state.last_departure + 1});
    if (done > state.next_turn) events_.push({state.next_turn, index, Event::Kind::sent, 0});
    state.leaving += tiles;
    state.last_departure = done;
    state.last_arrival = std::max(state.last_arrival, done + latency);
    events_.push({done, index, Event::Kind::sent, tiles});
    events_.push({state.last_arrival, index, Event::Kind::arrived, tiles});
  }

  void release_sources(int index, std::int64_t tiles) {
    const Pipe& pipe = machine_.pipes[index];
    PipeState& state = state_.pipes[index];
    for (std::int64_t left = tiles; left > 0; state.released.advance(pipe.pieces.size())) {
      const Piece& piece = pipe.pieces[state.released.step];
      left -= piece.tiles;
      const int store = machine_.taps[piece.tap].store;
      if (store == kNone) continue;
      state_.kept[piece.tap] =
          (state.released.input * machine_.stores[store].tiles_per_input) + piece.keep;
      if (!state_.free_read_tiles(store)) continue;
      wake_writer(store);
      if (machine_.stores[store].lockstep) wake_readers(store);
    }
    state.leaving -= tiles;
  }

  void deliver(int index, std::int64_t burst_tiles) {
    const Pipe& pipe = machine_.pipes[index];
    const std::int64_t tiles = state_.pipes[index].arrived += burst_tiles;
    if (pipe.store != kNone) publish(pipe.store, tiles);
    if (const int writer = finisher_of_pipe_[index]; writer != kNone) {
      while (std::ssize(finish_times_[writer]) < tiles / pipe.tiles_per_input) finish_input(writer);
    }
    for (const int core : pipe.cores) {
      const CoreState& state = state_.cores[core];
      if (state.activity == Activity::starved && state.operand == pipe.operand) resume(core);
    }
  }

  void publish(int index, std::int64_t tiles) {
    const Store& store = machine_.stores[index];
    // A group that the last input leaves unfinished goes out as it is.
    if (tiles < inputs_ * store.tiles_per_input) tiles -= tiles % store.group;
    if (tiles == state_.stores[index].readable) return;
    state_.stores[index].readable = tiles;
    if (state_.free_read_tiles(index)) wake_writer(index);
    wake_readers(index);
  }

  void wake_writer(int index) {
    const Store& store = machine_.stores[index];
    if (store.queue != nullptr) {
      try_send(store.writer);
    } else if (state_.cores[store.writer].activity == Activity::blocked) {
      resume(store.writer);
    }
  }

  void wake_readers(int store) {
    for (const int tap : machine_.stores[store].taps) try_send(machine_.taps[tap].pipe);
  }

  [[nodiscard]] bool is_first_core(int core) const {
    return core == 0 || machine_.cores[core - 1].op != machine_.cores[core].op;
  }

  /// Books the time since a core's last change to what it was doing.
  void account(int core) {
    if (!is_first_core(core)) return;
    CoreState& state = state_.cores[core];
    const int op = machine_.cores[core].op;
    const double cycles = now_ - std::exchange(state.since, now_);
    run_.op_times[op][static_cast<int>(state.activity)] += cycles;
    if (options_.trace) timelines_[op].add(state.activity, state.next.input, state.operand, cycles);
  }

  void finish_input(int finisher) {
    const std::size_t input = finish_times_[finisher].size();
    finish_times_[finisher].push_back(now_);
    if (input == finishers_done_.size()) finishers_done_.push_back(0);
    if (++finishers_done_[input] < finish_times_.size()) return;
    if (++run_.inputs_done == 1) run_.first_input = now_;
    run_.last_input = now_ + run_.skipped.cycles;
    if (options_.every_input || run_.skipped.count > 0) return;
    run_.input_ends.push_back(now_);
    follows_twin_ =
        options_.twin != nullptr && keeps_time(run_.input_ends, options_.twin->input_ends);
    try_to_skip(finish_times_[finisher]);
  }

  /// Drops inputs from the middle of the epoch once they would only repeat, and lets it drain.
  void try_to_skip(const FinishTimes& slowest) {
    const int done = run_.inputs_done;
    const int window = pace_window(done, stride_);
    if (done <= window || events_handled_ < kLeastEvents) return;
    const double period = (slowest[done - 1] - slowest[done - 1 - window]) / window;
    const bool settled = is_steady(finish_times_, inputs_, window, period);
    if (!settled) {
      if (events_handled_ >= options_.patience) cut_short(slowest);
      return;
    }
    int begun = std::max(inputs_at_least_, done);
    for (const FinishTimes& times : finish_times_) {
      const auto finished = static_cast<int>(times.size());
      if (finished < inputs_) begun = std::max(begun, finished + 1);
    }
    const int skipped = (inputs_ - begun - 1) / stride_ * stride_;
    if (skipped <= 0) return;
    run_.skipped = {skipped, now_, skipped * period};
    for (int op = 0; op < machine_.ops; ++op) {
      if (std::cmp_less(times_by_input_[op].size(), inputs_)) extend_times(op, window, skipped);
    }
    inputs_ -= skipped;
  }

  /// Ends the run, and counts the inputs that are not done at the pace of the later half of those
  /// that are.
  void cut_short(const FinishTimes& slowest) {
    const int done = run_.inputs_done;
    const int window = done / 2 / stride_ * stride_;
    if (done < std::max(kLeastInputsForAPace, inputs_at_least_) || window == 0 || done == inputs_)
      return;
    const int rest = inputs_ - done;
    run_.skipped = {rest, now_, rest * (slowest[done - 1] - slowest[done - 1 - window]) / window,
                    false};
    run_.last_input += run_.skipped.cycles;
    for (int op = 0; op < machine_.ops; ++op) {
      run_.op_times[op] = times_by_input_[op].back();
      extend_times(op, window, inputs_ - static_cast<int>(times_by_input_[op].size()));
    }
  }

  /// Books `inputs` more for an op, each like its latest `window`.
  void extend_times(int op, int window, int inputs) {
    const std::vector<ActivityTimes>& times = times_by_input_[op];
    for (std::size_t activity = 0; activity < times.back().size(); ++activity) {
      const double recent = times.back()[activity] - times[times.size() - 1 - window][activity];
      run_.op_times[op][activity] += recent * inputs / window;
    }
  }

  const Machine& machine_;
  const RunOptions& options_;
  MachineState state_;
  int inputs_;
  int stride_;
  int inputs_at_least_;
  bool follows_twin_ = false;
  double now_ = 0;
  EventQueue events_;
  std::int64_t events_handled_ = 0;
  std::vector<double> free_at_;            // By resource.
  std::vector<FinishTimes> finish_times_;  // Of the cores, then of the pipes that write queues.
  std::vector<int> finisher_of_pipe_;
  std::vector<std::size_t> finishers_done_;  // By input.
  std::vector<std::vector<ActivityTimes>> times_by_input_;
  std::vector<Timeline> timelines_;
  Run run_;
};

}  // namespace

Run run_machine(const Machine& machine, const RunOptions& options) {
  return Engine(machine, machine.input_count, options).run();
}

// A run that ends leaves every buffer empty, so the same run could follow it. Each core and pipe
// does its steps in one order only, so if one schedule reaches the last input, all do.
Run run_for_deadlock(const Machine& machine, const Poll& poll) {
  const std::int64_t stride = input_stride(machine);
  const std::int64_t inputs = round_up(std::max(1, inputs_at_least(machine)), stride);
  const RunOptions options{.every_input = true, .poll = poll};
  return Engine(machine, static_cast<int>(std::min<std::int64_t>(inputs, machine.input_count)),
                options)
      .run();
}

}  // namespace tw::sim
