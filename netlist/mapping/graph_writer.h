#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "netlist/emit/emit.h"
#include "netlist/emit/program_writer.h"

namespace tw {

/// Turns epoch plans into the graphs, queues and fused definitions of one netlist.
class GraphWriter {
 public:
  /// Every argument must outlive the writer. `earlier` configures the ops of other epochs.
  GraphWriter(const Dataflow& dataflow, const std::vector<Readers>& readers,
              const EarlierConfigs& earlier, const Target& target, int microbatch);

  void add_epoch(const EpochPlan& plan);
  /// Declares the queues that the host fills and that no op reads.
  void add_unread_queues();
  /// `provenance` runs over the ops of all graphs.
  [[nodiscard]] EmittedEpoch finish() &&;

 private:
  /// An op of the epoch being written.
  struct Made {
    const OpConfig* config = nullptr;
    std::size_t index = 0;  ///< In its graph.
  };

  void add_op(const ScheduledOp& scheduled, const EpochPlan& plan);
  void read_host_tensor(Op& op, int operand, NodeId from, bool resident);
  void read_earlier_epoch(Operand& operand, NodeId from, bool resident);
  void read_this_epoch(Operand& operand, const EdgeKey& edge, const EpochPlan& plan);
  void write_results(Op& op, NodeId id);
  std::string add_nop(std::string name, const std::string& input, const EdgeKey& edge,
                      int buffer_tiles, bool last);
  void add_queue(Queue queue);
  void note_access(QueueAccess access);
  int define(FusedOp fused);

  const Dataflow& dataflow_;
  const std::vector<Readers>& readers_;
  const EarlierConfigs& earlier_;
  const Target& target_;
  int microbatch_;

  EmittedEpoch result_;
  std::vector<GraphRun> runs_;
  std::unordered_set<std::string> queue_names_;
  std::unordered_map<NodeId, Made> made_;
};

}  // namespace tw
