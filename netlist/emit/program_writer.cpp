#include "netlist/emit/program_writer.h"

#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace tw {
namespace {

using Kind = QueueAccess::Kind;

ProgramValue variable(std::string name) { return {.variable = std::move(name)}; }
ProgramValue literal(std::int64_t value) { return {.literal = value}; }

/// The two entries of every plain store take turns.
constexpr const char* kPreviousEntry = "$state_previous";
constexpr const char* kNextEntry = "$state_next";

/// A pointer follows a variable, which a parameter sets.
std::string variable_for(const std::string& parameter) { return "$v_" + parameter.substr(3); }

QueueSetting state_setting(QueueSetting setting, const QueueAccess& access) {
  const bool reads = access.kind == Kind::read_state;
  setting.read_only = literal(reads ? 1 : 0);
  setting.wr_ptr_global = setting.rd_ptr_global;
  std::optional<ProgramValue>& pointer = reads ? setting.rd_ptr_global : setting.wr_ptr_global;
  switch (access.view->part) {
    case StateView::Part::previous:
      pointer = variable(kPreviousEntry);
      break;
    case StateView::Part::next:
      pointer = variable(kNextEntry);
      break;
    case StateView::Part::block:
      pointer = variable(variable_for(access.view->parameter));
      break;
    case StateView::Part::whole:
      // Buda's loader waits for a store's writers only if a setting changes the header that its
      // views share (epoch_loader.cpp). With one entry, this step changes nothing else.
      setting.global_rdptr_autoinc = literal(1);
      break;
  }
  return setting;
}

class ProgramWriter {
 public:
  explicit ProgramWriter(const std::vector<GraphRun>& runs) {
    for (const GraphRun& run : runs) {
      for (const QueueAccess& access : run.accesses) {
        last_user_[access.queue] = &run;
        if (access.kind == Kind::read_input)
          input_number_.emplace(access.queue, input_number_.size());
        if (access.kind != Kind::write_state) continue;
        if (access.view->part == StateView::Part::next) {
          swaps_stores_ = true;
        } else {
          parameters_.insert(access.view->parameter);
        }
      }
    }
  }

  Program write(const std::vector<GraphRun>& runs, int microbatch) {
    declare(microbatch);
    for (const GraphRun& run : runs) {
      if (run.once) add_run(run);
    }
    add(Loop{variable("$p_loop_count")});
    for (const GraphRun& run : runs) {
      if (!run.once) add_run(run);
    }
    if (swaps_stores_) {
      for (const char* entry : {kPreviousEntry, kNextEntry})
        add(Assign{entry, Assign::Operation::incwrap, {literal(1), literal(2)}});
    }
    add(EndLoop{});
    return std::move(program_);
  }

 private:
  template <class Action>
  void add(Action action) {
    program_.instructions.push_back({std::move(action)});
  }

  void declare(int microbatch) {
    Declare given{Declare::Scope::param, {{"$p_loop_count"}}};
    Declare locals{Declare::Scope::local, {{"$c_microbatch_size", microbatch}, {"$c_zero", 0}}};
    for (const std::string& parameter : parameters_) {
      given.variables.push_back({parameter});
      locals.variables.push_back({variable_for(parameter)});
    }
    add(std::move(given));
    add(std::move(locals));
    Declare pointers{Declare::Scope::persistent};
    for (const auto& [queue, number] : input_number_) {
      pointers.variables.push_back({pointer("$gptr_q", queue)});
      pointers.variables.push_back({pointer("$lptr_q", queue)});
    }
    if (swaps_stores_)
      pointers.variables.insert(pointers.variables.end(), {{kPreviousEntry, 0}, {kNextEntry, 1}});
    if (!pointers.variables.empty()) add(std::move(pointers));
    for (const std::string& parameter : parameters_)
      add(Assign{variable_for(parameter), Assign::Operation::set, {variable(parameter)}});
  }

  [[nodiscard]] std::string pointer(const char* prefix, std::string_view queue) const {
    return prefix + std::to_string(input_number_.at(queue));
  }

  [[nodiscard]] QueueSetting setting_for(const QueueAccess& access) const {
    const ProgramValue zero = variable("$c_zero");
    QueueSetting setting{.queue = access.queue,
                         .prologue = literal(access.prologue ? 1 : 0),
                         .epilogue = literal(0),
                         .zero = literal(0),
                         .rd_ptr_global = zero};
    if (access.view != nullptr) return state_setting(std::move(setting), access);
    if (access.kind == Kind::read_constant || access.kind == Kind::write_constant) {
      setting.wr_ptr_global = zero;
      return setting;
    }
    // Allocation empties a queue, so those of the chip's own are always read from their start.
    setting.rd_ptr_local = zero;
    if (access.kind == Kind::read_input) {
      setting.rd_ptr_local = variable(pointer("$lptr_q", access.queue));
      setting.rd_ptr_global = variable(pointer("$gptr_q", access.queue));
    } else if (access.kind == Kind::buffer) {
      setting.rd_ptr_autoinc = setting.global_rdptr_autoinc = literal(1);
    } else if (access.kind == Kind::read_fifo_constant && !access.prologue) {
      setting.rd_ptr_autoinc = literal(0);
    }
    return setting;
  }

  void add_run(const GraphRun& run) {
    AllocateQueues born;
    DeallocateQueues dead;
    Execute execute{.graph = run.graph};
    for (const QueueAccess& access : run.accesses) {
      if (access.kind != Kind::write_spill) execute.settings.push_back(setting_for(access));
      if (access.kind == Kind::write_spill || access.kind == Kind::buffer)
        born.queues.push_back(access.queue);
      if ((access.kind == Kind::read_spill || access.kind == Kind::buffer) &&
          last_user_.at(access.queue) == &run) {
        dead.queues.push_back(access.queue);
      }
    }
    if (!born.queues.empty()) add(std::move(born));
    add(std::move(execute));
    if (!dead.queues.empty()) add(std::move(dead));

    // Moving the global pointer frees the entries, so only an input's last reader does it.
    for (const QueueAccess& access : run.accesses) {
      if (access.kind != Kind::read_input || last_user_.at(access.queue) != &run) continue;
      for (const char* prefix : {"$gptr_q", "$lptr_q"}) {
        add(Assign{pointer(prefix, access.queue),
                   Assign::Operation::incwrap,
                   {variable("$c_microbatch_size"), literal(std::int64_t{2} * access.entries)}});
      }
    }
  }

  Program program_{.name = "run_fwd"};
  std::map<std::string_view, const GraphRun*> last_user_;
  std::map<std::string_view, std::size_t> input_number_;
  std::set<std::string> parameters_;
  bool swaps_stores_ = false;
};

}  // namespace

Program write_program(const std::vector<GraphRun>& runs, int microbatch) {
  return ProgramWriter(runs).write(runs, microbatch);
}

}  // namespace tw
