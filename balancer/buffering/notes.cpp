#include "balancer/buffering/notes.h"

#include <fmt/core.h>

#include <array>
#include <string_view>
#include <utility>

#include "balancer/buffering/instructions.h"
#include "balancer/buffering/trial_edges.h"
#include "ir/mapping/configure.h"

namespace tw {
namespace {

struct ReasonText {
  std::string_view word;
  std::string_view clause;
};

/// In the order of BufferReason.
constexpr std::array<ReasonText, 5> kReasons{{
    {"pace", "without it the producer would wait for this reader, and the epoch would slow down"},
    {"progress", "without it the epoch could deadlock"},
    {"fan_out", "the producer's cores cannot fork to so many readers"},
    {"reblock", "the reader cannot take the producer's blocks directly"},
    {"user", "the overrides ask for it"},
}};

constexpr ReasonText kPrefetch{"prefetch", "spare L1, to keep it fed while links or DRAM are busy"};

BufferNote note_of(const Dataflow& dataflow, const EpochPlan& plan, int epoch, EdgeKey edge,
                   const EdgeBuffer& buffer, const ReasonText& reason) {
  const Node& consumer = dataflow.nodes[edge.consumer];
  BufferNote note{.from = dataflow.nodes[edge.producer].name,
                  .to = consumer.name,
                  .operand = consumer.compute()->netlist_operand(edge.operand),
                  .reason = std::string(reason.word),
                  .epoch = epoch,
                  .count = buffer.count};
  std::string what;
  if (buffer.kind == BufferKind::queue) {
    note.kind = "queue";
    what = fmt::format("a DRAM queue of {} entries", buffer.count);
  } else if (buffer.kind == BufferKind::nops) {
    note.kind = "nop";
    what = buffer.count == 1 ? "a NOP" : fmt::format("a chain of {} NOPs", buffer.count);
  } else {
    note.kind = "l1";
    note.count = config_of(plan, edge.consumer).operands[edge.operand].buffer_tiles;
    what = note.count > 0 ? fmt::format("an input buffer of {} tiles on each core", note.count)
                          : "a larger output buffer on the fork";
  }
  note.why = fmt::format("{}: {}", what, reason.clause);
  return note;
}

}  // namespace

std::vector<BufferNote> buffer_notes(const Dataflow& dataflow, const Schedule& schedule,
                                     const EdgeBuffers& asked) {
  std::vector<int> epoch_of(dataflow.nodes.size());
  std::vector<EdgeBuffers> buffers;
  for (const EpochPlan& plan : schedule.epochs) {
    for (const ScheduledOp& op : plan.ops) epoch_of[op.node] = static_cast<int>(buffers.size());
    buffers.push_back(plan.buffers);
    for (const auto& [edge, branch] : plan.fan_out_branch) {
      merge_buffer(buffers.back(), edge, {BufferKind::nops, 1, 0, BufferReason::fan_out});
    }
  }
  for (const auto& [edge, buffer] : asked) {
    if (epoch_of[edge.producer] == epoch_of[edge.consumer]) continue;
    merge_buffer(buffers[epoch_of[edge.consumer]], edge,
                 {BufferKind::queue, schedule.microbatch, 0, buffer.reason});
  }

  std::vector<BufferNote> notes;
  for (int epoch = 0; std::cmp_less(epoch, buffers.size()); ++epoch) {
    const EpochPlan& plan = schedule.epochs[epoch];
    for (const auto& [edge, buffer] : buffers[epoch]) {
      notes.push_back(note_of(dataflow, plan, epoch, edge, buffer,
                              kReasons.at(static_cast<std::size_t>(buffer.reason))));
    }
    for (const auto& [node, config] : plan.ops) {
      for (int operand = 0; std::cmp_less(operand, config.operands.size()); ++operand) {
        const EdgeKey edge{dataflow.nodes[node].compute()->operands[operand].from, node, operand};
        if (config.operands[operand].buffer_tiles == 0 || buffers[epoch].contains(edge)) continue;
        notes.push_back(note_of(dataflow, plan, epoch, edge, {}, kPrefetch));
      }
    }
  }
  return notes;
}

}  // namespace tw
