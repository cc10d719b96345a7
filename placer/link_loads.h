#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "placer/epoch_traffic.h"
#include "placer/queue_buffers.h"
#include "placer/ring_loads.h"

namespace tw {

/// The load on every NoC link in one phase of an epoch, kept up to date as ops and buffers move.
class LinkLoads {
 public:
  LinkLoads(const EpochTraffic& epoch, Phase phase, const QueueBuffers& buffers,
            const Target& target);

  /// In cycles.
  struct Peaks {
    double link = 0;
    double port = 0;
    int hottest = 0;  ///< The link, or a port that outlasts both it and the phase.
  };
  [[nodiscard]] Peaks peaks() const;
  /// A smooth stand-in for the peaks, which falls when any busy link is relieved.
  [[nodiscard]] double strain() const { return strain_; }
  /// What it has done so far, in about the time that one leg takes to route.
  [[nodiscard]] std::int64_t work() const { return work_; }

  /// The DRAM and host buffers that the phase reads or writes, in order of first use.
  [[nodiscard]] const std::vector<int>& buffers() const { return buffers_; }

  /// Ops, as in Epoch::ops, and queue buffers.
  struct Parts {
    std::vector<int> ops;
    std::vector<int> buffers;
  };
  /// The ends of all that crosses `resource`, each as often as it is one.
  [[nodiscard]] Parts ends_across(int resource);

  /// Routes again all that starts or ends at `moved`.
  void update(const Parts& moved);
  /// Takes back the last `update`.
  void undo();

 private:
  /// A part of a flow that moves as one: some of its transfers, or its multicasts.
  struct Strand {
    const Flow* flow = nullptr;
    std::vector<Transfer> transfers;
    std::vector<int> ops;
    std::vector<int> buffers;  // Its own first, then those that decide its NoC.
    std::vector<RingLoads::Mark> marks;
    std::vector<RingLoads::Mark> earlier_marks;
    std::int64_t updated = -1;
  };

  void add_strands(const Flow& flow, const QueueBuffers& buffers);
  void reroute(int strand);
  void settle();

  NocRouter router_;
  double floor_;
  float share_per_byte_;
  std::vector<Strand> strands_;
  std::vector<std::vector<int>> strands_of_op_;
  std::map<int, std::vector<int>> strands_of_buffer_;
  std::vector<int> buffers_;
  RingLoads rings_;
  double strain_ = 0;
  std::int64_t work_ = 0;

  // The last update.
  std::int64_t updates_ = 0;
  std::vector<int> rerouted_;
  double earlier_strain_ = 0;
  std::vector<LoadedLeg> legs_;
};

}  // namespace tw
