#include "placer/ring_loads.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/arithmetic.h"

namespace tw {
namespace {

constexpr int kPortsOfRouter = 4;

float sixth_power(float share) {
  const float cube = share * share * share;
  return cube * cube;
}

}  // namespace

RingLoads::RingLoads(Extent routers)
    : routers_(routers),
      along_x_{0, routers.rows, routers.cols, round_up(2 * routers.rows, kLanes)},
      along_y_{along_x_.length * along_x_.pitch, routers.cols, routers.rows,
               round_up(2 * routers.cols, kLanes)},
      first_port_(along_y_.first + (along_y_.length * along_y_.pitch)),
      per_chip_(first_port_ + round_up(kPortsOfRouter * routers.rows * routers.cols, kLanes)),
      cells_(kLanes) {}

int RingLoads::first_cell_of(int chip) {
  if (std::cmp_greater_equal(chip, first_cells_.size())) first_cells_.resize(chip + 1, kUnread);
  if (first_cells_[chip] == kUnread) {
    first_cells_[chip] = size();
    cells_.resize(cells_.size() + per_chip_);
  }
  return first_cells_[chip];
}

/// A link is numbered by the lower of its routers, whichever way its NoC goes.
RingLoads::Run RingLoads::Rings::run(int chip_cell, Noc noc, int ring, int from, int to) const {
  const int low = noc == Noc::zero ? from : to;
  const int high = from + to - low;
  const int start = chip_cell + first + (static_cast<int>(noc) * count) + ring;
  return {start + (low * pitch), start + (high * pitch), low > high ? start : kUnread};
}

inline RingLoads::Mark RingLoads::mark_of(const LoadedLeg& leg, int cell,
                                          float share_per_byte) const {
  const auto port = [&](NocNode node, Direction direction) {
    return cell + first_port_ + (((node.y * routers_.cols) + node.x) * kPortsOfRouter) +
           (2 * static_cast<int>(leg.noc)) + static_cast<int>(direction);
  };
  const NocNode turn = leg.turn();
  return {
      {along_x_.run(cell, leg.noc, turn.y, leg.from.x, leg.to.x),
       along_y_.run(cell, leg.noc, turn.x, leg.from.y, leg.to.y)},
      {leg.from == leg.to ? kUnread : port(leg.from, Direction::out), port(leg.to, Direction::in)},
      leg.link_bytes * share_per_byte,
      leg.port_bytes * share_per_byte};
}

void RingLoads::mark(std::span<const LoadedLeg> legs, float share_per_byte,
                     std::vector<Mark>& marks) {
  marks.resize(legs.size());
  int chip = -1;
  int cell = 0;
  for (std::size_t index = 0; index < legs.size(); ++index) {
    if (legs[index].chip != chip) cell = first_cell_of(chip = legs[index].chip);
    marks[index] = mark_of(legs[index], cell, share_per_byte);
  }
}

void RingLoads::add(std::span<const Mark> marks, float sign) {
  for (const Mark& mark : marks) {
    const float on_links = sign * mark.on_links;
    const float on_ports = sign * mark.on_ports;
    for (const Run& run : mark.runs) {
      cells_[run.begin] += on_links;
      cells_[run.end] -= on_links;
      cells_[run.wrap] += on_links;
    }
    for (const int port : mark.ports) cells_[port] += on_ports;
  }
}

void RingLoads::restore() {
  saved_.resize(cells_.size());
  cells_.swap(saved_);
}

/// Calls `visit(cell, loads)` with the loads of the links from `cell` on.
template <class Visit>
void RingLoads::for_each_link(const Visit& visit) const {
  for (int chip = kLanes; chip < size(); chip += per_chip_) {
    for (const Rings& rings : {along_x_, along_y_}) {
      for (int ring = 0; ring < rings.pitch; ring += kLanes) {
        Lanes loads{};
        for (int link = 0; link < rings.length; ++link) {
          const int cell = chip + rings.first + (link * rings.pitch) + ring;
          const float* steps = &cells_[cell];
          for (int lane = 0; lane < kLanes; ++lane) loads[lane] += steps[lane];
          visit(cell, loads.data());
        }
      }
    }
  }
}

template <class Visit>
void RingLoads::for_each_port(const Visit& visit) const {
  for (int chip = kLanes; chip < size(); chip += per_chip_) {
    for (int cell = chip + first_port_; cell < chip + per_chip_; cell += kLanes)
      visit(cell, &cells_[cell]);
  }
}

double RingLoads::strain() const {
  Lanes sums{};
  for_each_link([&](int, const float* loads) {
    for (int lane = 0; lane < kLanes; ++lane) sums[lane] += sixth_power(loads[lane]);
  });
  // Most of a port's load is there wherever its op is, and matters only once it sets the pace.
  for_each_port([&](int, const float* loads) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const float excess = sixth_power(loads[lane]) - 1;
      sums[lane] += (excess + std::abs(excess)) / 2;
    }
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

RingLoads::Peaks RingLoads::peaks() const {
  Peaks peaks;
  const auto keeping = [](float& most, int& hottest) {
    return [&](int cell, const float* loads) {
      int higher = 0;
      for (int lane = 0; lane < kLanes; ++lane) higher += loads[lane] > most ? 1 : 0;
      if (higher == 0) return;
      const float* highest = std::max_element(loads, loads + kLanes);
      most = *highest;
      hottest = cell + static_cast<int>(highest - loads);
    };
  };
  for_each_link(keeping(peaks.link, peaks.hottest_link));
  for_each_port(keeping(peaks.port, peaks.hottest_port));
  return peaks;
}

bool RingLoads::crosses(std::span<const Mark> marks, int resource) const {
  if (resource == kUnread) return false;
  const int within = (resource - kLanes) % per_chip_;
  if (within >= first_port_) {
    return std::ranges::any_of(marks, [&](const Mark& mark) {
      return mark.ports[0] == resource || mark.ports[1] == resource;
    });
  }
  const bool by_y = within >= along_y_.first;
  const Rings& rings = by_y ? along_y_ : along_x_;
  const int start = resource - ((within - rings.first) / rings.pitch * rings.pitch);
  return std::ranges::any_of(marks, [&](const Mark& mark) {
    const Run& run = mark.runs[by_y ? 1 : 0];
    if (run.wrap == start) return resource >= run.begin || resource < run.end;
    return run.begin <= resource && resource < run.end && (resource - run.begin) % rings.pitch == 0;
  });
}

}  // namespace tw
