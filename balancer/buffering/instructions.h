#pragma once

#include <string_view>
#include <vector>

#include "ir/dataflow.h"
#include "ir/schedule.h"

namespace tw {

/// Joins `buffer` with what `buffers` holds for `edge`, in the order none < NOPs < queue. The join
/// is commutative, associative and idempotent, so neither order nor repetition changes a result.
void merge_buffer(EdgeBuffers& buffers, EdgeKey edge, EdgeBuffer buffer);

/// Merges into `plan` those of `buffers` that have both ends in it. An edge that leaves the epoch
/// is a queue already, which outranks any NOP. Every queue gets room for the whole microbatch.
void add_buffers_within(EpochPlan& plan, const EdgeBuffers& buffers, int microbatch);

/// One end of an instruction as it arrives, when it may still name an inserted NOP.
struct EdgeEnd {
  std::vector<NodeId> nodes;       ///< Sorted.
  std::vector<EdgeKey> nop_edges;  ///< Sorted. The original edges that run through the NOP.
};

/// The original edges that run through the NOP of this name, or none if it is no such name. Only
/// `plan` can tell which readers share a NOP of a fan-out tree.
[[nodiscard]] std::vector<EdgeKey> edges_through_nop(std::string_view name,
                                                     const Dataflow& dataflow,
                                                     const EpochPlan& plan = {});

/// The original edges that an instruction between these two ends means.
[[nodiscard]] std::vector<EdgeKey> edges_between(const EdgeEnd& from, const EdgeEnd& to,
                                                 const Dataflow& dataflow);

}  // namespace tw
