#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "netlist/netlist.h"

namespace tw::test {

/// `t` slices of `mblock` single tiles on one core.
inline Blocking slices(int t, Extent mblock = {}) { return {.t = t, .mblock = mblock}; }

/// Writes a netlist of one epoch, with its ops one above the other and its queues on channels in
/// turn. A returned reference is good until the next of its kind is added.
class TimedNetlist {
 public:
  explicit TimedNetlist(int input_count) {
    netlist.graphs.push_back({.name = "epoch", .input_count = input_count});
    netlist.programs.push_back({.name = "run", .instructions = {{Execute{"epoch"}}}});
  }

  Queue& queue(std::string name, const Blocking& blocking, std::string writer = "HOST") {
    Queue& added = netlist.queues.emplace_back(Queue{.name = std::move(name),
                                                     .input = std::move(writer),
                                                     .entries = netlist.graphs[0].input_count,
                                                     .blocking = blocking});
    for (int cell = 0; cell < blocking.grid.area(); ++cell) {
      added.allocations.push_back({next_channel_++ % kChannels});
    }
    return added;
  }

  Op& op(std::string name, const ChipOp& kind, std::vector<Operand> operands,
         const Blocking& blocking) {
    const CoreIndex location{next_row_, 0};
    next_row_ += blocking.grid.rows;
    return netlist.graphs[0].ops.emplace_back(Op{.name = std::move(name),
                                                 .kind = kind,
                                                 .operands = std::move(operands),
                                                 .blocking = blocking,
                                                 .location = location});
  }

  void output(const std::string& writer) { queue(writer + "_out", op(writer).blocking, writer); }

  Op& op(const std::string& name) {
    return *std::ranges::find(netlist.graphs[0].ops, name, &Op::name);
  }

  QueueSetting& setting(std::string queue) {
    auto& execute = std::get<Execute>(netlist.programs[0].instructions[0].action);
    return execute.settings.emplace_back(QueueSetting{std::move(queue)});
  }

  Netlist netlist;

 private:
  static constexpr int kChannels = 6;
  int next_channel_ = 0;
  int next_row_ = 0;
};

inline Operand with_tms(std::string name, Tms tms) {
  return {.name = std::move(name), .tms = std::move(tms)};
}

/// `join` adds each of `fork`'s `count` one-tile slices to the largest of them, so it needs the
/// last before it can use the first. Its operand 0 reads `short_path`.
inline TimedNetlist reduce_and_join(int count, int input_count,
                                    const std::string& short_path = "fork") {
  TimedNetlist small(input_count);
  small.queue("in", slices(count));
  small.op("fork", OpKind::nop, {{"in"}}, slices(count));
  small.op("largest", chip::Reduce{.dim = Axis::z, .z = count}, {{"fork"}}, slices(1));
  small.op("join", OpKind::add,
           {{short_path}, with_tms("largest", {Tm::broadcast(Axis::z, count)})}, slices(count));
  small.output("join");
  return small;
}

}  // namespace tw::test
