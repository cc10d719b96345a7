#pragma once

#include <optional>
#include <vector>

#include "cost/fabric.h"
#include "cost/flows.h"

namespace tw {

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
  int walk(int chip, std::optional<Noc> noc, NocNode from, NocNode to, Route& route) const;
  int cross_chips(Place& from, int to_chip, int lane, Route& route) const;

  const Target* target_;
  Fabric fabric_;
};

template <class Add>
void NocRouter::for_each_load(const Flow& flow, std::span<const Transfer> transfers, Route& scratch,
                              const Add& add) const {
  const bool into_dram = flow.is_write() && flow.queue->memory == Memory::dram;
  for (const Transfer& transfer : transfers) {
    const int ports = ports_of(flow, transfer);
    scratch.clear();
    for (int port = 0; port < ports; ++port) route(flow, transfer.from, transfer.to, port, scratch);
    const double bytes = flow.bytes_of(transfer) / ports;
    for (const ResourceId resource : scratch) {
      const bool held = into_dram && fabric_.kind(resource) == ResourceKind::noc_link;
      add(resource, held ? bytes / target_->dram.write_link_share : bytes);
    }
  }
}

template <class Add>
void NocRouter::for_each_multicast_load(const Flow& flow, Route& scratch, const Add& add) const {
  const Extent grid = flow.op->op->blocking.grid;
  const bool by_row = flow.multicast == Multicast::along_row;
  scratch.clear();
  for (int line = 0; line < (by_row ? grid.rows : grid.cols); ++line) {
    route_multicast(flow, by_row ? line * grid.cols : line, scratch);
  }
  const double bytes = flow.bytes_by_core();
  for (const ResourceId resource : scratch) add(resource, bytes);
}

}  // namespace tw
