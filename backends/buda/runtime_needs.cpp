#include "backends/buda/runtime_needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <vector>

#include "arch/runtime_memory.h"
#include "backends/buda/limits.h"
#include "netlist/rules/name_index.h"

namespace tw {
namespace {

constexpr std::string_view kOverlayVariable = "TT_BACKEND_OVERLAY_MAX_EXTRA_BLOB_SIZE";
/// At the level above, the chip repeats a loop of two turns or more by itself (runtime.cpp).
constexpr int kHostLoopLevel = 3;

struct RuntimeNeeds : RuntimeSetup {
  int optimization_level = kHostLoopLevel + 1;  ///< The highest at which a loop may turn twice.
  Bytes extra_overlay;
  /// The fewest microbatches that a queue to or from the host holds. A push beyond them blocks.
  std::optional<int> queued_microbatches;
};

void add_overlay(const Netlist& netlist, const Target& target, RuntimeNeeds& needs) {
  const Bytes extra = needs.extra_overlay = buda::overlay_setting(netlist, target);
  if (extra == Bytes{}) return;
  const Op* largest = nullptr;
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      if (largest == nullptr || op.overlay_size > largest->overlay_size) largest = &op;
    }
  }
  const Bytes reserved = with_larger_overlays(target, extra).dram.reserved - target.dram.reserved;
  needs.warnings.push_back(
      {.rule = "larger-overlay",
       .subject = largest->name,
       .message = fmt::format(
           "its stream program may need {} bytes more than the {} that a Buda runtime allows by "
           "default. Without the setting the loader overwrites other programs, and says nothing; "
           "with it, the runtime keeps up to {} KiB more of each DRAM channel",
           extra.count, target.core.overlay_bytes.count, reserved.count / 1024),
       .remedy = fmt::format("on a card, run with {}={}", kOverlayVariable, extra.count),
       .line = largest->line.number});
}

/// What the outermost loops of a program that may turn twice hold.
struct Repeated {
  const Instruction* allocation = nullptr;  ///< The first.
  std::size_t epochs = 0;                   ///< The most of one loop, on one chip.
};

Repeated repeated_in(const Program& program, const NameIndex& names) {
  Repeated repeated;
  std::vector<bool> repeats{false};
  std::map<int, std::set<const OpGraph*>> graphs_by_chip;
  for (const Instruction& instruction : program.instructions) {
    if (const auto* loop = std::get_if<Loop>(&instruction.action)) {
      repeats.push_back(repeats.back() || !loop->count.variable.empty() || loop->count.literal > 1);
    } else if (std::holds_alternative<EndLoop>(instruction.action) && repeats.size() > 1) {
      repeats.pop_back();
    }
    if (!repeats.back()) {
      graphs_by_chip.clear();
    } else if (const auto* execute = std::get_if<Execute>(&instruction.action)) {
      const OpGraph* graph = names.graph(execute->graph);
      if (graph == nullptr) continue;
      graphs_by_chip[graph->device].insert(graph);
      repeated.epochs = std::max(repeated.epochs, graphs_by_chip[graph->device].size());
    } else if (std::holds_alternative<AllocateQueues>(instruction.action) &&
               repeated.allocation == nullptr) {
      repeated.allocation = &instruction;
    }
  }
  return repeated;
}

void add_level(const Program& program, const NameIndex& names, RuntimeNeeds& needs) {
  const auto [allocation, epochs] = repeated_in(program, names);
  if (allocation == nullptr && epochs <= kHeldEpochs) return;
  needs.optimization_level = kHostLoopLevel;
  Problem problem{.rule = "optimization-level",
                  .subject = program.name,
                  .remedy = fmt::format(
                      "on a card, use optimization level {}, or a loop count of 1", kHostLoopLevel),
                  .line = program.line.number};
  if (allocation != nullptr) {
    problem.message =
        "it allocates queues inside its loop, so that they can share DRAM. At optimization level "
        "4, a Buda runtime refuses that in a loop of two turns or more";
    problem.line = allocation->line.number;
    needs.warnings.push_back(std::move(problem));
  } else {
    problem.message = fmt::format(
        "its loop has {} epochs on one chip. At optimization level 4, a Buda runtime holds at most "
        "{} in a loop of two turns or more",
        epochs, kHeldEpochs);
    needs.notes.push_back(std::move(problem));
  }
}

/// The FIFOs that the host fills or empties while the programs run, with the inputs of one run.
std::map<const Queue*, int> host_fifos(const Netlist& netlist, const NameIndex& names) {
  std::map<const Queue*, int> fifos;
  for (const Queue& queue : netlist.queues) {
    if (queue.kind == QueueKind::queue && names.writer(queue) != nullptr)
      fifos[&queue] = names.graph_of_op(queue.input)->input_count;
  }
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      for (const Operand& operand : op.operands) {
        const Queue* queue = names.queue(operand.name);
        fifos.erase(queue);
        // A FIFO of one entry holds a constant.
        if (queue != nullptr && queue->fed_by_host() && queue->kind == QueueKind::queue &&
            queue->entries > 1) {
          fifos[queue] = graph.input_count;
        }
      }
    }
  }
  return fifos;
}

void add_depth(const Netlist& netlist, const NameIndex& names, RuntimeNeeds& needs) {
  for (const auto& [queue, inputs] : host_fifos(netlist, names)) {
    const int microbatches = queue->entries / std::max(1, inputs);
    needs.queued_microbatches =
        std::min(microbatches, needs.queued_microbatches.value_or(microbatches));
    if (microbatches > 0) continue;
    needs.notes.push_back(
        {.rule = "shallow-queue",
         .subject = queue->name,
         .message = fmt::format("it holds {} entries of the {} that one run moves, and a write "
                                "into a full queue blocks",
                                queue->entries, inputs),
         .remedy = "push and pop single entries while the program runs, or give it more entries",
         .line = queue->line.number});
  }
}

void add_indirect_pushes(const Netlist& netlist, const Target& target, RuntimeNeeds& needs) {
  const AddressRange window = target.dram.peer_window;
  std::vector<const Queue*> outside;
  for (const Queue& queue : netlist.queues) {
    const auto is_inside = [&](const Allocation& buffer) {
      return buffer.channel == 0 && buffer.address >= window.begin &&
             buffer.address + buffer_bytes(queue, false) <= window.end;
    };
    if (buda::is_pushed_over_pcie(queue, target) &&
        !std::ranges::all_of(queue.allocations, is_inside))
      outside.push_back(&queue);
  }
  if (outside.empty()) return;
  needs.notes.push_back(
      {.rule = "indirect-push",
       .subject = outside.front()->name,
       .message = fmt::format(
           "{} outside channel 0's window from {:#x} to {:#x}, so the host cannot push straight "
           "into DRAM and takes a slower way",
           outside.size() == 1 ? "this input lies"
                               : fmt::format("this input and {} more lie", outside.size() - 1),
           window.begin.count, window.end.count),
       .remedy = "if the host holds the chip up, keep inputs in host memory: --input-memory host",
       .line = outside.front()->line.number});
}

std::string unusual_settings(const RuntimeNeeds& needs) {
  std::string words;
  if (needs.optimization_level <= kHostLoopLevel)
    words = fmt::format("optimization level {} or lower", needs.optimization_level);
  if (needs.extra_overlay == Bytes{}) return words;
  return fmt::format("{}{}{}={}", words, words.empty() ? "" : " and ", kOverlayVariable,
                     needs.extra_overlay.count);
}

nlohmann::ordered_json runtime_json(const RuntimeNeeds& needs) {
  using Json = nlohmann::ordered_json;
  Json environment = Json::object();
  if (needs.extra_overlay > Bytes{})
    environment[std::string(kOverlayVariable)] = std::to_string(needs.extra_overlay.count);
  return {{"optimization_level", needs.optimization_level},
          {"environment", std::move(environment)},
          {"queued_microbatches",
           needs.queued_microbatches ? Json(*needs.queued_microbatches) : Json()}};
}

}  // namespace

RuntimeSetup runtime_setup(const Netlist& netlist, const Target& target) {
  const NameIndex names(netlist);
  RuntimeNeeds needs;
  for (const Program& program : netlist.programs) add_level(program, names, needs);
  add_overlay(netlist, target, needs);
  add_depth(netlist, names, needs);
  add_indirect_pushes(netlist, target, needs);
  return {"buda_runtime", runtime_json(needs), unusual_settings(needs), needs.warnings,
          needs.notes};
}

}  // namespace tw
