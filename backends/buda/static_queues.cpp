#include "backends/buda/static_queues.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "netlist/rules/name_index.h"

namespace tw {
namespace {

/// The read pointers of queues that are emptied together.
struct Pointers {
  std::string global;
  std::string local;
};

class StaticProgram {
 public:
  explicit StaticProgram(const NameIndex& names) : names_(names) {}

  std::vector<Instruction> rewrite(std::vector<Instruction> instructions) && {
    for (Instruction& instruction : instructions) {
      if (const auto* dead = std::get_if<DeallocateQueues>(&instruction.action)) {
        empty(dead->queues);
      } else if (!std::holds_alternative<AllocateQueues>(instruction.action)) {
        result_.push_back(std::move(instruction));
      }
    }
    for (Instruction& instruction : result_) {
      if (auto* execute = std::get_if<Execute>(&instruction.action)) point(*execute);
    }
    if (!declared_.empty()) std::ranges::move(declared_, std::back_inserter(statics().variables));
    return std::move(result_);
  }

 private:
  /// The program's `staticvar`, which is added after its other declarations if it has none.
  Declare& statics() {
    auto next = result_.begin();
    for (; auto* declare = std::get_if<Declare>(&next->action); ++next) {
      if (declare->scope == Declare::Scope::persistent) return *declare;
    }
    return std::get<Declare>(result_.insert(next, {Declare{Declare::Scope::persistent}})->action);
  }

  void empty(const std::vector<std::string>& queues) {
    std::map<std::pair<int, int>, Pointers> shared;
    for (const std::string& name : queues) {
      const Queue& queue = *names_.queue(name);
      const auto [pointers, is_new] = shared.try_emplace({queue.device, queue.entries});
      if (is_new) pointers->second = advanced_pointers(queue);
      pointers_[name] = pointers->second;
    }
  }

  /// Declares two pointers, and moves them past what one run has written to `queue`.
  Pointers advanced_pointers(const Queue& queue) {
    const std::string number = std::to_string(declared_.size() / 2);
    Pointers pointers{"$gptr_e" + number, "$lptr_e" + number};
    const ProgramValue written{.literal = names_.graph_of_op(queue.input)->input_count};
    const ProgramValue wrap{.literal = std::int64_t{2} * queue.entries};
    for (const std::string& name : {pointers.global, pointers.local}) {
      declared_.push_back({name});
      result_.push_back({Assign{name, Assign::Operation::incwrap, {written, wrap}}});
    }
    return pointers;
  }

  void point(Execute& execute) const {
    for (QueueSetting& setting : execute.settings) {
      const auto found = pointers_.find(setting.queue);
      if (found == pointers_.end()) continue;
      setting.rd_ptr_global = {.variable = found->second.global};
      setting.rd_ptr_local = {.variable = found->second.local};
      // A queue inside an epoch holds a whole microbatch, so it need not pop itself.
      setting.rd_ptr_autoinc = setting.global_rdptr_autoinc = std::nullopt;
    }
  }

  const NameIndex& names_;
  std::vector<Instruction> result_;
  std::vector<Declare::Variable> declared_;
  std::map<std::string, Pointers> pointers_;  // By queue.
};

}  // namespace

Netlist with_static_queues(Netlist netlist) {
  const NameIndex names(netlist);
  for (Program& program : netlist.programs)
    program.instructions = StaticProgram(names).rewrite(std::move(program.instructions));
  return netlist;
}

}  // namespace tw
