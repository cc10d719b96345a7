#include "placer/chips/copies.h"

#include "ir/dataflow.h"
#include "placer/chips/rounds.h"

namespace tw {
namespace {

/// Gives the parts of one copy their names and chips.
class Copier {
 public:
  Copier(const Netlist& netlist, int copy, int first_chip)
      : suffix_(unused_suffix(netlist, "_copy") + std::to_string(copy)),
        copy_(copy),
        first_chip_(first_chip) {
    for (const Program& program : netlist.programs)
      own_variables_.merge(assigned_variables(program));
  }

  void add_to(Package& whole, const Package& original, const Target& target) const {
    for (Queue queue : original.netlist.queues) {
      if (!queue.fed_by_host()) queue.input += suffix_;
      if (!queue.alias.empty()) queue.alias += suffix_;
      queue.name += suffix_;
      move_to_chip(queue, queue.device + first_chip_, target);
      whole.netlist.queues.push_back(std::move(queue));
    }
    for (const OpGraph& graph : original.netlist.graphs)
      whole.netlist.graphs.push_back(copied(graph));
    for (const auto& [queue, tensor] : original.constants)
      whole.constants[queue + suffix_] = tensor;
    for (const HostBinding& binding : original.host.inputs)
      whole.host.inputs.push_back(copied(binding));
    for (const HostBinding& binding : original.host.outputs)
      whole.host.outputs.push_back(copied(binding));
  }

  /// Adds this copy's share of `original` to the same step of the whole program.
  void add_to(Script::Step& whole, Script::Step original) const {
    if (auto* round = std::get_if<Round>(&original)) {
      for (auto* part : {&round->before, &round->executes, &round->after}) {
        for (Instruction& instruction : *part)
          std::visit([this](auto& action) { rename(action); }, instruction.action);
      }
      std::get<Round>(whole).absorb(*round);
    } else if (auto* declare = std::get_if<Declare>(&std::get<Instruction>(original).action)) {
      auto& declared = std::get<Declare>(std::get<Instruction>(whole).action).variables;
      for (const auto& [name, initial] : declare->variables) {
        if (own_variables_.contains(name)) declared.push_back({name + suffix_, initial});
      }
    }
  }

 private:
  [[nodiscard]] OpGraph copied(OpGraph graph) const {
    graph.name += suffix_;
    graph.device += first_chip_;
    for (Op& op : graph.ops) {
      op.name += suffix_;
      for (Operand& operand : op.operands) operand.name += suffix_;
      for (ForkedDramInput& fork : op.forked_dram_inputs)
        fork = {fork.queue + suffix_, fork.op + suffix_};
    }
    return graph;
  }

  [[nodiscard]] HostBinding copied(HostBinding binding) const {
    // An input that no output needs has no queue.
    if (!binding.queue.empty()) binding.queue += suffix_;
    binding.copy = copy_;
    return binding;
  }

  void rename_variable(std::string& name) const {
    if (own_variables_.contains(name)) name += suffix_;
  }
  void rename(Execute& execute) const {
    execute.graph += suffix_;
    for (QueueSetting& setting : execute.settings) {
      setting.queue += suffix_;
      for_each_value(setting, [this](ProgramValue& value) { rename_variable(value.variable); });
    }
  }
  void rename(Assign& assign) const {
    rename_variable(assign.variable);
    for (ProgramValue& value : assign.arguments) rename_variable(value.variable);
  }
  template <class Action>
  void rename(Action& action) const {
    if constexpr (requires { action.queues; }) {
      for (std::string& queue : action.queues) queue += suffix_;
    }
  }

  std::string suffix_;
  int copy_;
  int first_chip_;
  std::set<std::string> own_variables_;  // Pointers, of which each copy needs its own.
};

}  // namespace

Package with_copies(const Package& package, int copies, int chips_each, const Target& target) {
  Package whole = package;
  std::vector<Copier> copiers;
  for (int copy = 1; copy < copies; ++copy) {
    copiers.emplace_back(package.netlist, copy, copy * chips_each).add_to(whole, package, target);
  }
  for (Program& program : whole.netlist.programs) {
    const Script original = joined_by_chips(script_of(program), package.netlist);
    Script script = original;
    for (const Copier& copier : copiers) {
      for (std::size_t step = 0; step < script.steps.size(); ++step)
        copier.add_to(script.steps[step], original.steps[step]);
    }
    program.instructions = instructions_of(script);
  }
  return whole;
}

}  // namespace tw
