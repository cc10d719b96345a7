#include "analysis/executor/tracer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "netlist/rules/variables.h"
#include "support/error.h"

namespace tw::executor {
namespace {

constexpr std::int64_t kStepsBetweenPolls = 1 << 16;
/// Recording a result takes memory as well as time.
constexpr std::int64_t kStepsForARecipe = 3;
constexpr std::int64_t kOperandsPerStep = 4;

bool names(const std::optional<ProgramValue>& value, const std::string& variable) {
  return value && value->variable == variable;
}

}  // namespace

Tracer::Tracer(const Netlist& netlist, const std::vector<Epoch>& epochs, const Supplies& supplies,
               const Monitor& monitor)
    : netlist_(netlist), monitor_(monitor) {
  queues_.reserve(netlist.queues.size());
  for (const Queue& queue : netlist.queues) {
    const auto supply = supplies.find(queue.name);
    queues_.emplace_back(queue, supply != supplies.end() ? &supply->second : nullptr, trace_);
    queue_named_.emplace(queue.name, &queues_.back());
  }
  for (QueueState& state : queues_) {
    if (!state.queue().alias.empty()) state.alias(state_named(state.queue().alias));
  }
  for (const Epoch& epoch : epochs) {
    for (const OpGraph* graph : epoch.graphs) graph_named_.try_emplace(graph->name, &epoch, graph);
  }
}

void Tracer::run_programs(Parameters parameters) {
  parameters_ = std::move(parameters);
  steps_ = 0;
  for (const Program& program : netlist_.programs) run(program);
}

QueueState& Tracer::state_of(const Queue& queue) {
  return queues_[&queue - netlist_.queues.data()];
}

void Tracer::run(const Program& program) {
  program_ = &program;
  locals_.clear();
  latest_setting_.clear();
  followers_.clear();
  for (position_ = 0; position_ < program.instructions.size(); ++position_) {
    count_steps(1);
    std::visit([this](const auto& action) { perform(action); },
               program.instructions[position_].action);
  }
  if (!loops_.empty()) refuse("a loop has no endloop");
  run_waiting_graphs();
}

void Tracer::perform(const Declare& declare) {
  count_steps(std::ssize(declare.variables));
  for (const Declare::Variable& declared : declare.variables) {
    if (declare.scope == Declare::Scope::persistent) {
      statics_[program_].try_emplace(declared.name, declared.initial);
    } else if (declare.scope == Declare::Scope::param) {
      locals_[declared.name] = parameters_.try_emplace(declared.name, 1).first->second;
    } else {
      locals_[declared.name] = declared.initial;
    }
  }
}

void Tracer::perform(const Assign& assign) {
  const auto argument = [&](std::size_t index) {
    if (index >= assign.arguments.size()) refuse("a varinst has too few arguments");
    return value_of(assign.arguments[index]);
  };
  // Assigning to a new name declares it.
  if (!statics_[program_].contains(assign.variable)) locals_.try_emplace(assign.variable);
  std::int64_t& target = variable(assign.variable);
  switch (assign.operation) {
    case Assign::Operation::set:
      target = argument(0);
      break;
    case Assign::Operation::add:
      target = argument(0) + argument(1);
      break;
    case Assign::Operation::mul:
      target = argument(0) * argument(1);
      break;
    case Assign::Operation::inc:
      target += argument(0);
      break;
    case Assign::Operation::incwrap: {
      const std::int64_t period = argument(1);
      if (period < 1) refuse(fmt::format("{} wraps at {}", assign.variable, period));
      target = (((target + argument(0)) % period) + period) % period;
      break;
    }
  }
  target = static_cast<std::int32_t>(target);

  const std::set<QueueState*>& followers = followers_[assign.variable];
  count_steps(std::ssize(followers));
  for (QueueState* state : followers) {
    const QueueSetting& setting = *latest_setting_[state];
    if (names(setting.rd_ptr_local, assign.variable)) state->move_local_read(target);
    if (names(setting.rd_ptr_global, assign.variable)) state->move_global_read(target);
    if (names(setting.wr_ptr_global, assign.variable)) state->move_write(target);
  }
}

void Tracer::perform(const Loop& loop) {
  const std::int64_t count = value_of(loop.count);
  if (count < 1) refuse(fmt::format("a loop runs {} times; it must run at least once", count));
  loops_.push_back({position_, count});
}

void Tracer::perform(const EndLoop& /*end*/) {
  if (loops_.empty()) refuse("an endloop has no loop");
  if (--loops_.back().left > 0) {
    position_ = loops_.back().start;
  } else {
    loops_.pop_back();
  }
}

void Tracer::perform(const AllocateQueues& allocate) {
  count_steps(std::ssize(allocate.queues));
  for (const std::string& name : allocate.queues) state_named(name).allocate();
}

/// Lifetimes only let queues share addresses, which changes no value in a legal netlist.
void Tracer::perform(const DeallocateQueues& /*deallocate*/) {}

void Tracer::perform(const Execute& execute) {
  const auto named = graph_named_.find(execute.graph);
  if (named == graph_named_.end()) refuse(fmt::format("there is no graph {}", execute.graph));
  const auto [epoch, graph] = named->second;
  if (epoch != waiting_epoch_ || waiting_graphs_.contains(graph)) run_waiting_graphs();
  waiting_epoch_ = epoch;
  waiting_graphs_.insert(graph);
  for (const QueueSetting& setting : execute.settings) {
    QueueState* state = &state_named(setting.queue);
    waiting_settings_.emplace_back(state, values_of(setting));
    if (std::exchange(latest_setting_[state], &setting) == &setting) continue;
    for (const auto* pointer :
         {&setting.rd_ptr_local, &setting.rd_ptr_global, &setting.wr_ptr_global}) {
      if (*pointer && !(*pointer)->variable.empty()) followers_[(*pointer)->variable].insert(state);
    }
  }
  if (waiting_graphs_.size() == epoch->graphs.size()) run_waiting_graphs();
}

void Tracer::run_waiting_graphs() {
  if (waiting_graphs_.empty()) return;
  const Epoch& epoch = *waiting_epoch_;
  std::set<QueueState*> read;
  for (const EpochOp& op : epoch.ops) {
    for (const Source& source : op.sources) {
      if (source.queue != nullptr) read.insert(&state_of(*source.queue));
    }
  }
  for (const auto& [state, setting] : waiting_settings_) {
    count_steps(state->pieces());
    state->begin(setting);
  }
  std::int64_t steps_per_input = 1;
  for (const EpochOp& op : epoch.ops)
    steps_per_input += 1 + (std::ssize(op.sources) / kOperandsPerStep);
  for (const QueueState* state : read) steps_per_input += state->pieces();
  int inputs = 0;
  for (const OpGraph* graph : waiting_graphs_) inputs = std::max(inputs, graph->input_count);

  std::vector<ValueId> results(epoch.ops.size());
  for (int input = 0; input < inputs; ++input) {
    count_steps(steps_per_input);
    run_input(epoch, input, results);
    for (QueueState* state : read) state->advance();
  }
  for (QueueState* state : read) state->end();
  waiting_graphs_.clear();
  waiting_settings_.clear();
}

void Tracer::run_input(const Epoch& epoch, int input, std::vector<ValueId>& results) {
  const auto runs = [&](const EpochOp& op) {
    return input < op.graph->input_count && waiting_graphs_.contains(op.graph);
  };
  for (std::size_t index = 0; index < epoch.ops.size(); ++index) {
    const EpochOp& op = epoch.ops[index];
    if (!runs(op)) continue;
    std::vector<ValueId> inputs;
    for (const Source& source : op.sources) {
      if (source.op != nullptr && !runs(epoch.ops[source.op_index])) {
        refuse(fmt::format("{} waits for input {} from {}, whose graph does not run it",
                           op.op->name, input, source.op->name));
      }
      inputs.push_back(source.op != nullptr ? results[source.op_index]
                                            : state_of(*source.queue).read());
    }
    if (op.op->gradient_op && !op.sinks.empty() && op.sinks.front()->kind == QueueKind::ram) {
      inputs.push_back(state_of(*op.sinks.front()).sum_so_far());
    }
    const ValueId result = results[index] = result_of(op, std::move(inputs));
    for (const Queue* sink : op.sinks) {
      const bool as_it_is = result == kAbsent || sink->input_tms.empty();
      count_steps(state_of(*sink).pieces());
      state_of(*sink).write(as_it_is ? result : append(trace_, {Recipe::Written{sink}, {result}}));
    }
  }
}

/// An op that meets the same operands again, as one on constants does, repeats its result.
ValueId Tracer::result_of(const EpochOp& op, std::vector<ValueId> inputs) {
  if (std::ranges::find(inputs, kAbsent) != inputs.end()) return kAbsent;
  const auto [latest, is_first] = latest_result_.try_emplace(&op);
  if (is_first || trace_[latest->second].inputs != inputs) {
    count_steps(kStepsForARecipe);
    latest->second = append(trace_, {Recipe::OpResult{&op}, std::move(inputs)});
  }
  return latest->second;
}

QueueState& Tracer::state_named(const std::string& name) {
  const auto found = queue_named_.find(name);
  if (found == queue_named_.end()) refuse(fmt::format("there is no queue {}", name));
  return *found->second;
}

std::int64_t& Tracer::variable(const std::string& name) {
  for (Variables* scope : {&locals_, &statics_[program_]}) {
    if (const auto found = scope->find(name); found != scope->end()) return found->second;
  }
  refuse(fmt::format("{} is not declared", name));
}

/// The backend's variables have 32 bits.
std::int64_t Tracer::value_of(const ProgramValue& value) {
  return static_cast<std::int32_t>(value.variable.empty() ? value.literal
                                                          : variable(value.variable));
}

SettingValues Tracer::values_of(const QueueSetting& setting) {
  const auto get = [this](const std::optional<ProgramValue>& value, std::int64_t absent = 0) {
    return value ? value_of(*value) : absent;
  };
  return {.resident = get(setting.prologue) != 0 || get(setting.epilogue) != 0,
          .zero = get(setting.zero) != 0,
          .read_only = get(setting.read_only) != 0,
          .local_read = get(setting.rd_ptr_local),
          .global_read = get(setting.rd_ptr_global),
          .write = get(setting.wr_ptr_global),
          .local_step = get(setting.rd_ptr_autoinc, 1),
          .global_step = get(setting.global_rdptr_autoinc),
          .write_step = get(setting.global_wrptr_autoinc)};
}

void Tracer::count_steps(std::int64_t steps) {
  if ((steps_ % kStepsBetweenPolls) + steps >= kStepsBetweenPolls) monitor_.poll();
  steps_ += steps;
  if (steps_ <= kMaxProgramSteps) return;
  refuse(fmt::format("it is still running after {} steps, the most that `run` follows",
                     kMaxProgramSteps));
}

void Tracer::refuse(std::string why) const {
  Problem problem{.rule = "cannot-run", .message = std::move(why)};
  if (program_ != nullptr) {
    const bool inside = position_ < program_->instructions.size();
    problem.subject = program_->name;
    problem.line = (inside ? program_->instructions[position_].line : program_->line).number;
  }
  throw Refusal(std::move(problem));
}

}  // namespace tw::executor
