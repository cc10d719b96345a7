#include <set>
#include <variant>

#include "ir/findings.h"
#include "ir/limits.h"
#include "netlist/rules/netlist_rules.h"
#include "netlist/rules/setting_rules.h"
#include "netlist/rules/variables.h"

namespace tw {
namespace {

using Names = std::set<std::string_view>;

/// The queues that programs allocate.
struct Lifetimes {
  Names dynamic;
  /// Those that a program leaves allocated. The host picks the order of programs, so any other
  /// program may find them there.
  std::map<std::string_view, std::set<const Program*>> left_by;
};

Lifetimes lifetimes_of(const Netlist& netlist) {
  Lifetimes lifetimes;
  for (const Program& program : netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      if (const auto* allocate = std::get_if<AllocateQueues>(&instruction.action)) {
        for (const std::string& name : allocate->queues) {
          lifetimes.dynamic.insert(name);
          lifetimes.left_by[name].insert(&program);
        }
      }
      if (const auto* deallocate = std::get_if<DeallocateQueues>(&instruction.action)) {
        for (const std::string& name : deallocate->queues) lifetimes.left_by[name].erase(&program);
      }
    }
  }
  return lifetimes;
}

class ProgramCheck {
 public:
  ProgramCheck(const RuleContext& context, Problems& problems)
      : context_(context),
        problems_(problems),
        uses_(queue_uses(context)),
        lifetimes_(lifetimes_of(context.netlist)) {}

  void check(const Program& program) {
    program_ = &program;
    variables_ = {};
    allocated_.clear();
    double steps = 0;
    for (const Instruction& instruction : program.instructions) {
      if (problems_.size() > kMaxProblems) return;
      instruction_ = &instruction;
      Findings findings(problems_, program.name, instruction.line);
      steps += variables_.repeats();
      std::visit([&](const auto& action) { visit(action, findings); }, instruction.action);
    }
    Findings findings(problems_, program);
    findings.require(variables_.open_loops() == 0, "loop", "{} of its loops have no endloop",
                     variables_.open_loops());
    findings.require(steps <= kMaxLoopedInstructions, "program-length",
                     "its loops run {:.3g} instructions, and the limit is {}", steps,
                     kMaxLoopedInstructions);
  }

 private:
  void visit(const Declare& declare, Findings& findings) {
    findings.require(
        declare.scope != Declare::Scope::param || instruction_ == program_->instructions.data(),
        "param-position", "param must be its first instruction");
    variables_.declare(declare, findings);
  }
  void visit(const Assign& assign, Findings& findings) { variables_.assign(assign, findings); }
  void visit(const Loop& loop, Findings& findings) { variables_.enter(loop, findings); }
  void visit(const EndLoop& /*end*/, Findings& findings) { variables_.leave(findings); }
  void visit(const AllocateQueues& allocate, Findings& findings) {
    set_allocated(allocate.queues, true, findings);
  }
  void visit(const DeallocateQueues& deallocate, Findings& findings) {
    set_allocated(deallocate.queues, false, findings);
  }

  void visit(const Execute& execute, Findings& findings) {
    const OpGraph* graph = context_.names.graph(execute.graph);
    if (!findings.require(graph != nullptr, "unknown-reference",
                          "it executes {}, which is no graph", execute.graph)) {
      return;
    }
    const QueueUses& uses = uses_.at(graph);
    check_settings(execute, instruction_->line, *graph, uses, variables_, problems_);
    for (const auto& [name, use] : uses) {
      Findings(problems_, name, instruction_->line)
          .require(exists(name), "dynamic-queue", "graph {} uses it while it is not allocated",
                   graph->name);
    }
  }

  void set_allocated(const std::vector<std::string>& queues, bool allocated, Findings& findings) {
    for (const std::string& name : queues) {
      findings.require(context_.names.queue(name) != nullptr, "unknown-reference",
                       "it allocates or deallocates {}, which is no queue", name);
      allocated_[name] = allocated;
    }
  }

  [[nodiscard]] bool exists(std::string_view queue) const {
    if (!lifetimes_.dynamic.contains(queue)) return true;
    if (const auto known = allocated_.find(queue); known != allocated_.end()) return known->second;
    const std::set<const Program*>& leavers = lifetimes_.left_by.at(queue);
    return leavers.size() > leavers.count(program_);
  }

  const RuleContext& context_;
  Problems& problems_;
  const std::map<const OpGraph*, QueueUses> uses_;
  const Lifetimes lifetimes_;
  const Program* program_ = nullptr;
  const Instruction* instruction_ = nullptr;
  Variables variables_;
  std::map<std::string_view, bool> allocated_;  // What this program has said so far.
};

}  // namespace

void check_programs(const RuleContext& context, Problems& problems) {
  ProgramCheck checker(context, problems);
  for (const Program& program : context.netlist.programs) checker.check(program);
}

}  // namespace tw
