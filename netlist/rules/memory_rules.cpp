#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "arch/runtime_memory.h"
#include "ir/findings.h"
#include "netlist/rules/netlist_rules.h"

namespace tw {
namespace {

/// The NoC moves data in words of this many bytes.
constexpr std::int64_t kAlignment = 32;

/// One channel of one chip's DRAM, or of the host memory that one chip sees.
using Space = std::tuple<Memory, int, int>;

/// The buffers that exist at one time. They are disjoint, so only neighbours can be in the way.
class Occupancy {
 public:
  explicit Occupancy(const NameIndex& names) : names_(names) {}

  /// Reports the first buffer of `queue` that overlaps another, and adds all that do not.
  void add(const Queue& queue, Findings findings) {
    const Bytes size = buffer_bytes(queue, names_.is_untilized(queue));
    for (const auto& [channel, begin] : queue.allocations) {
      std::map<Bytes, Buffer>& buffers = spaces_[space_of(queue, channel)];
      const auto after = buffers.lower_bound(begin + size);
      if (after == buffers.begin() || std::prev(after)->second.end <= begin) {
        buffers.emplace_hint(after, begin, Buffer{begin + size, &queue});
        continue;
      }
      const auto& [other_begin, other] = *std::prev(after);
      findings.require(
          !findings.clean(), "queue-overlap",
          "in channel {}, its buffer at {:#x} to {:#x} overlaps that of {} at {:#x} to {:#x}",
          channel, begin.count, (begin + size).count, other.queue->name, other_begin.count,
          other.end.count);
    }
  }

  void remove(const Queue& queue) {
    for (const auto& [channel, begin] : queue.allocations) {
      std::map<Bytes, Buffer>& buffers = spaces_[space_of(queue, channel)];
      const auto found = buffers.find(begin);
      if (found != buffers.end() && found->second.queue == &queue) buffers.erase(found);
    }
  }

 private:
  struct Buffer {
    Bytes end;
    const Queue* queue;
  };

  [[nodiscard]] Space space_of(const Queue& queue, int channel) const {
    const bool follows_writer = queue.memory == Memory::host && names_.writer(queue) != nullptr;
    return {queue.memory, follows_writer ? names_.graph_of_op(queue.input)->device : queue.device,
            channel};
  }

  const NameIndex& names_;
  std::map<Space, std::map<Bytes, Buffer>> spaces_;
};

void check_dram_buffer(const Queue& queue, Allocation buffer, Bytes size,
                       const RuleContext& context, Findings& findings) {
  const Target& target = context.target;
  const auto [channel, begin] = buffer;
  if (!findings.require(channel >= 0 && std::cmp_less(channel, target.dram.channels.size()),
                        "channel-missing", "it names DRAM channel {}, and {} has {}", channel,
                        target.name, target.dram.channels.size())) {
    return;
  }
  const Bytes reserved = target.chips[queue.device].dram_reserved[channel];
  findings.require(
      begin >= reserved, "dram-reserved",
      "its buffer at {:#x} is in the part of channel {} below {:#x}, where the backend "
      "keeps its programs",
      begin.count, channel, reserved.count);
  findings.require(begin + size <= target.dram.channel_size, "dram-range",
                   "its buffer of {} bytes at {:#x} runs past the end of channel {} at {:#x}",
                   size.count, begin.count, channel, target.dram.channel_size.count);
  if (target.features.ethernet || context.names.writer(queue) == nullptr) return;
  const AddressRange window = target.dram.peer_window;
  findings.require(context.names.graph_of_op(queue.input)->device == queue.device ||
                       (channel == 0 && begin >= window.begin && begin + size <= window.end),
                   "remote-queue",
                   "another chip writes it, so it must lie in channel 0 from {:#x} to {:#x}",
                   window.begin.count, window.end.count);
}

void check_host_buffer(const Queue& queue, Allocation buffer, Bytes size,
                       const RuleContext& context, Findings& findings) {
  const HostSpec& host = context.target.host;
  const auto [channel, begin] = buffer;
  findings.require(channel >= 0 && channel < host.channels, "channel-missing",
                   "it names host channel {}, and {} has {}", channel, context.target.name,
                   host.channels);
  const Bytes limit = host_channel_end(host, channel);
  findings.require(
      begin + size <= limit, "host-range",
      "its buffer of {} bytes at {:#x} runs past {:#x}, the end of what a chip may use", size.count,
      begin.count, limit.count);
  if (context.names.writer(queue) == nullptr) return;
  const int writer = context.names.graph_of_op(queue.input)->device;
  findings.require(!context.has_device(writer) || context.target.chips[writer].has_pcie,
                   "remote-queue", "it is in host memory, and its writer's chip {} has no PCIe",
                   writer);
}

/// `enlarged` is the target under the runtime setting that the netlist's overlays need.
void check_overlay_room(const Queue& queue, Allocation buffer, const Target& enlarged,
                        Findings& findings) {
  const Bytes reserved = enlarged.chips[queue.device].dram_reserved[buffer.channel];
  findings.require(
      buffer.address >= reserved, "dram-reserved",
      "its buffer at {:#x} is in the part of channel {} below {:#x}, where the backend "
      "keeps its programs once it allows this netlist's largest overlay_size",
      buffer.address.count, buffer.channel, reserved.count);
}

void check_addresses(const Queue& queue, const RuleContext& context, const Target& enlarged,
                     Problems& problems) {
  if (!context.has_device(queue.device)) return;
  const Bytes size = buffer_bytes(queue, context.names.is_untilized(queue));
  Findings findings(problems, queue);
  // One bad buffer tells as much as a hundred.
  for (const Allocation& buffer : queue.allocations) {
    findings.require(buffer.address.count % kAlignment == 0, "address-alignment",
                     "its address {:#x} is no multiple of {}", buffer.address.count, kAlignment);
    const auto check = queue.memory == Memory::dram ? check_dram_buffer : check_host_buffer;
    check(queue, buffer, size, context, findings);
    if (findings.clean() && queue.memory == Memory::dram)
      check_overlay_room(queue, buffer, enlarged, findings);
    if (!findings.clean()) return;
  }
}

std::unordered_set<const Queue*> dynamic_queues(const RuleContext& context) {
  std::unordered_set<const Queue*> dynamic;
  for (const Program& program : context.netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      const auto* allocate = std::get_if<AllocateQueues>(&instruction.action);
      if (allocate == nullptr) continue;
      for (const std::string& name : allocate->queues) dynamic.insert(context.names.queue(name));
    }
  }
  return dynamic;
}

/// Adds the queues that always exist. Rams over exactly the same bytes are views of one store,
/// whether or not `alias` says so.
void add_static_queues(const RuleContext& context, Occupancy& occupancy, Problems& problems) {
  const std::unordered_set<const Queue*> dynamic = dynamic_queues(context);
  using Bounds = std::tuple<int, Bytes, std::vector<std::pair<int, Bytes>>>;
  std::map<Bounds, const Queue*> stores;
  for (const Queue& queue : context.netlist.queues) {
    Findings findings(problems, queue);
    if (dynamic.contains(&queue)) {
      findings.require(queue.memory == Memory::dram, "dynamic-queue",
                       "a program allocates it, which only works in DRAM");
      continue;
    }
    if (queue.kind == QueueKind::ram) {
      Bounds bounds{queue.device, buffer_bytes(queue, context.names.is_untilized(queue)), {}};
      for (const auto& [channel, begin] : queue.allocations) {
        std::get<2>(bounds).emplace_back(channel, begin);
      }
      const Queue& store = *stores.emplace(std::move(bounds), &queue).first->second;
      const auto [fewer, more] = std::minmax(queue.entries, store.entries);
      findings.require(more % fewer == 0, "alias",
                       "it shares its bytes with {}, and their {} and {} entries do not divide",
                       store.name, queue.entries, store.entries);
      if (&store != &queue) continue;
    }
    occupancy.add(queue, findings);
  }
}

/// A queue may outlive the program that allocates it, so the programs are followed in turn.
void follow_lifetimes(const RuleContext& context, Occupancy& occupancy, Problems& problems) {
  std::unordered_set<const Queue*> live;
  for (const Program& program : context.netlist.programs) {
    for (const Instruction& instruction : program.instructions) {
      if (const auto* allocate = std::get_if<AllocateQueues>(&instruction.action)) {
        for (const std::string& name : std::set(allocate->queues.begin(), allocate->queues.end())) {
          const Queue* queue = context.names.queue(name);
          if (queue == nullptr) continue;
          Findings findings(problems, queue->name, instruction.line);
          if (findings.require(live.insert(queue).second, "dynamic-queue",
                               "it is allocated again before it is deallocated")) {
            occupancy.add(*queue, findings);
          }
        }
      }
      if (const auto* deallocate = std::get_if<DeallocateQueues>(&instruction.action)) {
        for (const std::string& name : deallocate->queues) {
          const Queue* queue = context.names.queue(name);
          if (live.erase(queue) > 0) occupancy.remove(*queue);
        }
      }
    }
  }
}

}  // namespace

void check_memory(const RuleContext& context, Problems& problems) {
  const Target enlarged =
      context.target.runtime->with_programs_of(context.netlist.largest_overlay(), context.target);
  for (const Queue& queue : context.netlist.queues)
    check_addresses(queue, context, enlarged, problems);
  Occupancy occupancy(context.names);
  add_static_queues(context, occupancy, problems);
  follow_lifetimes(context, occupancy, problems);
}

}  // namespace tw
