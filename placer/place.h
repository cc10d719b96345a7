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
  /// The most that the search may do for one epoch, in about the time of routing one transfer.
  std::int64_t work = 120'000;
  /// It starts again up to this many times while a link is so full that it costs time.
  int further_rounds = 3;
  /// An epoch is left alone once no link is busy for more than this share of its period. It is
  /// far below 1 because tiles travel in bursts, and real links may be slower than modelled.
  double link_share = 0.1;
  /// Without them buffers get only channels, which is enough to price the traffic.
  bool addresses = true;
  /// The queues that must lie in channel 0's peer window.
  std::set<std::string> in_window;
  /// Graphs that run far less often than the others, and give way to them in DRAM.
  std::set<std::string> seldom_run;
  RouteCache* routes = nullptr;  ///< What the caller already knows; may be null.
  int threads = 1;  ///< For a runtime that compares placements. 0 for one on each core.
};

/// Places every op and queue of `netlist` on the chips that it names. Queues share addresses only
/// where the program's `allocate_queue` and `deallocate_queue` keep their lives apart. Throws
/// Refusal when memory runs out.
[[nodiscard]] Layout place(const Netlist& netlist, const Platform& target,
                           const PlaceOptions& options = {}, const Monitor& monitor = {});

[[nodiscard]] Netlist with_layout(Netlist netlist, const Layout& layout);

}  // namespace tw
