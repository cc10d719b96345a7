#include "placer/chips/rounds.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "ir/dataflow.h"

namespace tw {
namespace {

void append(std::vector<Instruction>& to, const std::vector<Instruction>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

template <class... Actions>
bool is_one_of(const Instruction& instruction) {
  return (std::holds_alternative<Actions>(instruction.action) || ...);
}

}  // namespace

void Round::absorb(const Round& other) {
  append(before, other.before);
  append(executes, other.executes);
  append(after, other.after);
}

Script script_of(const Program& program) {
  Script script;
  std::vector<Instruction> allocations;
  for (const Instruction& instruction : program.instructions) {
    Round* last = script.steps.empty() ? nullptr : std::get_if<Round>(&script.steps.back());
    if (is_one_of<AllocateQueues>(instruction)) {
      allocations.push_back(instruction);
    } else if (is_one_of<Execute>(instruction)) {
      script.steps.emplace_back(Round{std::exchange(allocations, {}), {instruction}, {}});
    } else if (last != nullptr && allocations.empty() &&
               is_one_of<DeallocateQueues, Assign>(instruction)) {
      last->after.push_back(instruction);
    } else {
      script.steps.insert(script.steps.end(), allocations.begin(), allocations.end());
      script.steps.emplace_back(instruction);
      allocations.clear();
    }
  }
  script.steps.insert(script.steps.end(), allocations.begin(), allocations.end());
  return script;
}

Script joined_by_chips(const Script& script, const Netlist& netlist) {
  std::map<std::string_view, int> chip_of;
  for (const OpGraph& graph : netlist.graphs) chip_of[graph.name] = graph.device;
  Script joined;
  std::set<int> busy;
  for (const Script::Step& step : script.steps) {
    const auto* round = std::get_if<Round>(&step);
    if (round == nullptr) {
      busy.clear();
      joined.steps.push_back(step);
      continue;
    }
    const int chip = chip_of.at(std::get<Execute>(round->executes.front().action).graph);
    if (busy.contains(chip)) busy.clear();
    if (busy.empty()) joined.steps.emplace_back(Round{});
    std::get<Round>(joined.steps.back()).absorb(*round);
    busy.insert(chip);
  }
  return joined;
}

std::vector<Instruction> instructions_of(const Script& script) {
  std::vector<Instruction> instructions;
  for (const Script::Step& step : script.steps) {
    if (const auto* round = std::get_if<Round>(&step)) {
      append(instructions, round->before);
      append(instructions, round->executes);
      append(instructions, round->after);
    } else {
      instructions.push_back(std::get<Instruction>(step));
    }
  }
  return instructions;
}

void for_each_value(QueueSetting& setting, const std::function<void(ProgramValue&)>& visit) {
  for (auto* value :
       {&setting.prologue, &setting.epilogue, &setting.zero, &setting.read_only,
        &setting.rd_ptr_local, &setting.rd_ptr_global, &setting.wr_ptr_global,
        &setting.rd_ptr_autoinc, &setting.global_rdptr_autoinc, &setting.global_wrptr_autoinc}) {
    if (value->has_value()) visit(**value);
  }
}

std::set<std::string> assigned_variables(const Program& program) {
  std::set<std::string> variables;
  for (const Instruction& instruction : program.instructions) {
    if (const auto* assign = std::get_if<Assign>(&instruction.action))
      variables.insert(assign->variable);
  }
  return variables;
}

std::string unused_suffix(const Netlist& netlist, std::string wanted) {
  const auto holds = [&wanted](const auto& named) {
    return named.name.find(wanted) != std::string::npos;
  };
  const auto graph_holds = [&](const OpGraph& graph) {
    return holds(graph) || std::ranges::any_of(graph.ops, holds);
  };
  while (std::ranges::any_of(netlist.queues, holds) ||
         std::ranges::any_of(netlist.graphs, graph_holds)) {
    wanted += '_';
  }
  return wanted;
}

void move_to_chip(Queue& queue, int chip, const Target& target) {
  queue.device = chip;
  if (!target.chips.at(chip).has_pcie) queue.memory = Memory::dram;
}

}  // namespace tw
