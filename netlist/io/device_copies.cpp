#include "netlist/io/device_copies.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/limits.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace tw {
namespace {

std::string on_device(const std::string& name, int device) {
  return fmt::format("{}.{}", name, device);
}

class Copier {
 public:
  Copier(const DeviceLists& lists, const std::string& file) : lists_(lists), file_(file) {}

  void copy_graphs(std::vector<OpGraph>& graphs) {
    for (OpGraph& graph : std::exchange(graphs, {})) {
      for (const Op& op : graph.ops) {
        if (op.untilize_output) untilizing_.insert(op.name);
      }
      const auto listed = lists_.graphs.find(graph.name);
      if (listed == lists_.graphs.end()) {
        for (const Op& op : graph.ops) {
          for (const Operand& operand : op.operands) read_by_[graph.name].insert(operand.name);
        }
        graphs.push_back(std::move(graph));
        continue;
      }
      for (const int device : listed->second) graphs.push_back(copy_of(graph, device));
    }
  }

  void copy_queues(std::vector<Queue>& queues) {
    for (Queue& queue : std::exchange(queues, {})) {
      const auto listed = lists_.queues.find(queue.name);
      if (listed == lists_.queues.end()) {
        queues.push_back(std::move(queue));
        continue;
      }
      for (std::size_t index = 0; index < listed->second.size(); ++index) {
        queues.push_back(copy_of(queue, listed->second, index));
      }
    }
  }

  void copy_instructions(std::vector<Instruction>& instructions) {
    for (Instruction& instruction : std::exchange(instructions, {})) {
      if (auto* allocate = std::get_if<AllocateQueues>(&instruction.action)) {
        allocate->queues = copies_of(allocate->queues);
      }
      if (auto* deallocate = std::get_if<DeallocateQueues>(&instruction.action)) {
        deallocate->queues = copies_of(deallocate->queues);
      }
      auto* execute = std::get_if<Execute>(&instruction.action);
      if (execute != nullptr && lists_.graphs.contains(execute->graph)) {
        for (const int device : lists_.graphs.at(execute->graph)) {
          instructions.push_back({copy_of(*execute, device), instruction.line});
        }
        continue;
      }
      if (execute != nullptr) set_the_copies_read(*execute);
      instructions.push_back(std::move(instruction));
    }
  }

 private:
  void charge(std::size_t copies) {
    copies_ += static_cast<std::int64_t>(copies);
    if (copies_ <= kMaxDeviceCopies) return;
    throw BadInput(Problem{
        .rule = "too-large",
        .message = fmt::format("its lists of devices make more than {} copies", kMaxDeviceCopies),
        .file = file_});
  }

  OpGraph copy_of(OpGraph graph, int device) {
    charge(1);
    graph.name = on_device(graph.name, device);
    graph.device = device;
    for (Op& op : graph.ops) {
      charge(1 + op.operands.size());
      op.name = on_device(op.name, device);
      for (Operand& operand : op.operands) operand.name = on_device(operand.name, device);
    }
    return graph;
  }

  Queue copy_of(Queue queue, const std::vector<int>& devices, std::size_t index) {
    charge(1 + queue.allocations.size());
    queue.device = devices[index];
    if (queue.memory == Memory::host) {
      // All the copies are in the first chip's host memory, one after another.
      constexpr std::int64_t kAlignment = 32;
      queue.device = devices.front();
      const Bytes size{
          round_up(buffer_bytes(queue, untilizing_.contains(queue.input)).count, kAlignment)};
      for (Allocation& allocation : queue.allocations) {
        allocation.address =
            std::clamp(allocation.address + size * static_cast<std::int64_t>(index), Bytes{},
                       Bytes{kMaxAddress});
      }
    }
    queue.name = on_device(queue.name, devices[index]);
    if (queue.input != "HOST") queue.input = on_device(queue.input, devices[index]);
    return queue;
  }

  Execute copy_of(Execute execute, int device) {
    charge(1 + execute.settings.size());
    execute.graph = on_device(execute.graph, device);
    for (QueueSetting& setting : execute.settings) setting.queue = on_device(setting.queue, device);
    return execute;
  }

  std::vector<std::string> copies_of(const std::vector<std::string>& queues) {
    std::vector<std::string> names;
    for (const std::string& name : queues) {
      const auto listed = lists_.queues.find(name);
      if (listed == lists_.queues.end()) {
        names.push_back(name);
        continue;
      }
      charge(listed->second.size());
      for (const int device : listed->second) names.push_back(on_device(name, device));
    }
    return names;
  }

  /// A graph on one chip may read several copies of a queue, and set them all by the common name.
  void set_the_copies_read(Execute& execute) {
    for (QueueSetting& setting : std::exchange(execute.settings, {})) {
      const std::string common = setting.queue;
      for (std::string& name : copies_of({common})) {
        if (name != common && !read_by_[execute.graph].contains(name)) continue;
        setting.queue = std::move(name);
        execute.settings.push_back(setting);
      }
    }
  }

  const DeviceLists& lists_;
  const std::string& file_;
  std::set<std::string> untilizing_;
  std::map<std::string, std::set<std::string>> read_by_;
  std::int64_t copies_ = 0;
};

}  // namespace

Netlist with_device_copies(Netlist netlist, const DeviceLists& lists, const std::string& file) {
  if (lists.queues.empty() && lists.graphs.empty()) return netlist;
  Copier copier(lists, file);
  copier.copy_graphs(netlist.graphs);
  copier.copy_queues(netlist.queues);
  for (Program& program : netlist.programs) copier.copy_instructions(program.instructions);
  return netlist;
}

}  // namespace tw
