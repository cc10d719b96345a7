#pragma once

#include <memory>

#include "cost/runtime.h"
#include "ir/epoch.h"
#include "ir/schedule.h"

namespace tw {

/// How ops of other epochs were configured, which sets the blocking of the queues they wrote.
/// Indexed by NodeId; where it is null, a typical blocking is assumed.
using EarlierConfigs = std::vector<const OpConfig*>;

[[nodiscard]] EarlierConfigs configs_of(const Schedule& schedule, const Dataflow& dataflow);

struct BuildContext {
  const Dataflow* dataflow = nullptr;
  const std::vector<Readers>* readers = nullptr;  ///< `readers_of` it.
  const Platform* target = nullptr;
  int microbatch = 1;
  const EarlierConfigs* earlier = nullptr;  ///< May be null.
};

/// Where an op of a BuiltEpoch came from.
struct Provenance {
  NodeId node = 0;                 ///< For an inserted NOP, the producer that it copies.
  std::optional<EdgeKey> buffers;  ///< For an inserted NOP, the edge that it stands on.
  std::optional<int> place;        ///< Its place in that edge's chain; nothing if edges share it.
};

/// The ops and queues of one epoch, joined by index. Names serve only as labels in messages: what
/// is inserted gets its own when it is emitted.
struct BuiltEpoch {
  struct Store {
    enum class Purpose : std::uint8_t { host, encoding, spill, buffer, output };
    Queue queue;
    Purpose purpose = Purpose::host;
    EdgeKey edge;  ///< Whose tiles it holds. Only a buffer's has more than its producer.
    bool written = false;
    bool prologue = false;
  };

  BuiltEpoch() = default;
  BuiltEpoch(const BuiltEpoch&) = delete;
  BuiltEpoch& operator=(const BuiltEpoch&) = delete;

  OpGraph graph;  ///< Producers first.
  std::vector<Provenance> provenance;
  std::vector<FusedOp> definitions;
  std::vector<Store> stores;
  Epoch epoch;  ///< Points into the members above.
};

/// Null when a sparse matmul has no encoding under its config.
[[nodiscard]] std::unique_ptr<BuiltEpoch> build_epoch(const EpochPlan& plan,
                                                      const BuildContext& context);

}  // namespace tw
