#include "backends/metalium/store_pointers.h"

#include <algorithm>
#include <set>

#include "netlist/rules/name_index.h"
#include "support/error.h"

namespace tw::metalium {
namespace {

/// Nothing unless the variable is one of the two kinds.
std::optional<StorePointers::Pointer> pointer_in(const Program& program,
                                                 const std::string& variable, int entries) {
  StorePointers::Pointer pointer{.entries = entries};
  bool is_static = false;
  bool before_epochs = true;
  int moves = 0;
  for (const Instruction& instruction : program.instructions) {
    if (const auto* declare = std::get_if<Declare>(&instruction.action)) {
      const auto found = std::ranges::find(declare->variables, variable, &Declare::Variable::name);
      if (found == declare->variables.end()) continue;
      pointer.start = found->initial;
      is_static = declare->scope == Declare::Scope::persistent;
    } else if (std::holds_alternative<Execute>(instruction.action)) {
      if (moves > 0 && pointer.parameter.empty()) return std::nullopt;
      before_epochs = false;
    } else if (const auto* assign = std::get_if<Assign>(&instruction.action);
               assign != nullptr && assign->variable == variable) {
      ++moves;
      if (before_epochs && assign->operation == Assign::Operation::set &&
          assign->arguments.front().variable.starts_with("$p_")) {
        pointer.parameter = assign->arguments.front().variable;
      } else if (!is_static || assign->operation != Assign::Operation::incwrap ||
                 assign->arguments !=
                     std::vector<ProgramValue>{{.literal = 1}, {.literal = entries}}) {
        return std::nullopt;
      }
    }
  }
  if (moves == 0 && pointer.start == 0 && entries == 1) return StorePointers::Pointer{};
  return moves == 1 && pointer.start >= 0 ? std::optional(pointer) : std::nullopt;
}

}  // namespace

StorePointers::StorePointers(const Netlist& netlist) {
  const NameIndex names(netlist);
  std::set<std::string_view> views;
  for (const Queue& queue : netlist.queues) {
    if (!queue.alias.empty()) views.insert({queue.name, queue.alias});
  }
  for (const Program& program : netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      const auto* execute = std::get_if<Execute>(&instruction.action);
      if (execute == nullptr) continue;
      for (const QueueSetting& setting : execute->settings) {
        if (!views.contains(setting.queue)) continue;
        const Queue& view = *names.queue(setting.queue);
        add(program, view,
            (view.fed_by_host() ? setting.rd_ptr_global : setting.wr_ptr_global)
                .value_or(ProgramValue{}));
      }
    }
  }
}

void StorePointers::add(const Program& program, const Queue& view, const ProgramValue& pointer) {
  const std::optional<Pointer> own = pointer_in(program, pointer.variable, view.entries);
  if (own && std::ranges::count(pointers_, *own) == 0) pointers_.push_back(*own);
  const auto index =
      static_cast<tables::Word>(std::ranges::find(pointers_, own) - pointers_.begin());
  if (own && index < tables::kPointers && indices_.emplace(view.name, index).first->second == index)
    return;
  throw Refusal(
      Problem{.rule = "cannot-run",
              .subject = view.name,
              .message = "the programs move its pointer in a way that the device cannot follow",
              .remedy = "compile the model again, with at most five inputs that number blocks",
              .line = view.line.number});
}

tables::Word StorePointers::index_for(const Queue& view) const {
  const auto found = indices_.find(view.name);
  return found != indices_.end() ? found->second : 0;
}

std::vector<tables::Word> StorePointers::values(const Parameters& parameters,
                                                std::int64_t calls) const {
  std::vector<tables::Word> values;
  for (const auto& [parameter, start, entries] : pointers_) {
    const auto given = parameters.find(parameter);
    const std::int64_t set = given != parameters.end() ? given->second : 1;
    values.push_back(
        static_cast<tables::Word>((parameter.empty() ? start + calls : set) % entries));
  }
  values.resize(tables::kPointers);
  return values;
}

}  // namespace tw::metalium
