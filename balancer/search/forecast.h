#pragma once

#include <vector>

#include "balancer/candidates/links.h"
#include "balancer/search/segment_wiring.h"
#include "cost/stream_time.h"

namespace tw {

/// A time for each input that grows with the number of windows.
struct WindowedTime {
  float fixed = 0;
  float each_window = 0;

  [[nodiscard]] double with(double windows) const { return fixed + (each_window * windows); }
};

/// What has been decided for one op of a partial assignment, and what followed from it.
struct OpForecast {
  int candidate = 0;
  int held_slices = 1;  ///< In one window.
  int forks = 0;
  int nops = 0;  ///< Behind it, each on a grid like its own.
  bool reorders = false;
  float start = 0;    ///< When it begins on the first input,
  float finish = 0;   ///< and when it is through with it.
  float sent = 0;     ///< The bytes that each of its cores sends for each input.
  float sending = 0;  ///< What those take of its firmware if it reorders, but for the windows.
  WindowedTime slowest_reader;
  float spare_l1 = 0;
};

/// The totals of a partial assignment.
struct EpochForecast {
  int cores = 0;
  double period = 0;
  double feared = 0;      ///< The period with the margin for streams that were never timed.
  double dram_bytes = 0;  ///< For each input.
  double pcie_bytes = 0;
  double prologue_bytes = 0;
  double latency = 0;
  double friction = 0;  ///< Cycles that stand for risks and side effects, to break near ties.
};

/// Predicts the cost of an epoch op by op, far faster than a trial measures it. It only ranks
/// assignments: whatever is kept has been tried in full.
class Forecaster {
 public:
  Forecaster(const MappingProblem& problem, const CandidateTable& table, LinkTable& links,
             Segment segment, const SegmentWiring& wiring);

  /// Gives the op at `position` its candidate. `ops` holds the earlier ops, and is updated.
  /// `spare_cores` may go to NOPs.
  void extend(std::span<OpForecast> ops, EpochForecast& totals, int position, int candidate,
              int spare_cores);

  [[nodiscard]] double cycles(const EpochForecast& totals) const;

 private:
  struct Arrival {
    double ready = 0;  ///< When the consumer has what its first slice needs.
    double first = 0;  ///< When it has anything.
    double last = 0;   ///< When it has all.
    double gathering = 0;
    bool queued = false;
  };

  Arrival connect(std::span<OpForecast> ops, EpochForecast& totals, int position,
                  const SegmentWiring::Inner& edge);
  StreamLoad add_reader(OpForecast& producer, NodeId id, const Candidate& maker,
                        const Candidate::Read& read, const Link& link) const;
  void write_results(OpForecast& op, EpochForecast& totals, int position) const;
  /// The slowest of the streams that leave `op`, if a window holds `slices`.
  [[nodiscard]] double outflow_cycles(const OpForecast& op, int all_slices, int slices,
                                      double window_price) const;
  /// The slices in a window, from `least` up, with which `op` loses least time.
  [[nodiscard]] int best_window(const OpForecast& op, int position, int least, double period) const;
  void buffer_join(std::span<OpForecast> ops, EpochForecast& totals, int position,
                   const SegmentWiring::Inner& edge, double wait, int& spare_cores);
  void spill(EpochForecast& totals, NodeId producer, const Candidate& maker,
             const Candidate::Read& read) const;
  [[nodiscard]] const Candidate& chosen(std::span<const OpForecast> ops, int position) const;
  [[nodiscard]] double block_bytes(NodeId id, const Candidate& candidate) const;

  const MappingProblem& problem_;
  const Target& target_;
  const Tuning& tuning_;
  RuntimeLimits limits_;
  const CandidateTable& table_;
  LinkTable& links_;
  Segment segment_;
  const SegmentWiring& wiring_;
  double inputs_;
  double dram_bandwidth_;
  double l1_;
  std::vector<Arrival> arrivals_;
};

}  // namespace tw
