#include "compiler/driver/stateful.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "backends/backend.h"
#include "ir/state.h"
#include "netlist/programs.h"
#include "netlist/rules/check.h"

namespace tw {
namespace {

void require_one(std::optional<int> asked, const char* option) {
  if (asked.value_or(1) == 1) return;
  throw BadInput(
      {.rule = "bad-argument",
       .subject = option,
       .message = fmt::format(
           "it is {}, but a model that keeps state takes one sample at a time, on one chip",
           *asked),
       .remedy = "leave it out. To run several streams at once, give the model a batch axis"});
}

/// Makes each shared weight of `dataflow` the queue that holds it in `earlier`.
void adopt_weights(Dataflow& dataflow, const Package& earlier) {
  std::multimap<std::pair<const Tensor*, DataFormat>, const Queue*> holders;
  for (const Queue& queue : earlier.netlist.queues) {
    if (const auto found = earlier.constants.find(queue.name); found != earlier.constants.end())
      holders.insert({{found->second.get(), queue.format}, &queue});
  }
  for (Node& node : dataflow.nodes) {
    auto* host = std::get_if<HostTensor>(&node.what);
    if (host == nullptr || !host->shared) continue;
    const auto [holder, end] = holders.equal_range({host->data.get(), node.format});
    if (holder == end) continue;
    host->original = *holder->second;
    node.name = holder->second->name;
    holders.erase(holder);
  }
}

/// Adds what the search knew of `part`.
void add_notes(Compiled& whole, Compiled& part) {
  whole.work_bound += part.work_bound;
  whole.search_bound += part.search_bound;
  for (BufferNote& note : part.buffering) {
    note.epoch += static_cast<int>(whole.cut_reasons.size());
    whole.buffering.push_back(std::move(note));
  }
  for (auto& [name, note] : part.ops) {
    if (note.alternatives >= 0) note.alternatives += static_cast<int>(whole.alternatives.size());
    whole.ops.emplace(name, std::move(note));
  }
  std::ranges::move(part.cut_reasons, std::back_inserter(whole.cut_reasons));
  std::ranges::move(part.alternatives, std::back_inserter(whole.alternatives));
}

/// The constants and stores that its ops read whole. An embedding takes only rows of its table.
Bytes bytes_read(const Netlist& netlist) {
  std::set<const Queue*> rams;
  for (const Epoch& epoch : resolve_epochs(netlist)) {
    for (const EpochOp& op : epoch.ops) {
      for (const Source& source : op.sources) {
        const Queue* queue = source.queue;
        if (queue != nullptr && queue->kind == QueueKind::ram && queue->alias.empty() &&
            queue->layout == QueueLayout::tilized)
          rams.insert(queue);
      }
    }
  }
  Bytes total;
  for (const Queue* ram : rams) total += tile_bytes(ram->format) * ram->blocking.shape().tiles();
  return total;
}

std::vector<ProgramTime> program_times(const Compiled& compiled) {
  const Target& target = compiled.target;
  std::vector<ProgramTime> times;
  std::size_t epoch = 0;
  for (const Program& program : compiled.package.netlist.programs) {
    const Netlist own = with_only_program(Package{compiled.package.netlist}, program.name).netlist;
    ProgramTime time{
        .name = program.name,
        .epochs = static_cast<int>(own.graphs.size()),
        .transfers = host_transfer_time(own, target),
        .dram_limit = whole_cycles(bytes_read(own).real() / target.dram.bytes_per_cycle())};
    for (const std::size_t end = epoch + time.epochs; epoch < end; ++epoch) {
      time.estimated += compiled.estimate.epochs[epoch].total();
      if (compiled.simulation) time.simulated += compiled.simulation->epochs[epoch].total();
    }
    times.push_back(std::move(time));
  }
  return times;
}

}  // namespace

Compiled map_with_state(Dataflow dataflow, TargetRequest request, CompileOptions options,
                        const Monitor& monitor, const Lowering& lowering) {
  if (!keeps_state(dataflow))
    return map_dataflow(std::move(dataflow), request, options, monitor, lowering);
  require_one(std::exchange(options.microbatch, 1), "microbatch");
  require_one(std::exchange(request.options.chips, 1), "chips");
  const Lowering settled = [&](const Precision& precision) {
    return with_stores_settled(lowering(precision));
  };
  return map_dataflow(with_stores_settled(std::move(dataflow)), request, options, monitor,
                      lowering ? settled : lowering);
}

Compiled map_programs(std::vector<NamedProgram> programs, const TargetRequest& request,
                      const CompileOptions& options, const Monitor& monitor) {
  Compiled whole{.policy = options.policy};
  PlaceOptions placing{.threads = options.threads};
  for (auto& [name, dataflow] : programs) {
    monitor.progress(fmt::format("mapping the program {}", name));
    adopt_weights(dataflow, whole.package);
    Compiled part = map_with_state(std::move(dataflow), request, options, monitor);
    add_notes(whole, part);
    const std::size_t earlier = whole.package.netlist.graphs.size();
    add_program(whole.package, std::move(part.package), name);
    for (const OpGraph& graph : std::span(whole.package.netlist.graphs).subspan(earlier)) {
      if (earlier > 0) placing.seldom_run.insert(graph.name);
    }
    whole.target = std::move(part.target);
    whole.request = std::move(part.request);
    whole.target_text = std::move(part.target_text);
    // Those of placing and simulating come again below.
    std::ranges::copy_if(
        part.warnings, std::back_inserter(whole.warnings), [&](const Problem& each) {
          return each.rule == "wider-format" && std::ranges::count(whole.warnings, each) == 0;
        });
  }

  monitor.progress("placing the programs together");
  const Backend& backend = backend_of(whole.target);
  Netlist& netlist = whole.package.netlist;
  netlist = backend.placed(std::move(netlist), whole.target, placing, monitor);
  if (Problems problems = check(netlist, whole.target); !problems.empty())
    throw Refusal(std::move(problems));
  std::ranges::move(backend.setup(netlist, whole.target).warnings,
                    std::back_inserter(whole.warnings));
  whole.estimate = estimate(netlist, whole.target, options.threads);
  whole.simulation = simulate_result(
      netlist, whole.target, {.quick = true, .threads = options.threads, .monitor = monitor},
      whole.warnings);
  whole.programs = program_times(whole);
  return whole;
}

}  // namespace tw
