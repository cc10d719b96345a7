#include "cost/noc_routes.h"

#include <algorithm>
#include <utility>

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

/// Lists every resource of a way.
struct LinkByLink {
  const Fabric& fabric;
  Route& route;
  int hops = 0;

  void use(ResourceId resource) { route.push_back(resource); }
  void hear(int chip, Noc noc, NocNode node) { use(fabric.port(chip, noc, node, Direction::in)); }
  void go(const Leg& leg) {
    const auto [chip, noc, from, to] = leg;
    use(fabric.port(chip, noc, from, Direction::out));
    NocNode at = from;
    for (; at.x != leg.turn().x; at = fabric.next_along_x(noc, at))
      use(fabric.link_along_x(chip, noc, at));
    for (; at.y != to.y; at = fabric.next_along_y(noc, at)) use(fabric.link_along_y(chip, noc, at));
    for (; at.x != to.x; at = fabric.next_along_x(noc, at)) use(fabric.link_along_x(chip, noc, at));
    hear(chip, noc, to);
    hops += fabric.hops(noc, from, to);
  }
};

struct LegByLeg {
  std::vector<LoadedLeg>& legs;
  float link_bytes = 0;
  float port_bytes = 0;

  void use(ResourceId /*off the NoCs*/) const {}
  void hear(int chip, Noc noc, NocNode node) { go({chip, noc, node, node}); }
  void go(const Leg& leg) { legs.push_back({leg, link_bytes, port_bytes}); }
};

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

template <class Way>
void NocRouter::walk(int chip, std::optional<Noc> prescribed, NocNode from, NocNode to,
                     Way& way) const {
  if (from != to)
    way.go({chip, prescribed ? *prescribed : fabric_.shorter_noc(from, to), from, to});
}

/// Moves `from` to where the data enters `to_chip`. `lane` picks among parallel Ethernet links.
template <class Way>
void NocRouter::cross_chips(Place& from, int to_chip, int lane, Way& way) const {
  const auto path = ethernet_path(*target_, from.chip, to_chip);
  if (!path) {
    walk(from.chip, Noc::zero, from.node, target_->host.pcie, way);
    way.use(fabric_.pcie(from.chip, Direction::out));
    way.use(fabric_.pcie(to_chip, Direction::in));
    from = {to_chip, target_->host.pcie};
    return;
  }
  for (const int chip : *path) {
    const std::vector<EthernetLink> links = links_between(*target_, from.chip, chip);
    const EthernetLink& link = links[wrapped(lane, links.size())];
    walk(from.chip, std::nullopt, from.node, target_->ethernet.cores[link.channel_a], way);
    way.use(fabric_.ethernet(from.chip, link.channel_a));
    from = {chip, target_->ethernet.cores[link.channel_b]};
  }
}

/// The core of the flow's own op at which a transfer begins or ends.
NocRouter::Place NocRouter::near_place(const Flow& flow, int from, int to) const {
  if (flow.multicast != Multicast::none)
    return core_place(*flow.op, multicast_line(flow, to).first);
  return core_place(*flow.op, flow.is_write() ? from : to);
}

template <class Way>
void NocRouter::follow(const Flow& flow, int from, int to, int port, Place core, Way& way) const {
  const int far_cell = flow.is_write() ? to : from;
  const Place far = flow.queue != nullptr ? memory_place(*flow.queue, far_cell, port, core.chip)
                                          : core_place(*flow.sender, far_cell);
  if (flow.queue != nullptr) {
    way.use(flow.queue->memory == Memory::host
                ? fabric_.pcie(far.chip, flow.is_write() ? Direction::out : Direction::in)
                : fabric_.dram_bank(far.chip, bank_of(*flow.queue, far_cell)));
  }
  Place source = flow.is_write() ? core : far;
  const Place dest = flow.is_write() ? far : core;
  std::optional<Noc> noc;
  if (source.chip != dest.chip) {
    cross_chips(source, dest.chip, std::max(from, to), way);
  } else if (flow.sender != nullptr) {
    noc = prescribed_noc(flow);
  } else if (const int first = flow.first_source(to); first != from) {
    // A core reads all its buffers of a queue over the NoC that suits the first.
    noc = fabric_.shorter_noc(memory_place(*flow.queue, first, port, core.chip).node, dest.node);
  }
  walk(dest.chip, noc, source.node, dest.node, way);
}

template <class Way>
void NocRouter::follow_multicast(const Flow& flow, int to, Way& way) const {
  if (flow.multicast == Multicast::none) return;
  const CellLine line = multicast_line(flow, to);
  const Noc noc = multicasts_upward(flow) ? Noc::one : Noc::zero;
  const auto place = [&](int step) {
    return core_place(*flow.op, line.first + (step * line.stride));
  };
  const Place head = place(0);
  walk(head.chip, noc, head.node, place(line.count - 1).node, way);
  // The first core hears its own multicast, and `walk` has entered the last.
  for (int step = 0; step < line.count - 1; ++step) way.hear(head.chip, noc, place(step).node);
}

Cycles NocRouter::route(const Flow& flow, int from, int to, int port, Route& route) const {
  LinkByLink way{fabric_, route};
  follow(flow, from, to, port, near_place(flow, from, to), way);
  return (flow.queue != nullptr ? target_->dram.latency : Cycles{}) + (target_->noc.hop * way.hops);
}

Cycles NocRouter::route_multicast(const Flow& flow, int to, Route& route) const {
  LinkByLink way{fabric_, route};
  follow_multicast(flow, to, way);
  return target_->noc.hop * way.hops;
}

void NocRouter::add_legs(const Flow& flow, std::span<const Transfer> transfers,
                         std::vector<LoadedLeg>& legs) {
  // Between two ops on one chip, all that transfers have in common is found once.
  const bool is_local =
      flow.queue == nullptr && core_place(*flow.sender, 0).chip == core_place(*flow.op, 0).chip;
  const std::optional<Noc> noc = is_local ? prescribed_noc(flow) : std::nullopt;
  senders_.clear();
  for (int cell = 0; is_local && cell < flow.sender->op->blocking.grid.area(); ++cell)
    senders_.push_back(core_place(*flow.sender, cell).node);

  const double link_share = link_share_of(flow);
  int cell = -1;
  Place core;
  for (const Transfer& transfer : transfers) {
    const int near_cell = flow.is_write() ? transfer.from : transfer.to;
    if (std::exchange(cell, near_cell) != near_cell)
      core = near_place(flow, transfer.from, transfer.to);
    const int ports = ports_of(flow, transfer);
    const double bytes = flow.bytes_of(transfer) / ports;
    LegByLeg way{legs, static_cast<float>(bytes / link_share), static_cast<float>(bytes)};
    if (is_local) {
      walk(core.chip, noc, senders_[transfer.from], core.node, way);
      continue;
    }
    for (int port = 0; port < ports; ++port)
      follow(flow, transfer.from, transfer.to, port, core, way);
  }
}

void NocRouter::add_multicast_legs(const Flow& flow, std::vector<LoadedLeg>& legs) const {
  const auto bytes = static_cast<float>(flow.bytes_by_core());
  LegByLeg way{legs, bytes, bytes};
  for_each_multicast(flow, [&](int cell) { follow_multicast(flow, cell, way); });
}

}  // namespace tw
