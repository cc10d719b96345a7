#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/executor/queue_state.h"
#include "support/monitor.h"

namespace tw::executor {

/// The most instructions, queue settings and op inputs that one run of the programs may take.
inline constexpr std::int64_t kMaxProgramSteps = 10'000'000;

/// Runs a netlist's programs without computing anything, and records a Trace. Its arguments must
/// outlive it.
class Tracer {
 public:
  Tracer(const Netlist& netlist, const std::vector<Epoch>& epochs, const Supplies& supplies,
         const Monitor& monitor);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() = default;

  /// Runs every program once, in the file's order. Queues and static variables carry over to the
  /// next call. Throws Refusal.
  void run_programs(Parameters parameters = {});

  [[nodiscard]] QueueState& state_of(const Queue& queue);
  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  using Variables = std::unordered_map<std::string_view, std::int64_t>;
  struct OpenLoop {
    std::size_t start;
    std::int64_t left;
  };

  void run(const Program& program);
  void perform(const Declare& declare);
  void perform(const Assign& assign);
  void perform(const Loop& loop);
  void perform(const EndLoop& end);
  void perform(const AllocateQueues& allocate);
  void perform(const DeallocateQueues& deallocate);
  void perform(const Execute& execute);

  void run_waiting_graphs();
  void run_input(const Epoch& epoch, int input, std::vector<ValueId>& results);
  ValueId result_of(const EpochOp& op, std::vector<ValueId> inputs);

  [[nodiscard]] QueueState& state_named(const std::string& name);
  [[nodiscard]] std::int64_t& variable(const std::string& name);
  [[nodiscard]] std::int64_t value_of(const ProgramValue& value);
  [[nodiscard]] SettingValues values_of(const QueueSetting& setting);
  void count_steps(std::int64_t steps);
  [[noreturn]] void refuse(std::string why) const;

  const Netlist& netlist_;
  const Monitor& monitor_;
  Trace trace_;
  std::vector<QueueState> queues_;  // In the netlist's order.
  std::unordered_map<std::string_view, QueueState*> queue_named_;
  std::unordered_map<std::string_view, std::pair<const Epoch*, const OpGraph*>> graph_named_;
  std::unordered_map<const EpochOp*, ValueId> latest_result_;
  std::map<const Program*, Variables> statics_;
  Parameters parameters_;
  std::int64_t steps_ = 0;

  // Of the running program.
  const Program* program_ = nullptr;
  std::size_t position_ = 0;
  std::vector<OpenLoop> loops_;
  Variables locals_;
  // A pointer follows the variable that its queue's latest setting names.
  std::unordered_map<QueueState*, const QueueSetting*> latest_setting_;
  std::unordered_map<std::string_view, std::set<QueueState*>> followers_;

  // Graphs of one epoch start together, once the last of them is executed.
  const Epoch* waiting_epoch_ = nullptr;
  std::set<const OpGraph*> waiting_graphs_;
  std::vector<std::pair<QueueState*, SettingValues>> waiting_settings_;
};

}  // namespace tw::executor
