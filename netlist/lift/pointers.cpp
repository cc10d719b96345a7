#include "netlist/lift/pointers.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace tw {
namespace {

using Operation = Assign::Operation;
using Scope = Declare::Scope;

/// All that a program says of one variable.
struct History {
  Scope scope = Scope::local;
  std::int64_t initial = 0;
  std::vector<const Assign*> assignments;
};

History history_of(const Program& program, const std::string& variable) {
  History history;
  for (const Instruction& instruction : program.instructions) {
    if (const auto* declare = std::get_if<Declare>(&instruction.action)) {
      const auto found = std::ranges::find(declare->variables, variable, &Declare::Variable::name);
      if (found == declare->variables.end()) continue;
      history.scope = declare->scope;
      history.initial = found->initial;
    } else if (const auto* assign = std::get_if<Assign>(&instruction.action)) {
      if (assign->variable == variable) history.assignments.push_back(assign);
    }
  }
  return history;
}

/// The value of a literal, or of a variable that is only declared, or set once to a literal.
std::optional<std::int64_t> fixed_value(const Program& program, const ProgramValue& value) {
  if (value.variable.empty()) return value.literal;
  const History history = history_of(program, value.variable);
  if (history.scope == Scope::param || history.assignments.size() > 1) return std::nullopt;
  if (history.assignments.empty()) return history.initial;
  const Assign& only = *history.assignments.front();
  if (only.operation != Operation::set || !only.arguments.front().variable.empty())
    return std::nullopt;
  return only.arguments.front().literal;
}

bool may_repeat(const Program& program) {
  return std::ranges::any_of(program.instructions, [&](const Instruction& instruction) {
    const auto* loop = std::get_if<Loop>(&instruction.action);
    return loop != nullptr && fixed_value(program, loop->count) != 1;
  });
}

bool keeps_place(const Program& program, const Assign& assign, std::int64_t initial,
                 std::int64_t period) {
  const auto is_multiple = [&](const ProgramValue& value, std::int64_t of) {
    const std::optional<std::int64_t> fixed = fixed_value(program, value);
    return fixed && of > 0 && *fixed % of == 0;
  };
  const ProgramValue& first = assign.arguments.front();
  const ProgramValue& last = assign.arguments.back();
  switch (assign.operation) {
    case Operation::set:
      return fixed_value(program, first) == initial;
    case Operation::inc:
      return is_multiple(first, period);
    case Operation::incwrap:
      return is_multiple(first, fixed_value(program, last).value_or(0)) ||
             (is_multiple(first, period) && is_multiple(last, period));
    case Operation::add:
      return (first.variable == assign.variable && is_multiple(last, period)) ||
             (last.variable == assign.variable && is_multiple(first, period));
    case Operation::mul:
      break;
  }
  return false;
}

}  // namespace

bool may_move(const Program& program, const ProgramValue& pointer, std::int64_t period) {
  if (fixed_value(program, pointer)) return false;
  const History history = history_of(program, pointer.variable);
  // Each run of the program starts its local variables afresh.
  if (history.scope == Scope::local && !may_repeat(program)) return false;
  return history.scope == Scope::param ||
         !std::ranges::all_of(history.assignments, [&](const Assign* assign) {
           return keeps_place(program, *assign, history.initial, period);
         });
}

}  // namespace tw
