#include "netlist/rules/setting_rules.h"

#include <algorithm>
#include <optional>

namespace tw {
namespace {

using Value = std::optional<std::int64_t>;

/// A QueueSetting with its defaults filled in. A value that only a run can tell is absent.
struct Settled {
  Value prologue;
  Value epilogue;
  Value zero;
  Value read_pointer;
  Value write_pointer;
  Value local_step;
  Value global_read_step;
  Value global_write_step;
};

bool is_on(Value flag) { return flag.value_or(0) != 0; }
bool is_off(Value flag) { return flag == 0; }

Settled settle(const QueueSetting& setting, const Queue& queue, const Variables& variables,
               Findings& findings) {
  const auto read = [&](const std::optional<ProgramValue>& value, std::int64_t otherwise) {
    return value ? variables.read(*value, findings) : Value(otherwise);
  };
  const std::int64_t fifo_step = queue.kind == QueueKind::queue ? 1 : 0;
  read(setting.read_only, 0);
  read(setting.rd_ptr_local, 0);
  return {.prologue = read(setting.prologue, 0),
          .epilogue = read(setting.epilogue, 0),
          .zero = read(setting.zero, 0),
          .read_pointer = read(setting.rd_ptr_global, 0),
          .write_pointer = read(setting.wr_ptr_global, 0),
          .local_step = read(setting.rd_ptr_autoinc, fifo_step),
          .global_read_step = read(setting.global_rdptr_autoinc, 0),
          .global_write_step = read(setting.global_wrptr_autoinc, fifo_step)};
}

void check_pointers(const QueueSetting& setting, const Settled& settled, const Queue& queue,
                    const OpGraph& graph, Findings& findings) {
  const bool fifo = queue.kind == QueueKind::queue;
  findings.require(setting.rd_ptr_global && setting.rd_ptr_local.has_value() == fifo &&
                       setting.wr_ptr_global.has_value() != fifo,
                   "queue-pointers", "{}",
                   fifo ? "a queue takes rd_ptr_local and rd_ptr_global, and no wr_ptr_global"
                        : "a ram takes rd_ptr_global and wr_ptr_global, and no rd_ptr_local");
  findings.require(!is_on(settled.local_step) || !is_on(settled.global_read_step) ||
                       settled.local_step == settled.global_read_step,
                   "queue-pointers", "rd_ptr_autoinc of {} and global_rdptr_autoinc of {} differ",
                   settled.local_step.value_or(0), settled.global_read_step.value_or(0));

  // Nothing is freed while such a queue is read, and a read cannot wrap round its end.
  const bool read_in_place = fifo && is_off(settled.prologue) && is_off(settled.epilogue) &&
                             is_off(settled.global_read_step) && is_on(settled.local_step);
  findings.require(
      !read_in_place || graph.input_count < 1 || queue.entries % graph.input_count == 0,
      "queue-entries", "its {} entries are no multiple of the input_count of {}, {}", queue.entries,
      graph.name, graph.input_count);
}

void check_residence(const QueueSetting& setting, const Settled& settled, const QueueUse& use,
                     const OpGraph& graph, const Variables& variables, Findings& findings) {
  const auto require = [&](bool holds, std::string_view what) {
    findings.require(holds, "prologue-setting", "{}", what);
  };
  const bool prologue = is_on(settled.prologue);
  const bool epilogue = is_on(settled.epilogue);
  require(!variables.is_parameter(setting.prologue.value_or(ProgramValue{})) &&
              !variables.is_parameter(setting.epilogue.value_or(ProgramValue{})),
          "a parameter cannot decide prologue or epilogue");
  require(!is_on(settled.zero) || !is_off(settled.prologue), "zero needs prologue");
  require(use.queue->kind == QueueKind::queue || !is_on(settled.global_write_step) ||
              !(prologue || epilogue || is_on(settled.zero)),
          "a ram with global_wrptr_autoinc takes no prologue, epilogue or zero");
  if (use.reader != nullptr) {
    require(!epilogue, "a queue that an op reads takes no epilogue");
    require(!prologue || !use.feeds_flat_reader,
            "what an embedding or a tilizer reads takes no prologue");
    require(!prologue || use.queue->device == graph.device, "a prologue reads only its own chip");
  }
  if (use.writer == nullptr) return;
  if (use.writer->gradient_op) {
    require(!is_off(settled.prologue) && !is_off(settled.epilogue),
            "the ram of a gradient op needs prologue and epilogue");
  } else {
    require(!prologue && !epilogue, "only the output of a gradient op takes prologue or epilogue");
  }
}

/// The shares of a ram's bytes that a graph goes through, as fractions of the whole.
struct Sweep {
  double begin;
  double end;
};

std::optional<Sweep> sweep_of(const Queue& ram, Value first, Value step, int inputs) {
  // With a longer step the entries in between are free, and two views may interleave.
  if (!first || !step || *step < 0 || *step > 1 || ram.entries < 1) return std::nullopt;
  const auto entries = static_cast<double>(ram.entries);
  return Sweep{static_cast<double>(*first) / entries,
               static_cast<double>(*first + (*step * (inputs - 1)) + 1) / entries};
}

/// Nothing orders one graph's reads through one view against its writes through another.
void check_views(const OpGraph& graph, const QueueUses& uses,
                 const std::map<std::string_view, Settled>& settings, SourceLine line,
                 Problems& problems) {
  for (const auto& [name, settled] : settings) {
    const QueueUse& view = uses.at(name);
    const auto base = settings.find(view.queue->alias);
    if (base == settings.end()) continue;
    const auto check = [&](const QueueUse& reading, const Settled& reads, const QueueUse& writing,
                           const Settled& writes) {
      if (reading.reader == nullptr || writing.writer == nullptr) return;
      const int inputs = graph.input_count;
      const auto read =
          sweep_of(*reading.queue, reads.read_pointer, reads.global_read_step, inputs);
      const auto written =
          sweep_of(*writing.queue, writes.write_pointer, writes.global_write_step, inputs);
      Findings(problems, name, line)
          .require(!read || !written || read->end <= written->begin || written->end <= read->begin,
                   "alias-race", "graph {} reads through {} what it writes through {}", graph.name,
                   reading.queue->name, writing.queue->name);
    };
    check(view, settled, uses.at(base->first), base->second);
    check(uses.at(base->first), base->second, view, settled);
  }
}

}  // namespace

std::map<const OpGraph*, QueueUses> queue_uses(const RuleContext& context) {
  std::map<const OpGraph*, QueueUses> uses;
  for (const OpGraph& graph : context.netlist.graphs) {
    QueueUses& own = uses[&graph];
    for (const Op& op : graph.ops) {
      for (const Operand& operand : op.operands) {
        const Queue* queue = context.names.queue(operand.name);
        if (queue == nullptr) continue;
        QueueUse& use = own[queue->name];
        use.queue = queue;
        use.reader = &op;
        use.feeds_flat_reader |= op.kind.role(0).needs_queue();
      }
    }
  }
  for (const Queue& queue : context.netlist.queues) {
    const Op* writer = context.names.writer(queue);
    if (writer == nullptr) continue;
    QueueUse& use = uses[context.names.graph_of_op(writer->name)][queue.name];
    use.queue = &queue;
    use.writer = writer;
  }
  return uses;
}

void check_settings(const Execute& execute, SourceLine line, const OpGraph& graph,
                    const QueueUses& uses, const Variables& variables, Problems& problems) {
  std::map<std::string_view, Settled> settings;
  for (const QueueSetting& setting : execute.settings) {
    Findings findings(problems, setting.queue, setting.line);
    const auto use = uses.find(setting.queue);
    if (!findings.require(use != uses.end(), "stray-setting",
                          "it has settings, and is no queue that graph {} reads or writes",
                          graph.name)) {
      continue;
    }
    const Queue& queue = *use->second.queue;
    const Settled settled = settle(setting, queue, variables, findings);
    findings.require(settings.emplace(setting.queue, settled).second, "stray-setting",
                     "it has settings twice");
    check_pointers(setting, settled, queue, graph, findings);
    check_residence(setting, settled, use->second, graph, variables, findings);
  }
  for (const auto& [name, use] : uses) {
    const bool needed = (use.queue->input == "HOST" && use.queue->kind == QueueKind::queue) ||
                        (use.writer != nullptr && use.writer->gradient_op);
    Findings(problems, name, line)
        .require(!needed || settings.contains(name), "missing-setting",
                 "this execute of {} needs queue_settings for it", graph.name);
  }
  check_views(graph, uses, settings, line, problems);
}

}  // namespace tw
