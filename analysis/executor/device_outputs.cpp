#include "analysis/executor/device_outputs.h"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace tw::executor {
namespace {

[[noreturn]] void refuse_program(const Queue& queue) {
  throw Refusal(Problem{
      .rule = "cannot-run",
      .subject = queue.name,
      .message =
          "the programs use this queue in a way that the device's loop over the samples does not",
      .remedy = "rebalance the netlist with --runtime metalium",
      .line = queue.line.number});
}

/// `moving` are the queues of which the device read more than the first entry.
void check_origins(const Trace& trace, const Wanted& wanted, const std::set<const Queue*>& moving) {
  std::unordered_set<ValueId> seen{wanted.value};
  for (std::vector<ValueId> open{wanted.value}; !open.empty();) {
    const Recipe& recipe = trace[open.back()];
    open.pop_back();
    if (const auto* host = std::get_if<Recipe::HostEntry>(&recipe.what)) {
      const std::int64_t given =
          moving.contains(host->queue) ? static_cast<std::int64_t>(wanted.entry) : 0;
      if (host->entry % host->supply->entries != given % host->supply->entries)
        refuse_program(*host->queue);
    }
    if (const auto* zeros = std::get_if<Recipe::Zeros>(&recipe.what)) refuse_program(*zeros->queue);
    if (const auto* alias = std::get_if<Recipe::Resliced>(&recipe.what))
      refuse_program(*alias->queue);
    for (const ValueId input : recipe.inputs) {
      if (input != kAbsent && seen.insert(input).second) open.push_back(input);
    }
  }
}

}  // namespace

TileReader device_outputs(const Trace& trace, std::span<const Wanted> wanted,
                          const Supplies& supplies, const RunOptions& options, DeviceCall call) {
  std::set<const Queue*> moving;
  call.inputs = [&](const Queue& queue, std::int64_t entry, TileIndex at, TileValues values) {
    const auto supply = supplies.find(queue.name);
    if (supply == supplies.end()) refuse_program(queue);
    if (entry > 0) moving.insert(&queue);
    Tile tile;
    supply->second.hand_over(queue, entry % supply->second.entries, at, false, tile);
    std::ranges::copy(tile, values.begin());
  };
  // With state, an output depends on earlier samples, and the device checks the pointers itself.
  if (!call.parameters.empty()) {
    call.entries = std::ssize(call.parameters);
    return options.device(call);
  }
  const std::size_t last = std::ranges::max(wanted, {}, &Wanted::entry).entry;
  call.entries = static_cast<std::int64_t>(last) + 1;
  TileReader outputs = options.device(call);
  for (const Wanted& each : wanted) check_origins(trace, each, moving);
  return outputs;
}

}  // namespace tw::executor
