#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "arch/target.h"
#include "cost/epoch_time.h"
#include "cost/runtime.h"
#include "netlist/netlist.h"
#include "placer/packing.h"
#include "support/monitor.h"

namespace tw {

/// A rectangle for each op, and a channel and address for each queue buffer.
struct Layout {
  std::map<std::string, Spot> ops;
  std::map<std::string, std::vector<Allocation>> queues;
};

struct PlaceOptions {
  std::map<std::string, Spot> pinned;
  std::uint64_t seed = 0;
  /// The most links that the search may walk for one epoch.
  std::int64_t work = 3'000'000;
  /// An epoch is left alone once no link is busy for more than this share of its period. It is
  /// far below 1 because tiles travel in bursts, and real links may be slower than modelled.
  double link_share = 0.1;
  /// Without them buffers get only channels, which is enough to price the traffic.
  bool addresses = true;
  /// The queues that must lie in channel 0's peer window.
  std::set<std::string> in_window;
};

/// Places every op and queue of `netlist` on the chips that it names. Queues share addresses only
/// where the program's `allocate_queue` and `deallocate_queue` keep their lives apart. Throws
/// Refusal when memory runs out.
[[nodiscard]] Layout place(const Netlist& netlist, const Platform& target,
                           const PlaceOptions& options = {}, const Monitor& monitor = {});

[[nodiscard]] Netlist with_layout(Netlist netlist, const Layout& layout);

}  // namespace tw
