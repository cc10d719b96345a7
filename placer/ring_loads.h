#pragma once

#include <array>
#include <span>
#include <vector>

#include "cost/noc_routes.h"

namespace tw {

/// The loads on NoC links and ports, as shares of some time. Each ring of the torus holds only the
/// differences from one link to the next, so a leg of any length changes eight numbers.
class RingLoads {
 public:
  explicit RingLoads(Extent routers);

  /// Some links of one ring: from `begin` up to `end`, and round by `wrap` if that comes first.
  struct Run {
    int begin = 0;
    int end = 0;
    int wrap = 0;  ///< The ring's first link if it goes round, else a place that nothing reads.
  };
  /// What one leg adds.
  struct Mark {
    std::array<Run, 2> runs;
    std::array<int, 2> ports;
    float on_links = 0;
    float on_ports = 0;
  };

  void mark(std::span<const LoadedLeg> legs, float share_per_byte, std::vector<Mark>& marks);
  void add(std::span<const Mark> marks, float sign);
  void save() { saved_ = cells_; }
  void restore();

  struct Peaks {
    float link = 0;
    float port = 0;
    int hottest_link = 0;
    int hottest_port = 0;
  };
  [[nodiscard]] Peaks peaks() const;
  /// A smooth stand-in for the peaks, which falls when any busy link is relieved.
  [[nodiscard]] double strain() const;
  /// True when any of `marks` loads that link or port, as Peaks names them.
  [[nodiscard]] bool crosses(std::span<const Mark> marks, int resource) const;
  /// The numbers that `peaks` and `strain` read.
  [[nodiscard]] int size() const { return static_cast<int>(cells_.size()); }

 private:
  static constexpr int kLanes = 8;
  using Lanes = std::array<float, kLanes>;
  static constexpr int kUnread = 0;

  /// Parallel rings, of both NoCs. They lie side by side, so that they are summed as vectors.
  struct Rings {
    int first = 0;  // Within a chip's cells.
    int count = 0;  // Of one NoC.
    int length = 0;
    int pitch = 0;

    [[nodiscard]] Run run(int chip_cell, Noc noc, int ring, int from, int to) const;
  };

  int first_cell_of(int chip);
  [[nodiscard]] Mark mark_of(const LoadedLeg& leg, int cell, float share_per_byte) const;
  template <class Visit>
  void for_each_link(const Visit& visit) const;
  template <class Visit>
  void for_each_port(const Visit& visit) const;

  Extent routers_;
  Rings along_x_;
  Rings along_y_;
  int first_port_;
  int per_chip_;
  std::vector<int> first_cells_;  // By chip. Only those in use have cells.
  std::vector<float> cells_;
  std::vector<float> saved_;
};

}  // namespace tw
