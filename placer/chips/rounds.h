#pragma once

#include <functional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "arch/target.h"
#include "netlist/netlist.h"

namespace tw {

/// Graphs that run at once, each on its own chip, with the instructions that serve them.
struct Round {
  std::vector<Instruction> before;  ///< Allocations.
  std::vector<Instruction> executes;
  std::vector<Instruction> after;  ///< Deallocations, and pointers moving on.

  void absorb(const Round& other);
};

/// A program as rounds, and the declarations and loop marks between them.
struct Script {
  using Step = std::variant<Instruction, Round>;
  std::vector<Step> steps;
};

/// Each `execute` becomes a round of its own.
[[nodiscard]] Script script_of(const Program& program);
/// Joins rounds that follow one another on different chips, as the backend does.
[[nodiscard]] Script joined_by_chips(const Script& script, const Netlist& netlist);
[[nodiscard]] std::vector<Instruction> instructions_of(const Script& script);

/// Calls `visit` on each value of a queue setting.
void for_each_value(QueueSetting& setting, const std::function<void(ProgramValue&)>& visit);
/// The variables that some `varinst` of `program` changes.
[[nodiscard]] std::set<std::string> assigned_variables(const Program& program);

/// `wanted`, lengthened until no name in `netlist` holds it, so that any name stays unique with it.
[[nodiscard]] std::string unused_suffix(const Netlist& netlist, std::string wanted);

/// A chip without PCIe keeps in its own DRAM what would be in the host's memory.
void move_to_chip(Queue& queue, int chip, const Target& target);

}  // namespace tw
