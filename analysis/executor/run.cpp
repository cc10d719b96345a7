#include "analysis/executor/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "analysis/executor/device_outputs.h"
#include "analysis/executor/doubts.h"
#include "analysis/executor/evaluate.h"
#include "analysis/executor/host_bindings.h"
#include "analysis/executor/ops/op_call.h"
#include "analysis/executor/queue_arrays.h"
#include "analysis/executor/random_supplies.h"
#include "analysis/executor/tracer.h"
#include "support/parallel.h"

namespace tw {
namespace {

using namespace executor;

/// The entries that the host wants from one queue.
struct Demand {
  const Queue* queue = nullptr;
  std::optional<std::int64_t> entries;   ///< Nothing for all that the inputs give.
  const HostBinding* binding = nullptr;  ///< Of a compiled model's output.
};

/// Refuses tensors too large to hold, and queues that differ in shape from what is written to them.
void check_sizes(const Netlist& netlist, const std::vector<Epoch>& epochs) {
  Problems problems;
  const auto report = [&](const auto& subject, const std::string& message) {
    problems.push_back({.rule = "cannot-run",
                        .subject = subject.name,
                        .message = message,
                        .line = subject.line.number});
  };
  const auto check_size = [&](const auto& subject) {
    const TileShape shape = subject.blocking.shape();
    if (shape.tiles() <= kMaxValueTiles) return;
    report(subject, fmt::format("it has {} tiles; `run` takes up to {} in one tensor",
                                tiles_text(shape), kMaxValueTiles));
  };
  for (const Queue& queue : netlist.queues) check_size(queue);
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      check_size(*op.op);
      const TileShape made = op.op->blocking.shape();
      for (const Queue* sink : op.sinks) {
        const TileShape held = sink->blocking.shape();
        if (const auto fault = fault_in(sink->input_tms, made)) {
          report(*sink, *fault);
        } else if (shape_after(made, sink->input_tms) != held ||
                   (op.op->gradient_op && made != held)) {
          report(*sink, fmt::format("it holds {} tiles, but {} makes {}", tiles_text(held),
                                    op.op->name, tiles_text(made)));
        }
      }
    }
  }
  if (!problems.empty()) throw Refusal(std::move(problems));
}

/// How many entries the FIFOs still owe: outputs that are wanted, and inputs beyond what their
/// queue could take at the start.
std::int64_t entries_owed(Tracer& tracer, const Netlist& netlist, const Supplies& supplies,
                          const std::vector<Demand>& demands) {
  std::int64_t owed = 0;
  for (const Demand& demand : demands) {
    if (!demand.entries || demand.queue->kind == QueueKind::ram) continue;
    owed += std::max<std::int64_t>(
        0, *demand.entries - tracer.state_of(*demand.queue).entries_written());
  }
  for (const Queue& queue : netlist.queues) {
    const auto supply = supplies.find(queue.name);
    if (supply == supplies.end() || supply->second.repeats) continue;
    if (queue.kind == QueueKind::ram || supply->second.entries <= queue.entries) continue;
    owed +=
        std::max<std::int64_t>(0, supply->second.entries - tracer.state_of(queue).entries_taken());
  }
  return owed;
}

/// The queues of which the programs read some of the given entries, but not all.
Problems unread_entries(Tracer& tracer, const Netlist& netlist, const Supplies& supplies,
                        bool by_queue) {
  Problems problems;
  for (const Queue& queue : netlist.queues) {
    const auto supply = supplies.find(queue.name);
    if (supply == supplies.end()) continue;
    // An array that just fills a FIFO repeats, but each of its entries was meant to be read.
    if (supply->second.repeats && !(by_queue && queue.kind == QueueKind::queue)) continue;
    const std::int64_t taken = tracer.state_of(queue).entries_taken();
    if (taken == 0 || taken >= supply->second.entries) continue;
    problems.push_back({.rule = by_queue ? "unread-entries" : "cannot-run",
                        .subject = queue.name,
                        .message = fmt::format("the programs read only {} of the {} samples in it",
                                               taken, supply->second.entries),
                        .line = queue.line.number});
  }
  return problems;
}

/// Adds the entries that were read from each queue that the host fills.
void keep_inputs(Tracer& tracer, const Netlist& netlist, const Supplies& supplies,
                 const Evaluation& how, Arrays& queues) {
  for (const Queue& queue : netlist.queues) {
    const auto found = supplies.find(queue.name);
    if (found == supplies.end() || queues.contains(queue.name)) continue;
    const Supply& supply = found->second;
    const std::int64_t taken = std::max<std::int64_t>(1, tracer.state_of(queue).entries_taken());
    const std::int64_t entries = std::min(supply.entries, taken);
    Array& array = queues[queue.name] = empty_array(queue, entries);
    for (std::int64_t entry = 0; entry < entries; ++entry) {
      const auto fill = [&](TileIndex at, Tile& tile) {
        supply.hand_over(queue, entry, at, how.exact, tile);
      };
      append_entry(array, queue, Value::generate(queue.blocking.shape(), how.workers, 1, fill));
    }
  }
}

/// Runs the programs once, and again for as long as that pays off some of what is owed.
void trace_enough(Tracer& tracer, const Netlist& netlist, const Supplies& supplies,
                  const std::vector<Demand>& demands) {
  for (std::int64_t owed = std::numeric_limits<std::int64_t>::max(); owed > 0;) {
    tracer.run_programs();
    const std::int64_t left = entries_owed(tracer, netlist, supplies, demands);
    owed = left < owed ? left : 0;
  }
  if (demands.empty() || !demands.front().entries) return;
  // A program that never pops a FIFO answers later samples from earlier ones.
  if (Problems unread = unread_entries(tracer, netlist, supplies, false); !unread.empty())
    throw Refusal(std::move(unread));
}

ElementSet kept_by_host(const Queue& queue, const HostBinding& binding) {
  const std::vector<bool> kept = kept_elements(queue, binding);
  const Dims room = entry_dims(queue);
  ElementSet set(queue.blocking.shape());
  auto element = kept.begin();
  for (int t = 0; t < room[0]; ++t) {
    for (int row = 0; row < room[1]; ++row) {
      for (int col = 0; col < room[2]; ++col) {
        if (!*element++) continue;
        set[{t, row / queue.tile.rows, col / queue.tile.cols}][row % queue.tile.rows] |=
            1U << static_cast<unsigned>(col % queue.tile.cols);
      }
    }
  }
  return set;
}

/// The calls of a model that keeps state. Any other run has none.
struct Calls {
  std::vector<const Queue*> stores;
  std::vector<Parameters> parameters;
};

/// A t-slice of a store that the calls have written.
struct Change {
  const Queue* store;
  int t;
  QueueState::Slice slice;
};

std::vector<Change> changes_in(Tracer& tracer, const std::vector<const Queue*>& stores) {
  std::vector<Change> changes;
  for (const Queue* store : stores) {
    for (const auto& [t, slice] : tracer.state_of(*store).latest_slices())
      changes.push_back({store, t, slice});
  }
  return changes;
}

void record(const Change& change, const Value::Filler& fill, ChipState& state) {
  std::vector<ChipState::Slice>& slices = state.held[change.store->name];
  slices.resize(change.store->blocking.t);
  slices[change.t] = slice_of(change.store->blocking.shape(), change.t, fill);
}

/// Computes the demanded entries, into `outputs` by queue.
RunResult execute(const Netlist& netlist, const std::vector<Epoch>& epochs,
                  const Supplies& supplies, const std::vector<Demand>& demands,
                  const RunOptions& options, const Calls& calls = {}) {
  Tracer tracer(netlist, epochs, supplies, options.monitor);
  for (const Parameters& parameters : calls.parameters) tracer.run_programs(parameters);
  if (calls.parameters.empty()) trace_enough(tracer, netlist, supplies, demands);

  RunResult result{.state = options.state};
  if (!demands.empty() && !demands.front().entries)
    result.warnings = unread_entries(tracer, netlist, supplies, true);
  std::vector<Wanted> wanted;
  std::map<ValueId, ElementSet> kept;
  for (const auto& [queue, entries, binding] : demands) {
    if (result.outputs.contains(queue->name)) continue;
    const std::int64_t too_many = (kMaxArrayElements / element_count(entry_dims(*queue))) + 1;
    const std::vector<ValueId> values = tracer.state_of(*queue).collect(entries.value_or(too_many));
    result.outputs[queue->name] = empty_array(*queue, std::ssize(values));
    for (std::size_t entry = 0; entry < values.size(); ++entry) {
      wanted.push_back({entry, values[entry], queue});
    }
    if (binding == nullptr || !options.measure_errors) continue;
    const ElementSet elements = kept_by_host(*queue, *binding);
    for (const ValueId value : values) kept[value] |= elements;
  }
  std::ranges::sort(wanted, {},
                    [](const Wanted& each) { return std::pair(each.entry, each.queue); });
  std::vector<ValueId> values(wanted.size());
  std::ranges::transform(wanted, values.begin(), &Wanted::value);

  std::vector<Change> changes;
  if (options.keep_state && !options.measure_errors) changes = changes_in(tracer, calls.stores);
  for (const Change& change : changes) values.push_back(change.slice.value);

  TilePool pool;
  Evaluation how{options.exact,
                 options.measure_errors,
                 {thread_count(options.threads), &options.monitor, &pool}};
  Influence influence;
  if (!kept.empty()) {
    InfluenceFinder finder;
    evaluate(tracer.trace(), values, {.exact = true, .workers = how.workers, .finder = &finder},
             [](std::size_t, const Value&) {});
    influence = finder.find(tracer.trace(), std::move(kept));
    how.counted = &influence;
  }
  how.numerics =
      options.numerics.value_or(numerics_of(netlist.archs.empty() ? "" : netlist.archs.front()));
  const auto deliver = [&](std::size_t index, const Value& value) {
    if (index >= wanted.size()) {
      const Change& change = changes[index - wanted.size()];
      const auto fill = [&](TileIndex at, Tile& tile) {
        tile = value[{change.slice.t, at.row, at.col}];
      };
      return record(change, fill, result.state);
    }
    const Queue& queue = *wanted[index].queue;
    append_entry(result.outputs[queue.name], queue, value);
  };
  if (options.device && !options.exact && !options.measure_errors &&
      (!wanted.empty() || !calls.parameters.empty())) {
    const bool one_program = !calls.parameters.empty() && netlist.programs.size() == 1;
    const TileReader outputs =
        device_outputs(tracer.trace(), wanted, supplies, options,
                       {.program = one_program ? netlist.programs.front().name : "",
                        .parameters = calls.parameters});
    for (const Change& change :
         std::span(changes).first(options.fetch_state ? changes.size() : 0)) {
      record(
          change, [&](TileIndex at, Tile& tile) { outputs(*change.store, 0, at, tile); },
          result.state);
    }
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      const Wanted& each = wanted[index];
      const auto fill = [&](TileIndex at, Tile& tile) {
        outputs(*each.queue, static_cast<std::int64_t>(each.entry), at, tile);
      };
      deliver(index, Value::generate(each.queue->blocking.shape(), how.workers, 1, fill));
    }
  } else {
    result.errors = evaluate(tracer.trace(), values, how, deliver);
  }
  if (options.keep_queues) {
    result.queues = result.outputs;
    keep_inputs(tracer, netlist, supplies, how, result.queues);
  }
  return result;
}

RunResult run_queues(const Netlist& netlist, const std::vector<Epoch>& epochs,
                     const Supplies& supplies, std::optional<std::int64_t> entries,
                     const RunOptions& options) {
  std::vector<Demand> demands;
  for (const Queue* queue : output_queues(netlist)) demands.push_back({queue, entries});
  RunResult result = execute(netlist, epochs, supplies, demands, options);
  for (const Demand& demand : demands) {
    const Queue& queue = *demand.queue;
    const auto array = result.outputs.find(queue.name);
    if (array == result.outputs.end()) continue;
    if (array->second.shape[0] > 0) {
      if (const auto problem = not_finite(queue.name, array->second))
        result.warnings.push_back(*problem);
      continue;
    }
    result.outputs.erase(array);
    result.warnings.push_back({.rule = "empty-output",
                               .subject = queue.name,
                               .message = "the programs write no entry of it from these inputs",
                               .line = queue.line.number});
  }
  return result;
}

/// Its outputs hold floats, whatever their dtype.
RunResult run_model(const Package& package, const Arrays& inputs, const RunOptions& options) {
  const std::vector<Epoch> epochs = resolve_epochs(package.netlist);
  check_sizes(package.netlist, epochs);
  const Samples samples = count_samples(with_queues(package.host.inputs), inputs);
  Problems warnings;
  Supplies supplies = constant_supplies(package);
  add_model_inputs(package, inputs, samples, supplies, warnings);
  add_stores(package, options.state.held, supplies);
  add_queue_arrays(package.netlist, {}, supplies);
  Calls calls;
  for (const HostBinding& store : package.host.state)
    calls.stores.push_back(&queue_of(package.netlist, store));
  if (!calls.stores.empty()) calls.parameters = parameters_of(package.host, inputs, samples);
  std::vector<Demand> demands;
  for (const HostBinding& binding : package.host.outputs) {
    if (binding.computed) continue;
    demands.push_back({&queue_of(package.netlist, binding),
                       entries_for(package.host, binding, samples), &binding});
  }
  RunResult result = execute(package.netlist, epochs, supplies, demands, options, calls);
  result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
  for (const auto& [queue, entries, binding] : demands) {
    const std::int64_t found = result.outputs[queue->name].shape[0];
    if (found >= *entries) continue;
    throw Refusal(
        {.rule = "cannot-run",
         .subject = queue->name,
         .message = fmt::format("the programs give it {} entries for {} samples", found, *entries),
         .line = queue->line.number});
  }
  result.outputs = model_outputs(package.host, result.outputs, samples);
  return result;
}

/// Adds the doubts about the outputs of `result`, and the state that an exact run would leave.
void review(RunResult& result, const Package& package, const Arrays& inputs,
            const RunOptions& options) {
  std::optional<ChipState::Stores> unrounded;
  const auto again = [&](const Package& changed, const Arrays& given, RunOptions own) {
    own.state = {options.exact ? options.state.held : options.state.unrounded};
    own.keep_state = options.keep_state && own.exact && !own.measure_errors;
    RunResult other = run_model(changed, given, own);
    if (own.keep_state) unrounded = other.state.held;
    return other;
  };
  std::ranges::move(doubts_about(result.outputs, {package, inputs, options, again}),
                    std::back_inserter(result.warnings));
  result.state.unrounded = unrounded.value_or(result.state.held);
}

}  // namespace

RunResult run(const Package& package, const Arrays& inputs, const RunOptions& options) {
  RunResult result;
  std::set<std::string_view> known;
  if (package.host.outputs.empty() && package.host.state.empty()) {
    const std::vector<Epoch> epochs = resolve_epochs(package.netlist);
    check_sizes(package.netlist, epochs);
    Supplies supplies = constant_supplies(package);
    add_queue_arrays(package.netlist, inputs, supplies);
    result = run_queues(package.netlist, epochs, supplies, std::nullopt, options);
    for (const Queue& queue : package.netlist.queues) known.insert(queue.name);
  } else {
    result = run_model(package, inputs, options);
    review(result, package, inputs, options);
    for (auto& [name, output] : result.outputs) convert_to_dtype(output);
    for (const HostBinding& binding : package.host.inputs) known.insert(binding.name);
  }
  for (const auto& [name, array] : inputs) {
    if (known.contains(name)) continue;
    if (std::ranges::count(package.host.state, name, &HostBinding::name) > 0) {
      throw BadInput(input_problem(name, "this is state, which stays on the chip",
                                   "leave it out; to set it, use --state or `model.state`"));
    }
    result.warnings.push_back(
        {.rule = "unused-array", .subject = name, .message = "no input has this name"});
  }
  return result;
}

RunResult run_random(const Package& package, std::uint64_t seed, std::int64_t samples,
                     const RunOptions& options) {
  if (samples < 1 || samples > kMaxRandomSamples) {
    throw BadInput(
        {.rule = "bad-argument",
         .subject = "samples",
         .message = fmt::format("expected 1 to {}, found {}", kMaxRandomSamples, samples)});
  }
  const std::vector<Epoch> epochs = resolve_epochs(package.netlist);
  check_sizes(package.netlist, epochs);
  Supplies supplies = constant_supplies(package);
  supplies.merge(random_supplies(epochs, seed, samples));
  return run_queues(package.netlist, epochs, supplies, samples, options);
}

}  // namespace tw
