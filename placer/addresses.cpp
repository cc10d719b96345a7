#include "placer/addresses.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>

#include "arch/runtime_memory.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace tw {
namespace {

constexpr int kHost = -1;

/// One range of addresses, and what has been put in it.
class Arena {
 public:
  explicit Arena(AddressRange range) : range_(range) {
    range_.begin = {round_up(range.begin.count, kBufferAlignment)};
  }

  std::optional<Bytes> take(Bytes size, Lifetime life, AddressRange within) {
    Bytes address = std::max(range_.begin, Bytes{round_up(within.begin.count, kBufferAlignment)});
    for (const Block& block : blocks_) {
      if (!block.life.overlaps(life)) continue;
      if (address + size <= block.begin) break;
      address = std::max(address, block.end);
    }
    if (address + size > std::min(range_.end, within.end)) return std::nullopt;
    const auto next = std::ranges::upper_bound(blocks_, address, {}, &Block::begin);
    // Joining neighbours of one lifetime keeps the list short: most buffers are never freed.
    if (next != blocks_.begin() && next[-1].end == address && next[-1].life == life) {
      next[-1].end += size;
    } else {
      blocks_.insert(next, {address, address + size, life});
    }
    return address;
  }

 private:
  struct Block {
    Bytes begin;
    Bytes end;
    Lifetime life;
  };

  AddressRange range_;
  std::vector<Block> blocks_;  // By `begin`.
};

std::vector<AddressRange> open_ranges(const DramSpec& dram, int channel) {
  if (channel != 0) return {{dram.reserved, dram.channel_size}};
  const auto [begin, end] = dram.peer_window;
  return {{dram.reserved, std::max(dram.reserved, begin)},
          {std::max(dram.reserved, end), dram.channel_size}};
}

/// The addresses of part `part` of a channel that has `parts`.
AddressRange part_of(const DramSpec& dram, int part, int parts) {
  if (parts == 1) return {{}, {std::numeric_limits<std::int64_t>::max()}};
  return {dram.bank_size() * part, dram.bank_size() * (part + 1)};
}

/// The host's memory, one chip's DRAM or one chip's peer window: the arenas of each channel.
class Pool {
 public:
  Pool(const Target& target, int chip, bool peer_window) : dram_(&target.dram) {
    if (chip == kHost) {
      for (int channel = 0; channel < target.host.channels; ++channel) {
        add({{{}, host_channel_end(target.host, channel)}});
      }
    } else if (peer_window) {
      const auto [begin, end] = target.dram.peer_window;
      add({{std::clamp(target.dram.reserved, begin, end), end}});
    } else {
      banks_per_channel_ = target.dram.banks_per_channel;
      for (int channel = 0; channel < static_cast<int>(target.dram.channels.size()); ++channel) {
        add(open_ranges(target.dram, channel));
      }
    }
  }

  std::optional<Allocation> take(const QueueBuffer& buffer) {
    const int first = buffer.bank;
    if (const auto allocation = take_from(first, banks_per_channel_, buffer)) return allocation;
    // No bank has room for it, so it may lie across the banks of a channel.
    if (const auto allocation = take_from(first / banks_per_channel_, 1, buffer)) return allocation;
    if (left_out_ == nullptr) left_out_ = &buffer;
    missing_ += buffer.size;
    return std::nullopt;
  }

  /// Nothing when every buffer found room.
  [[nodiscard]] std::optional<Problem> shortfall(const std::string& memory) const {
    if (left_out_ == nullptr) return std::nullopt;
    constexpr std::int64_t kMib = 1 << 20;
    const Queue& queue = *left_out_->queue;
    return Problem{
        .rule = "out-of-memory",
        .subject = queue.name,
        .message = fmt::format("{} has {} MiB for queues, and no room for another {} MiB, among "
                               "them this queue's buffers of {} MiB each",
                               memory, room_.count / kMib, ceil_div(missing_.count, kMib),
                               ceil_div(left_out_->size.count, kMib)),
        .remedy = queue.entries > 1 ? "use a smaller microbatch" : ""};
  }

 private:
  /// From the `first` of the parts, or the next that has room, when each channel has `parts`.
  std::optional<Allocation> take_from(int first, int parts, const QueueBuffer& buffer) {
    const int count = static_cast<int>(channels_.size()) * parts;
    for (int tried = 0; tried < count; ++tried) {
      const int part = (first + tried) % count;
      for (Arena& arena : channels_[part / parts]) {
        if (const auto address =
                arena.take(buffer.size, buffer.life, part_of(*dram_, part % parts, parts)))
          return {{part / parts, *address}};
      }
    }
    return std::nullopt;
  }

  void add(const std::vector<AddressRange>& ranges) {
    channels_.emplace_back(ranges.begin(), ranges.end());
    for (const AddressRange& range : ranges) room_ += range.end - range.begin;
  }

  const DramSpec* dram_;
  int banks_per_channel_ = 1;
  std::vector<std::vector<Arena>> channels_;
  Bytes room_;
  Bytes missing_;
  const QueueBuffer* left_out_ = nullptr;
};

}  // namespace

Bytes bank_room(const Target& target, int bank) {
  const DramSpec& dram = target.dram;
  const int parts = dram.banks_per_channel;
  const auto [first, last] = part_of(dram, bank % parts, parts);
  Bytes room;
  for (const auto [begin, end] : open_ranges(dram, bank / parts))
    room += std::max(Bytes{}, std::min(end, last) - std::max(begin, first));
  return room;
}

void assign_addresses(QueueBuffers& buffers, const Target& target) {
  // What stays goes at the bottom, and large buffers go before the small ones that fill their gaps.
  std::vector<int> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&buffers](int buffer) {
    return std::pair(buffers[buffer].life == buffers.always(), buffers[buffer].size);
  });

  std::map<std::pair<int, bool>, Pool> pools;
  for (const int index : order) {
    const QueueBuffer& buffer = buffers[index];
    const int chip = buffer.in_dram() ? buffer.queue->device : kHost;
    Pool& pool =
        pools.try_emplace({chip, buffer.in_peer_window}, target, chip, buffer.in_peer_window)
            .first->second;
    if (const auto allocation = pool.take(buffer)) buffers.assign(index, *allocation);
  }

  Problems problems;
  for (const auto& [key, pool] : pools) {
    const auto [chip, window] = key;
    const std::string memory =
        chip == kHost ? "the host's memory"
                      : fmt::format("the {} of chip {}", window ? "peer window" : "DRAM", chip);
    if (auto problem = pool.shortfall(memory)) problems.push_back(std::move(*problem));
  }
  if (!problems.empty()) throw OutOfMemory(std::move(problems));
}

bool fits_memory(Netlist netlist, const Target& target) {
  const std::vector<Epoch> epochs = resolve_epochs(netlist);
  QueueBuffers buffers(netlist, epochs, target);
  try {
    assign_addresses(buffers, target);
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace tw
