#include "cost/noc_routes.h"

#include <algorithm>

#include "arch/chip_routes.h"

namespace tw {
namespace {

int wrapped(int index, std::size_t size) {
  const auto count = static_cast<int>(size);
  return index >= 0 && index < count ? index : ((index % count) + count) % count;
}

/// A multicast along a physical row goes right on NoC 0, and one along a column goes up on NoC 1.
bool multicasts_upward(const Flow& flow) {
  return (flow.multicast == Multicast::along_column) != flow.op->op->grid_transpose;
}

/// The cells of the row or column that a multicast serves, in the order in which it reaches them.
struct CellLine {
  int first;
  int stride;
  int count;
};

CellLine multicast_line(const Flow& flow, int cell) {
  const Extent grid = flow.op->op->blocking.grid;
  const CellLine line = flow.multicast == Multicast::along_row
                            ? CellLine{cell - (cell % grid.cols), 1, grid.cols}
                            : CellLine{cell % grid.cols, grid.cols, grid.rows};
  if (!multicasts_upward(flow)) return line;
  return {line.first + ((line.count - 1) * line.stride), -line.stride, line.count};
}

/// The workers from `first` to `last` along one axis, as a netlist numbers them.
struct Reach {
  int first;
  int last;

  [[nodiscard]] bool meets(Reach other) const { return first <= other.last && other.first <= last; }
  [[nodiscard]] bool holds(Reach other) const { return first <= other.first && other.last <= last; }
};

/// How much longer the gap from `source` to `dest` is going forward than going backward.
int forward_excess(Reach source, Reach dest, int ring) {
  return wrapped(dest.first - source.last, ring) - wrapped(source.first - dest.last, ring);
}

/// All the pipes between two ops take one NoC, which the backend picks from their rectangles.
Noc noc_between(const Op& source, const Op& dest, Extent routers) {
  const auto columns = [](const Op& op) {
    return Reach{op.location.col, op.location.col + op.footprint().cols - 1};
  };
  const auto rows = [](const Op& op) {
    return Reach{op.location.row, op.location.row + op.footprint().rows - 1};
  };
  const auto backward_if = [](bool holds) { return holds ? Noc::one : Noc::zero; };
  // For ops that share rows or columns. The backend measures either gap around a ring of y.
  const auto facing = [&](const auto& shared, const auto& apart) {
    if (shared(source).holds(shared(dest)) || shared(dest).holds(shared(source))) {
      return backward_if(forward_excess(apart(source), apart(dest), routers.rows) > 0);
    }
    return backward_if(shared(dest).first < shared(source).first);
  };
  if (columns(source).meets(columns(dest))) return facing(columns, rows);
  if (rows(source).meets(rows(dest))) return facing(rows, columns);
  return backward_if(forward_excess(columns(source), columns(dest), routers.cols) +
                         forward_excess(rows(source), rows(dest), routers.rows) >
                     0);
}

}  // namespace

NocRouter::NocRouter(const Target& target) : target_(&target), fabric_(target) {}

int NocRouter::chip_of(int device) const { return wrapped(device, target_->chips.size()); }

int NocRouter::channel_of(const Queue& queue, int cell) const {
  const bool placed = cell < static_cast<int>(queue.allocations.size());
  return wrapped(placed ? queue.allocations[cell].channel : cell, target_->dram.channels.size());
}

int NocRouter::bank_of(const Queue& queue, int cell) const {
  const DramSpec& dram = target_->dram;
  const bool placed = cell < static_cast<int>(queue.allocations.size());
  const std::int64_t part =
      placed ? queue.allocations[cell].address.count / dram.bank_size().count : 0;
  return (channel_of(queue, cell) * dram.banks_per_channel) +
         static_cast<int>(std::clamp<std::int64_t>(part, 0, dram.banks_per_channel - 1));
}

NocRouter::Place NocRouter::core_place(const EpochOp& op, int cell) const {
  const int chip = chip_of(op.graph != nullptr ? op.graph->device : 0);
  const std::vector<NocNode>& ethernet = target_->ethernet.cores;
  const auto* copy = op.op->kind.as<chip::Ethernet>();
  if (copy != nullptr && !copy->ingress_channels.empty() && !ethernet.empty()) {
    const std::vector<int>& channels = copy->ingress_channels;
    return {chip, ethernet[wrapped(channels[wrapped(cell, channels.size())], ethernet.size())]};
  }
  const int cols = op.op->blocking.grid.cols;
  const CoreIndex core = op.op->core_of(cell / cols, cell % cols);
  const std::vector<int>& xs = target_->noc.worker_xs;
  const std::vector<int>& ys = target_->chips[chip].worker_ys;
  return {chip, {xs[wrapped(core.col, xs.size())], ys[wrapped(core.row, ys.size())]}};
}

NocRouter::Place NocRouter::memory_place(const Queue& queue, int cell, int port,
                                         int near_chip) const {
  if (queue.memory == Memory::host) {
    if (target_->chips[near_chip].has_pcie) return {near_chip, target_->host.pcie};
    return {nearest_pcie_chip(*target_, near_chip).value_or(near_chip), target_->host.pcie};
  }
  const std::vector<NocNode>& ports = target_->dram.channels[channel_of(queue, cell)];
  return {chip_of(queue.device), ports[wrapped(port, ports.size())]};
}

int NocRouter::ports_of(const Flow& flow, const Transfer& transfer) const {
  if (flow.queue == nullptr || flow.queue->memory == Memory::host) return 1;
  const int channel = channel_of(*flow.queue, flow.queue_cell(transfer));
  return static_cast<int>(target_->dram.channels[channel].size());
}

/// For a flow that cores send. Nothing where the backend takes whichever NoC is shorter.
std::optional<Noc> NocRouter::prescribed_noc(const Flow& flow) const {
  const Op& op = *flow.op->op;
  if (flow.is_write()) {
    const bool fixed = op.untilize_output || flow.queue->memory == Memory::host;
    return fixed ? std::optional(Noc::zero) : std::nullopt;
  }
  if (flow.sender != flow.op) return noc_between(*flow.sender->op, op, target_->noc.size);
  // A prologue is gathered on the NoC that does not pass it on.
  const bool passed_on_noc1 = flow.multicast != Multicast::none
                                  ? multicasts_upward(flow)
                                  : op.grid_transpose != (flow.operand % 2 == 1);
  return passed_on_noc1 ? Noc::zero : Noc::one;
}

/// Returns the hops that it took.
int NocRouter::walk(int chip, std::optional<Noc> prescribed, NocNode from, NocNode to,
                    Route& route) const {
  if (from == to) return 0;
  const Noc noc = prescribed ? *prescribed : fabric_.shorter_noc(from, to);
  route.push_back(fabric_.port(chip, noc, from, Direction::out));
  NocNode at = from;
  const auto along_x = [&] {
    for (; at.x != to.x; at = fabric_.next_along_x(noc, at)) {
      route.push_back(fabric_.link_along_x(chip, noc, at));
    }
  };
  if (noc == Noc::zero) along_x();
  for (; at.y != to.y; at = fabric_.next_along_y(noc, at)) {
    route.push_back(fabric_.link_along_y(chip, noc, at));
  }
  along_x();
  route.push_back(fabric_.port(chip, noc, to, Direction::in));
  return fabric_.hops(noc, from, to);
}

/// Moves `from` to where the data enters `to_chip`. `lane` picks among parallel Ethernet links.
int NocRouter::cross_chips(Place& from, int to_chip, int lane, Route& route) const {
  const auto path = ethernet_path(*target_, from.chip, to_chip);
  if (!path) {
    const int hops = walk(from.chip, Noc::zero, from.node, target_->host.pcie, route);
    route.push_back(fabric_.pcie(from.chip, Direction::out));
    route.push_back(fabric_.pcie(to_chip, Direction::in));
    from = {to_chip, target_->host.pcie};
    return hops;
  }
  int hops = 0;
  for (const int chip : *path) {
    const std::vector<EthernetLink> links = links_between(*target_, from.chip, chip);
    const EthernetLink& link = links[wrapped(lane, links.size())];
    hops +=
        walk(from.chip, std::nullopt, from.node, target_->ethernet.cores[link.channel_a], route);
    route.push_back(fabric_.ethernet(from.chip, link.channel_a));
    from = {chip, target_->ethernet.cores[link.channel_b]};
  }
  return hops;
}

Cycles NocRouter::route(const Flow& flow, int from, int to, int port, Route& route) const {
  const int core_cell = flow.is_write() ? from : to;
  const Place core = core_place(
      *flow.op, flow.multicast == Multicast::none ? core_cell : multicast_line(flow, to).first);
  const int far_cell = flow.is_write() ? to : from;
  const Place far = flow.queue != nullptr ? memory_place(*flow.queue, far_cell, port, core.chip)
                                          : core_place(*flow.sender, far_cell);
  Cycles latency;
  if (flow.queue != nullptr) {
    latency = target_->dram.latency;
    route.push_back(flow.queue->memory == Memory::host
                        ? fabric_.pcie(far.chip, flow.is_write() ? Direction::out : Direction::in)
                        : fabric_.dram_bank(far.chip, bank_of(*flow.queue, far_cell)));
  }
  Place source = flow.is_write() ? core : far;
  const Place dest = flow.is_write() ? far : core;
  std::optional<Noc> noc;
  int hops = 0;
  if (source.chip != dest.chip) {
    hops = cross_chips(source, dest.chip, std::max(from, to), route);
  } else if (flow.sender != nullptr) {
    noc = prescribed_noc(flow);
  } else if (const int first = flow.first_source(to); first != from) {
    // A core reads all its buffers of a queue over the NoC that suits the first.
    noc = fabric_.shorter_noc(memory_place(*flow.queue, first, port, core.chip).node, dest.node);
  }
  hops += walk(dest.chip, noc, source.node, dest.node, route);
  return latency + target_->noc.hop * hops;
}

Cycles NocRouter::route_multicast(const Flow& flow, int to, Route& route) const {
  if (flow.multicast == Multicast::none) return {};
  const CellLine line = multicast_line(flow, to);
  const Noc noc = multicasts_upward(flow) ? Noc::one : Noc::zero;
  const auto place = [&](int step) {
    return core_place(*flow.op, line.first + (step * line.stride));
  };
  const Place head = place(0);
  const int hops = walk(head.chip, noc, head.node, place(line.count - 1).node, route);
  // The first core hears its own multicast, and `walk` has entered the last.
  for (int step = 0; step < line.count - 1; ++step) {
    route.push_back(fabric_.port(head.chip, noc, place(step).node, Direction::in));
  }
  return target_->noc.hop * hops;
}

}  // namespace tw
