#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "balancer/candidates/candidate_table.h"

namespace tw {

/// How one candidate of a producer gets on with one of its consumer, inside an epoch.
struct Link {
  /// The t-slices that the producer must hold for the edge to be legal. With 0 none will do, and
  /// the edge has to go through a queue.
  int held_slices = 0;
  int turns = 1;          ///< The consumer's cores that a streamed stack serves one after another.
  bool stacks = false;    ///< Then not every larger number of slices will do.
  bool in_order = false;  ///< Each core's tiles go to one reader, as they are made.
  int first_slices = 1;   ///< The producer's t-slices that the consumer's first one needs.
  int run_tiles = 1;      ///< The tiles that travel as one piece. An estimate.
  int fan_in = 1;         ///< The producer's cores that one of the consumer's reads. An estimate.
  int fan_out = 1;        ///< The streams that leave one of the producer's cores. An estimate.
};

/// The product of the factors by which `tms` stack, if that divides `slices`; else all of them.
[[nodiscard]] int stacked_slices(const Tms& tms, int slices);

/// Works out links on demand and remembers them by the classes of their ops. For one thread.
class LinkTable {
 public:
  LinkTable(const MappingProblem& problem, const CandidateTable& table)
      : problem_(problem), table_(table) {}

  /// `from` and `to` index the candidates of the edge's producer and consumer.
  /// The producer holds a multiple of `slices`, which divides its t.
  [[nodiscard]] Link between(const EdgeKey& edge, int from, int to, int slices = 1);

 private:
  struct Entry {
    std::uint64_t key = 0;  ///< 0 while it is free.
    Link link;
  };

  [[nodiscard]] Entry& entry_for(std::uint64_t key);
  [[nodiscard]] Link work_out(const EdgeKey& edge, int from, int to, int slices);
  [[nodiscard]] Link with_stacks_held(const EdgeKey& edge, const Candidate& producer, int to,
                                      const Tms& tms, int least);

  const MappingProblem& problem_;
  const CandidateTable& table_;
  /// Open addressing: the beam asks millions of times, and a map's nodes miss the cache.
  std::vector<Entry> entries_ = std::vector<Entry>(1024);
  std::size_t used_ = 0;
  std::unordered_map<std::uint64_t, std::unique_ptr<BuiltEpoch>>
      probes_;  // Consumers, each alone in an epoch.
};

}  // namespace tw
