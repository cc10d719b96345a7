#include "netlist/routing/routing_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "netlist/routing/operand_scan.h"
#include "netlist/routing/resources.h"
#include "netlist/routing/route_tables.h"

namespace tw {
namespace {

template <class Subject>
void report(Problems& problems, const Subject& subject, const char* rule, std::string message) {
  problems.push_back({.rule = rule,
                      .subject = subject.name,
                      .message = std::move(message),
                      .line = subject.line.number});
}

void append(Problems& problems, Problems more) {
  problems.insert(problems.end(), std::make_move_iterator(more.begin()),
                  std::make_move_iterator(more.end()));
}

bool is_positive(Extent extent) { return extent.rows > 0 && extent.cols > 0; }

bool is_positive(const Blocking& blocking) {
  return blocking.t > 0 && is_positive(blocking.grid) && is_positive(blocking.mblock) &&
         is_positive(blocking.ublock);
}

/// False for an op that other rules refuse, and whose edges mean nothing.
bool can_route(const EpochOp& op) {
  return is_positive(op.op->blocking) && is_positive(op.op->tile) && op.graph->input_count > 0 &&
         !op.sources.empty() && std::ranges::all_of(op.sources, [](const Source& source) {
           return is_positive(source.blocking()) && is_positive(source.tile());
         });
}

void check_devices(const Netlist& netlist, const Target& target, Problems& problems) {
  const auto check = [&](const auto& subject, int device) {
    if (device >= 0 && std::cmp_less(device, target.chips.size())) return;
    report(
        problems, subject, "unknown-device",
        fmt::format("it names chip {}, but {} has {}", device, target.name, target.chips.size()));
  };
  for (const Queue& queue : netlist.queues) check(queue, queue.device);
  for (const OpGraph& graph : netlist.graphs) {
    check(graph, graph.device);
    for (const Op& op : graph.ops) {
      if (op.attributes.dest_device) check(op, *op.attributes.dest_device);
    }
  }
}

void check_ethernet(const Op& op, const Target& target, Problems& problems) {
  const std::int64_t cores = op.blocking.grid.area();
  for (const auto* channels : {&op.attributes.ingress_channels, &op.attributes.egress_channels}) {
    if (!channels->empty() && std::ssize(*channels) != cores) {
      report(problems, op, "ethernet-channels",
             fmt::format("it lists {} channels for {} cores", channels->size(), cores));
    }
    for (const int channel : *channels) {
      if (channel >= 0 && std::cmp_less(channel, target.ethernet.cores.size())) continue;
      report(problems, op, "ethernet-channels",
             fmt::format("it names channel {}, but a chip has {}", channel,
                         target.ethernet.cores.size()));
    }
  }
}

/// False if the op is too large for any place on the chip.
bool check_place(const Op& op, const Target& target, Problems& problems) {
  const Extent size = op.footprint();
  if (op.kind == OpKind::ethernet_datacopy) {
    check_ethernet(op, target, problems);
    return size.area() <= target.grid.area();
  }
  const auto [row, col] = op.location;
  if (row < 0 || col < 0 || size.rows > target.grid.rows - row ||
      size.cols > target.grid.cols - col) {
    report(
        problems, op, "grid-off-chip",
        fmt::format("{}x{} cores at row {}, column {} do not lie within the {}x{} of {}", size.rows,
                    size.cols, row, col, target.grid.rows, target.grid.cols, target.name));
  }
  return size.area() <= target.grid.area();
}

void check_fused_multicasts(const EpochOp& op, Problems& problems) {
  constexpr int kNocs = 2;
  if (op.fused == nullptr) return;
  int multicasts = 0;
  for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
    multicasts += operand_scan(op, operand).blocking.grid != op.op->blocking.grid ? 1 : 0;
  }
  if (multicasts > kNocs) {
    report(problems, *op.op, "fused-multicasts",
           fmt::format("{} of its inputs are multicast; the limit is {}", multicasts, kNocs));
  }
}

void check_epoch(const Epoch& epoch, const Target& target, RouteCache& cache, Problems& problems) {
  bool measurable = true;
  for (const EpochOp& op : epoch.ops) {
    if (op.uses.empty() && op.sinks.empty() && op.op->kind != OpKind::drainer) {
      report(problems, *op.op, "unused-op", "no op or queue takes its output");
    }
    if (op.op->gradient_op && (!op.uses.empty() || op.sinks.size() > 1)) {
      report(problems, *op.op, "gradient-queue",
             "a gradient op must feed one ram and nothing else");
    }
    if (!can_route(op) || !check_place(*op.op, target, problems)) {
      measurable = false;
      continue;
    }
    check_fused_multicasts(op, problems);
    for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
      append(problems, edge_problems(op, operand, target, cache));
    }
    for (const Queue* queue : op.sinks) {
      if (is_positive(queue->blocking)) append(problems, sink_problems(op, *queue, cache));
    }
  }
  if (!measurable) return;
  const std::vector<OpResources> resources = measure_resources(epoch, target, cache);
  for (std::size_t index = 0; index < resources.size(); ++index) {
    append(problems, resource_problems(epoch.ops[index], resources[index], target));
  }
  append(problems, direct_multicast_problems(epoch, target));
}

/// The settings of one `execute`, with what its program has said so far of its variables.
class Settings {
 public:
  void declare(const Declare& declaration) {
    for (const Declare::Variable& variable : declaration.variables) {
      if (declaration.scope == Declare::Scope::param) parameters_.insert(variable.name);
      initial_[variable.name] = variable.initial;
    }
  }
  void assign(const Assign& assignment) { initial_.erase(assignment.variable); }

  void check(const Execute& execute, std::span<const EpochOp* const> ops,
             Problems& problems) const {
    std::unordered_map<std::string_view, const QueueSetting*> by_queue;
    for (const QueueSetting& setting : execute.settings) {
      by_queue[setting.queue] = &setting;
      if (is_parameter(setting.prologue) || is_parameter(setting.epilogue)) {
        refuse(setting, "its prologue and epilogue cannot depend on a parameter", problems);
      }
    }
    for (const EpochOp* op : ops) {
      for (const Source& source : op->sources) {
        const auto found =
            source.queue != nullptr ? by_queue.find(source.queue->name) : by_queue.end();
        if (found != by_queue.end() && value_of(found->second->epilogue).value_or(false)) {
          refuse(*found->second, fmt::format("{} reads it, so it has no epilogue", op->op->name),
                 problems);
        }
      }
      for (const Queue* queue : op->sinks) {
        const auto found = by_queue.find(queue->name);
        check_sink(*op->op, *queue, found != by_queue.end() ? *found->second : QueueSetting{},
                   problems);
      }
    }
  }

 private:
  static void refuse(const QueueSetting& setting, std::string message, Problems& problems) {
    problems.push_back({.rule = "prologue-setting",
                        .subject = setting.queue,
                        .message = std::move(message),
                        .line = setting.line.number});
  }

  void check_sink(const Op& op, const Queue& queue, const QueueSetting& setting,
                  Problems& problems) const {
    const bool wanted = op.gradient_op;
    if (value_of(setting.prologue).value_or(wanted) == wanted &&
        value_of(setting.epilogue).value_or(wanted) == wanted) {
      return;
    }
    if (wanted) {
      report(problems, queue, "gradient-queue",
             fmt::format("{} accumulates into it, so it needs prologue and epilogue", op.name));
    } else {
      refuse(setting, fmt::format("{} writes it, so it has no prologue or epilogue", op.name),
             problems);
    }
  }

  [[nodiscard]] bool is_parameter(const std::optional<ProgramValue>& value) const {
    return value && parameters_.contains(value->variable);
  }

  /// Nothing for a variable that has been assigned.
  [[nodiscard]] std::optional<bool> value_of(const std::optional<ProgramValue>& value) const {
    if (!value) return false;
    if (value->variable.empty()) return value->literal != 0;
    const auto found = initial_.find(value->variable);
    if (found == initial_.end() || is_parameter(value)) return std::nullopt;
    return found->second != 0;
  }

  std::unordered_set<std::string_view> parameters_;
  std::unordered_map<std::string_view, std::int64_t> initial_;
};

void check_settings(const Netlist& netlist, std::span<const Epoch> epochs, Problems& problems) {
  std::unordered_map<std::string_view, std::vector<const EpochOp*>> ops_of_graph;
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) ops_of_graph[op.graph->name].push_back(&op);
  }
  for (const Program& program : netlist.programs) {
    Settings settings;
    for (const Instruction& instruction : program.instructions) {
      if (const auto* declaration = std::get_if<Declare>(&instruction.action)) {
        settings.declare(*declaration);
      } else if (const auto* assignment = std::get_if<Assign>(&instruction.action)) {
        settings.assign(*assignment);
      } else if (const auto* execute = std::get_if<Execute>(&instruction.action)) {
        settings.check(*execute, ops_of_graph[execute->graph], problems);
      }
    }
  }
}

/// True when the producer's cores lie just upstream of the rows or columns that `scan` multicasts
/// along, one for each. The NoC wraps round.
bool adjoins(const Op& producer, const Op& consumer, const OperandScan& scan, Extent chip) {
  if (scan.blocking.grid == consumer.blocking.grid) return false;
  const bool along_x = (scan.multicast == Multicast::along_row) != consumer.grid_transpose;
  const auto turned = [&](Extent extent) { return along_x ? extent : extent.transposed(); };
  const Extent from = turned({producer.location.row, producer.location.col});
  const Extent to = turned({consumer.location.row, consumer.location.col});
  const Extent size = turned(consumer.footprint());
  const std::int64_t ring = turned(chip).cols;
  const bool after = from.cols == (std::int64_t{to.cols} + size.cols) % ring;
  const bool before = !after && to.cols == (std::int64_t{from.cols} + 1) % ring;
  return turned(producer.footprint()) == Extent{size.rows, 1} && from.rows == to.rows &&
         (scan.sent_from_end ? after : before);
}

}  // namespace

Problems direct_multicast_problems(const Epoch& epoch, const Target& target) {
  Problems problems;
  if (!target.features.ethernet) return problems;
  for (const EpochOp& producer : epoch.ops) {
    const auto direct = std::ranges::count_if(producer.uses, [&](Use use) {
      const EpochOp& consumer = epoch.ops[use.op_index];
      return consumer.graph == producer.graph &&
             adjoins(*producer.op, *consumer.op, operand_scan(consumer, use.operand), target.grid);
    });
    if (direct > 1) {
      report(problems, *producer.op, "direct-multicast",
             fmt::format("it adjoins {} multicasts of its output, but its packer can send only one",
                         direct));
    }
  }
  return problems;
}

Problems routing_problems(const Netlist& netlist, std::span<const Epoch> epochs,
                          const Target& target) {
  Problems problems;
  RouteCache cache;
  check_devices(netlist, target, problems);
  for (const Epoch& epoch : epochs) check_epoch(epoch, target, cache, problems);
  check_settings(netlist, epochs, problems);
  // A producer's fault shows on each of its edges, and a setting's on each run of its graph.
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  std::erase_if(problems, [&](const Problem& problem) {
    return !seen.emplace(problem.rule, problem.subject, problem.message).second;
  });
  return problems;
}

}  // namespace tw
