#include "netlist/rules/variables.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace tw {
namespace {

using Scope = Declare::Scope;
using Value = std::optional<std::int64_t>;

bool is_constant(std::string_view name) { return name.starts_with("$c_"); }

void require_marked(const std::string& name, Findings& findings) {
  findings.require(name.find('$') != std::string::npos, "variable", "the variable {} lacks its $",
                   name);
}

Value result_of(Assign::Operation operation, Value old, Value first, Value second) {
  using enum Assign::Operation;
  if (!first || !second || ((operation == inc || operation == incwrap) && !old))
    return std::nullopt;
  switch (operation) {
    case set:
      return first;
    case add:
      return *first + *second;
    case mul:
      return *first * *second;
    case inc:
      return *old + *first;
    case incwrap:
      return *second > 0 ? Value((((*old + *first) % *second) + *second) % *second) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void Variables::declare(const Declare& declare, Findings& findings) {
  for (const auto& [name, initial] : declare.variables) {
    require_marked(name, findings);
    const Value value = declare.scope == Scope::param ? std::nullopt : Value(initial);
    const auto [entry, is_new] = variables_.emplace(name, Variable{declare.scope, value});
    const bool persists = declare.scope == Scope::persistent;
    findings.require(
        is_new || (persists && entry->second.scope == Scope::persistent && !is_constant(name)),
        "variable", "{} is declared twice", name);
    findings.require(persists || repeats() < 2, "variable",
                     "{} is declared again by each pass of its loop", name);
    findings.require(loops_.empty() || !is_constant(name), "constant-changed",
                     "the constant {} is declared inside a loop", name);
  }
}

void Variables::check_constant(const Assign& assign, Findings& findings) const {
  const auto persists = [&](std::string_view name) {
    const auto found = variables_.find(name);
    return found != variables_.end() && found->second.scope == Scope::persistent;
  };
  findings.require(loops_.empty(), "constant-changed", "the constant {} is changed inside a loop",
                   assign.variable);
  const std::string& source = assign.arguments.front().variable;
  findings.require(!persists(assign.variable) || (assign.operation == Assign::Operation::set &&
                                                  (!persists(source) || is_constant(source))),
                   "constant-changed", "the static constant {} would differ from run to run",
                   assign.variable);
}

void Variables::assign(const Assign& assign, Findings& findings) {
  using enum Assign::Operation;
  require_marked(assign.variable, findings);
  if (is_constant(assign.variable)) check_constant(assign, findings);
  const bool updates = assign.operation == inc || assign.operation == incwrap;
  const Value old = updates ? read({.variable = assign.variable}, findings) : std::nullopt;
  const Value first = read(assign.arguments.front(), findings);
  const Value second = assign.arguments.size() > 1 ? read(assign.arguments[1], findings) : first;
  findings.require(assign.operation != incwrap || second.value_or(1) > 0, "variable",
                   "{} wraps at {}, which must be positive", assign.variable, second.value_or(1));
  Value result = result_of(assign.operation, old, first, second);
  // The backend's variables have 32 bits.
  if (result && std::abs(*result) > std::numeric_limits<int>::max()) result.reset();
  variables_[assign.variable].value = result;
  if (!loops_.empty()) loops_.back().assigned.insert(assign.variable);
}

void Variables::enter(const Loop& loop, Findings& findings) {
  const std::int64_t count = read(loop.count, findings).value_or(1);
  findings.require(count > 0, "loop", "a loop runs {} times, and must run at least once", count);
  loops_.push_back({repeats() * static_cast<double>(std::max<std::int64_t>(count, 1))});
}

void Variables::leave(Findings& findings) {
  if (!findings.require(!loops_.empty(), "loop", "this endloop closes no loop")) return;
  for (const std::string_view name : loops_.back().assigned) variables_[name].value.reset();
  loops_.pop_back();
}

Value Variables::read(const ProgramValue& value, Findings& findings) const {
  if (value.variable.empty()) return value.literal;
  const auto found = variables_.find(value.variable);
  if (!findings.require(found != variables_.end(), "variable-undeclared",
                        "{} is used before it is declared", value.variable)) {
    return std::nullopt;
  }
  return found->second.value;
}

bool Variables::is_parameter(const ProgramValue& value) const {
  const auto found = variables_.find(value.variable);
  return found != variables_.end() && found->second.scope == Scope::param;
}

}  // namespace tw
