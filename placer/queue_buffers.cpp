#include "placer/queue_buffers.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "support/arithmetic.h"

namespace tw {
namespace {

/// Finds the queues that are allocated and freed within one loop body of one program. Any other
/// may be live at any time, since the host runs programs in any order and loops come round again.
class LifetimeFinder {
 public:
  explicit LifetimeFinder(const Netlist& netlist) {
    for (const Program& program : netlist.programs) {
      bodies_ = {++last_body_};
      for (const Instruction& instruction : program.instructions) follow(program, instruction);
    }
  }

  [[nodiscard]] Lifetime always() const { return {0, std::max(1, step_)}; }
  [[nodiscard]] Lifetime of(const Queue& queue) const {
    const auto found = queues_.find(queue.name);
    const bool bounded = found != queues_.end() && found->second.regular && found->second.body == 0;
    return bounded ? found->second.life : always();
  }

 private:
  struct History {
    const Program* program;
    Lifetime life;
    int body = 0;  // In which it was allocated and is still live.
    bool regular = true;
  };

  void follow(const Program& program, const Instruction& instruction) {
    if (std::holds_alternative<Loop>(instruction.action)) {
      bodies_.push_back(++last_body_);
    } else if (std::holds_alternative<EndLoop>(instruction.action)) {
      if (bodies_.size() > 1) bodies_.pop_back();
    } else if (const auto* born = std::get_if<AllocateQueues>(&instruction.action)) {
      for (const std::string& name : born->queues) {
        History& history = history_of(name, program);
        history.regular = history.regular && history.body == 0;
        history.body = bodies_.back();
      }
      ++step_;
    } else if (const auto* dead = std::get_if<DeallocateQueues>(&instruction.action)) {
      for (const std::string& name : dead->queues) {
        History& history = history_of(name, program);
        history.regular = history.regular && history.body == bodies_.back();
        history.body = 0;
        history.life.end = step_;
      }
    }
  }

  History& history_of(std::string_view queue, const Program& program) {
    History& history = queues_.emplace(queue, History{&program, {step_, step_}}).first->second;
    history.regular = history.regular && history.program == &program;
    return history;
  }

  std::unordered_map<std::string_view, History> queues_;
  std::vector<int> bodies_;
  int last_body_ = 0;
  int step_ = 0;
};

/// What only a queue's writer and readers can tell.
struct QueueUses {
  std::unordered_set<const Queue*> untilized;
  std::unordered_set<const Queue*> remote;
};

QueueUses uses_of(std::span<const Epoch> epochs) {
  QueueUses uses;
  for (const Epoch& epoch : epochs) {
    for (const EpochOp& op : epoch.ops) {
      const auto touch = [&](const Queue* queue) {
        if (queue != nullptr && queue->device != op.graph->device) uses.remote.insert(queue);
      };
      for (const Source& source : op.sources) touch(source.queue);
      std::ranges::for_each(op.sinks, touch);
      if (op.op->untilize_output) uses.untilized.insert(op.sinks.begin(), op.sinks.end());
    }
  }
  return uses;
}

}  // namespace

QueueBuffers::QueueBuffers(Netlist& netlist, std::span<const Epoch> epochs, const Target& target,
                           const std::set<std::string>& in_window)
    : dram_(&target.dram) {
  const LifetimeFinder lifetimes(netlist);
  const QueueUses uses = uses_of(epochs);
  always_ = lifetimes.always();
  std::unordered_map<std::string_view, const Queue*> owners;
  for (Queue& queue : netlist.queues) {
    queue.allocations.assign(queue.blocking.grid.area(), {});
    if (queue.alias.empty()) owners.emplace(queue.name, &queue);
  }
  for (Queue& queue : netlist.queues) {
    if (const auto owner = owners.find(queue.alias); owner != owners.end()) {
      aliases_.emplace(owner->second, &queue);
      continue;
    }
    first_buffer_.emplace(&queue, size());
    const Bytes bytes = buffer_bytes(queue, uses.untilized.contains(&queue));
    const bool peer =
        in_window.contains(queue.name) ||
        (queue.memory == Memory::dram && !target.features.ethernet && uses.remote.contains(&queue));
    for (int cell = 0; cell < queue.blocking.grid.area(); ++cell) {
      buffers_.push_back(
          {&queue, cell, {round_up(bytes.count, kBufferAlignment)}, lifetimes.of(queue), peer});
    }
  }
  for (const auto& [owner, alias] : aliases_) first_buffer_.emplace(alias, first_buffer_.at(owner));
}

int QueueBuffers::index_of(const Queue& queue, int cell) const {
  const int first = first_buffer_.at(&queue);
  return first + (cell % static_cast<int>(buffers_[first].queue->allocations.size()));
}

void QueueBuffers::assign_bank(int buffer, int bank) {
  buffers_[buffer].bank = bank;
  assign(buffer,
         {bank / dram_->banks_per_channel, dram_->bank_size() * (bank % dram_->banks_per_channel)});
}

void QueueBuffers::assign(int buffer, Allocation allocation) {
  const QueueBuffer& cell = buffers_[buffer];
  cell.queue->allocations[cell.cell] = allocation;
  if (aliases_.empty()) return;
  const auto [first, last] = aliases_.equal_range(cell.queue);
  for (auto alias = first; alias != last; ++alias)
    alias->second->allocations = cell.queue->allocations;
}

}  // namespace tw
