#pragma once

#include <optional>
#include <vector>

#include "cost/fabric.h"
#include "cost/flows.h"

namespace tw {

/// A way over one NoC: out of a port, along two rings, and into a port.
struct Leg {
  int chip = 0;
  Noc noc = Noc::zero;
  NocNode from;
  NocNode to;

  /// Where it changes rings.
  [[nodiscard]] NocNode turn() const {
    return noc == Noc::zero ? NocNode{to.x, from.y} : NocNode{from.x, to.y};
  }
};

/// One that ends where it begins stands for a port into a core, which hears a multicast.
struct LoadedLeg : Leg {
  float link_bytes = 0;
  float port_bytes = 0;
};

/// Routes flows as the backend does, from where their ops and buffers are at the time of the call.
/// A position that the target lacks wraps around, so that a misplaced netlist still has a price.
class NocRouter {
 public:
  /// `target` must outlive it.
  explicit NocRouter(const Target& target);

  [[nodiscard]] const Fabric& fabric() const { return fabric_; }

  /// Appends the way from cell `from` to cell `to` of `flow`, and returns its latency. With a
  /// multicast it ends at the core that starts the multicast. The backend picks among a DRAM
  /// channel's ports; `port`, modulo their number, stands for that choice.
  Cycles route(const Flow& flow, int from, int to, int port, Route& route) const;
  /// Appends the links of the multicast that serves cell `to`, and its ports into the cores.
  Cycles route_multicast(const Flow& flow, int to, Route& route) const;

  /// Calls `add(resource, bytes)` for all that some of a flow's `transfers` move, up to where a
  /// multicast starts. A DRAM channel's ports share equally. A write holds each link for as long as
  /// more bytes would.
  template <class Add>
  void for_each_load(const Flow& flow, std::span<const Transfer> transfers, Route& scratch,
                     const Add& add) const;
  /// The same for all the flow's multicasts.
  template <class Add>
  void for_each_multicast_load(const Flow& flow, Route& scratch, const Add& add) const;

  /// Append what those two put on the NoCs, leg by leg and not link by link.
  void add_legs(const Flow& flow, std::span<const Transfer> transfers,
                std::vector<LoadedLeg>& legs);
  void add_multicast_legs(const Flow& flow, std::vector<LoadedLeg>& legs) const;

  /// The DRAM channel of a queue's buffer.
  [[nodiscard]] int channel_of(const Queue& queue, int cell) const;
  [[nodiscard]] int bank_of(const Queue& queue, int cell) const;
  [[nodiscard]] int chip_of(int device) const;

 private:
  struct Place {
    int chip = 0;
    NocNode node;
  };

  [[nodiscard]] Place core_place(const EpochOp& op, int cell) const;
  [[nodiscard]] Place memory_place(const Queue& queue, int cell, int port, int near_chip) const;
  [[nodiscard]] int ports_of(const Flow& flow, const Transfer& transfer) const;
  [[nodiscard]] std::optional<Noc> prescribed_noc(const Flow& flow) const;
  /// The share of a link's rate at which the flow moves.
  [[nodiscard]] double link_share_of(const Flow& flow) const {
    const bool into_dram = flow.is_write() && flow.queue->memory == Memory::dram;
    return into_dram ? target_->dram.write_link_share : 1;
  }
  /// Calls `visit` with one cell of each row or column that a multicast serves.
  template <class Visit>
  static void for_each_multicast(const Flow& flow, const Visit& visit) {
    const Extent grid = flow.op->op->blocking.grid;
    const bool by_row = flow.multicast == Multicast::along_row;
    for (int line = 0; line < (by_row ? grid.rows : grid.cols); ++line)
      visit(by_row ? line * grid.cols : line);
  }
  [[nodiscard]] Place near_place(const Flow& flow, int from, int to) const;
  /// These tell a `Way` of each leg, and of each resource off the NoCs.
  template <class Way>
  void follow(const Flow& flow, int from, int to, int port, Place core, Way& way) const;
  template <class Way>
  void follow_multicast(const Flow& flow, int to, Way& way) const;
  template <class Way>
  void walk(int chip, std::optional<Noc> prescribed, NocNode from, NocNode to, Way& way) const;
  template <class Way>
  void cross_chips(Place& from, int to_chip, int lane, Way& way) const;

  const Target* target_;
  Fabric fabric_;
  std::vector<NocNode> senders_;  // Scratch, by cell.
};

template <class Add>
void NocRouter::for_each_load(const Flow& flow, std::span<const Transfer> transfers, Route& scratch,
                              const Add& add) const {
  const double link_share = link_share_of(flow);
  for (const Transfer& transfer : transfers) {
    const int ports = ports_of(flow, transfer);
    scratch.clear();
    for (int port = 0; port < ports; ++port) route(flow, transfer.from, transfer.to, port, scratch);
    const double bytes = flow.bytes_of(transfer) / ports;
    for (const ResourceId resource : scratch) {
      const bool held = link_share != 1 && fabric_.kind(resource) == ResourceKind::noc_link;
      add(resource, held ? bytes / link_share : bytes);
    }
  }
}

template <class Add>
void NocRouter::for_each_multicast_load(const Flow& flow, Route& scratch, const Add& add) const {
  scratch.clear();
  for_each_multicast(flow, [&](int cell) { route_multicast(flow, cell, scratch); });
  const double bytes = flow.bytes_by_core();
  for (const ResourceId resource : scratch) add(resource, bytes);
}

}  // namespace tw
