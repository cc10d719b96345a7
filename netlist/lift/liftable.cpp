#include "netlist/lift/liftable.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "netlist/lift/pointers.h"
#include "support/error.h"

namespace tw {
namespace {

bool may_be_set(const std::optional<ProgramValue>& value) {
  return value && (value->literal != 0 || !value->variable.empty());
}

class FeedingAnalysis {
 public:
  FeedingAnalysis(const Netlist& netlist, const std::vector<Epoch>& epochs)
      : netlist_(netlist), epochs_(epochs) {
    for (const Queue& queue : netlist.queues) queues_[queue.name] = &queue;
    for (const Epoch& epoch : epochs) {
      if (!epoch.ops.empty())
        feeding_.microbatch = std::max(feeding_.microbatch, epoch.input_count);
    }
  }

  Feeding run() {
    read_programs();
    for (const Queue& queue : netlist_.queues) inspect(queue);
    for (const Epoch& epoch : epochs_) inspect(epoch);
    if (!problems_.empty()) throw Refusal(std::move(problems_));
    return std::move(feeding_);
  }

 private:
  void refuse(const std::string& subject, SourceLine line, std::string message) {
    problems_.push_back({.rule = "not-inference",
                         .subject = subject,
                         .message = std::move(message),
                         .line = line.number});
  }

  void read_programs() {
    std::map<std::string_view, int> runs;
    for (const Program& program : netlist_.programs) {
      for (const Instruction& instruction : program.instructions) {
        const auto* execute = std::get_if<Execute>(&instruction.action);
        if (execute == nullptr) continue;
        ++runs[execute->graph];
        for (const QueueSetting& setting : execute->settings) read_setting(program, setting);
      }
    }
    for (const OpGraph& graph : netlist_.graphs) {
      if (graph.ops.empty() || runs[graph.name] == 1) continue;
      refuse(graph.name, graph.line,
             fmt::format("{} instructions run this graph; rebalancing needs exactly one",
                         runs[graph.name]));
    }
  }

  void read_setting(const Program& program, const QueueSetting& setting) {
    const auto found = queues_.find(setting.queue);
    if (found == queues_.end()) return;
    const Queue& queue = *found->second;
    if (may_be_set(setting.epilogue) || may_be_set(setting.zero)) {
      refuse(queue.name, setting.line,
             "it is zeroed or written back by an epilogue, as in training");
    }
    if (queue.kind == QueueKind::ram) return;
    const bool steps = may_be_set(setting.global_rdptr_autoinc) || !setting.rd_ptr_autoinc ||
                       may_be_set(setting.rd_ptr_autoinc);
    const bool held = may_be_set(setting.prologue) || !steps;
    // Moving the global pointer pops the entry, and the host pushes another for the next run.
    const bool renewed = queue.fed_by_host() && setting.rd_ptr_global &&
                         may_move(program, *setting.rd_ptr_global, std::int64_t{2} * queue.entries);
    if (held) {
      feeding_.constants.insert(queue.name);
    } else {
      stepped_.insert(queue.name);
    }
    if (renewed) renewed_.insert(queue.name);
  }

  void inspect(const Queue& queue) {
    if (queue.kind == QueueKind::ram) feeding_.constants.insert(queue.name);
    if (!queue.alias.empty()) refuse(queue.name, queue.line, "it aliases another ram");
    if (queue.tile != kFullTile) refuse(queue.name, queue.line, "rebalancing needs tiles of 32x32");
    if (!feeding_.constants.contains(queue.name)) return;
    if (renewed_.contains(queue.name) && feeding_.microbatch == 1) {
      feeding_.constants.erase(queue.name);
    } else if (renewed_.contains(queue.name)) {
      refuse(queue.name, queue.line,
             fmt::format("the host gives it a new entry for every {} samples; rebalancing needs a "
                         "constant, whose pointers stay, or an entry for each sample",
                         feeding_.microbatch));
    } else if (queue.entries > 1) {
      refuse(queue.name, queue.line,
             fmt::format("the program chooses among its {} entries; a constant has one",
                         queue.entries));
    } else if (feeding_.microbatch > 1 && stepped_.contains(queue.name)) {
      refuse(queue.name, queue.line,
             "one graph reads it as a constant and another sample by sample");
    }
  }

  void inspect(const Epoch& epoch) {
    std::vector<bool> constant(epoch.ops.size(), true);
    for (std::size_t index = 0; index < epoch.ops.size(); ++index) {
      const auto& [op, fused, graph, sources, uses, sinks] = epoch.ops[index];
      for (const Source& source : sources) {
        const Queue* queue = source.queue;
        if (queue != nullptr ? !feeding_.constants.contains(queue->name)
                             : !constant[source.op_index])
          constant[index] = false;
        if (queue != nullptr && !queue->fed_by_host() && !written_.contains(queue->name)) {
          refuse(
              op->name, op->line,
              fmt::format("it reads {} before that is written, so it carries state", queue->name));
        }
      }
      if (op->gradient_op) refuse(op->name, op->line, "it accumulates a gradient");
      if (op->tile != kFullTile) refuse(op->name, op->line, "rebalancing needs tiles of 32x32");
      if (!constant[index] && graph->input_count != feeding_.microbatch) {
        refuse(op->name, op->line,
               fmt::format("its graph takes {} inputs where others take {}", graph->input_count,
                           feeding_.microbatch));
      }
      for (const Queue* sink : sinks) {
        written_.insert(sink->name);
        if (feeding_.constants.contains(sink->name) && !constant[index] &&
            feeding_.microbatch > 1) {
          refuse(sink->name, sink->line, "every sample overwrites it, so only the last one counts");
        }
      }
    }
  }

  const Netlist& netlist_;
  const std::vector<Epoch>& epochs_;
  std::map<std::string_view, const Queue*> queues_;
  std::set<std::string_view> stepped_;
  std::set<std::string_view> renewed_;
  std::set<std::string_view> written_;
  Feeding feeding_;
  Problems problems_;
};

}  // namespace

Feeding feeding_of(const Netlist& netlist, const std::vector<Epoch>& epochs) {
  return FeedingAnalysis(netlist, epochs).run();
}

}  // namespace tw
