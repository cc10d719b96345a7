#include "balancer/alternatives.h"

#include <set>
#include <utility>

#include "balancer/candidates/candidate_table.h"

namespace tw {

Alternatives alternatives_of(const MappingProblem& problem, const CandidateTable& table) {
  Alternatives found;
  for (NodeId id = 0; std::cmp_less(id, problem.dataflow.nodes.size()); ++id)
    found.list_of.push_back(table.class_of(id));
  for (int index = 0; index < table.classes(); ++index) {
    std::vector<Alternative>& list = found.lists.emplace_back();
    std::set<Extent> grids;
    for (const Candidate& candidate : table.of_class(index)) {
      const OpConfig& config = candidate.config;
      if (!grids.insert(config.grid).second) continue;
      list.push_back({config.grid, candidate.blocking.mblock, config.ublock, config.streaming,
                      config.u_kt, candidate.constant_reads == Bytes{}, candidate.pace,
                      candidate.l1});
    }
  }
  return found;
}

}  // namespace tw
