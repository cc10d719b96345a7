#pragma once

#include <vector>

#include "balancer/candidates/links.h"
#include "balancer/search/segment_wiring.h"

namespace tw {

/// What has been decided for one op of a partial assignment, and what followed from it.
struct OpForecast {
  int candidate = 0;
  int held_slices = 1;
  int forks = 0;
  int nops = 0;     ///< Behind it, each on a grid like its own.
  float start = 0;  ///< When it begins on the first input.
  float sent = 0;   ///< The bytes that each of its cores sends for each input.
  float spare_l1 = 0;
};

/// The totals of a partial assignment.
struct EpochForecast {
  int cores = 0;
  double period = 0;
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
    bool queued = false;
    bool by_ublock = false;
  };

  Arrival connect(std::span<OpForecast> ops, EpochForecast& totals, int position,
                  const SegmentWiring::Inner& edge);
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
