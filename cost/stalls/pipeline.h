#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "arch/target.h"
#include "cost/flows.h"
#include "cost/stalls/event_graph.h"
#include "ir/epoch.h"
#include "ir/ops/kernel_walk.h"

namespace tw {

/// Who waits for whom in one epoch, with buffers whose sizes can be changed.
///
/// An op's output buffer is two pages of `buf_size_mb / 2` t-slices. A page opens for sending when
/// it is full and the one before it is done. It is done, and free, when every reader has had room
/// for all that it wants of it. So a fork serves its readers in lockstep, and only the readers'
/// input buffers let one branch run ahead of another. A queue takes every page at once and passes
/// on whole inputs.
class Pipeline {
 public:
  /// What the netlist does not say about an op.
  struct OpFacts {
    Cycles pace;
    Cycles sending;               ///< What its firmware takes to send one input.
    std::span<const Flow> flows;  ///< Its own part of `epoch_flows`.
  };

  /// An input buffer that another op fills.
  struct Channel {
    int producer = 0;
    Use reader;
    std::int64_t granule_tiles = 1;
    std::int64_t granules_per_input = 1;
    std::int64_t capacity = 1;  ///< In granules.
  };

  /// A ring of waits. Growing any of its channels loosens it; one without channels is the ops' own.
  struct Ring {
    std::vector<int> channels;
    std::int64_t inputs_back = 0;  ///< 0 for a deadlock.
    Cycles delay;
    /// It stays on one edge, whose reader wants the pages otherwise than they come. A NOP would
    /// send the same pages, so cannot help.
    bool within_one_edge = false;
  };

  /// Each op's page must divide its t, and each queue must hold the whole microbatch.
  Pipeline(const Epoch& epoch, std::span<const OpFacts> facts, const Target& target);

  [[nodiscard]] const std::vector<Channel>& channels() const { return channels_; }
  /// After shrinking, call `find_deadlock` again.
  void resize(int channel, std::int64_t capacity);

  [[nodiscard]] std::optional<Ring> find_deadlock();
  // These two need a pipeline in which `find_deadlock` has found nothing.
  using Loosen = std::function<bool(const Ring&, Cycles period)>;
  /// What `inputs` lose to the rings that cannot keep to `period`, and that `loosen` does not mend.
  [[nodiscard]] Cycles steady_stalls(Cycles period, int inputs, const Loosen& loosen);
  /// How much later the first input is through than it would be with endless input buffers.
  [[nodiscard]] Cycles first_input_stall() const;

 private:
  using Event = EventGraph::Event;
  using Moment = EventGraph::Moment;

  /// One op. Its kernel can be held up only at its gates, and runs evenly between them.
  struct Stage {
    KernelWalk walk;
    double cycles_per_tick = 0;
    std::vector<Tick> gates;
    int pages = 1;
    Event first_gate = 0;
    Event first_opened = 0;
    Event first_done = 0;

    [[nodiscard]] Event gate_at(Tick tick) const;
    [[nodiscard]] Moment reaching(Tick tick, int inputs_back) const;
  };

  /// One reader's share of one page.
  struct Delivery {
    int page = 0;
    std::int64_t first_granule = 0;
    std::int64_t last_granule = 0;
    Cycles duration;
  };

  /// The edge that a Channel stands on, or one that goes through a queue.
  struct Link {
    int producer = 0;
    Use reader;
    Cycles granule_time;
    Cycles latency;
    std::vector<Delivery> deliveries;
    EventGraph::WaitId first_room_wait = 0;
  };

  /// The edge along which a wait leads from one op to another.
  struct Crossing {
    static constexpr int kNone = -1;
    static constexpr int kQueue = -2;
    int channel = kNone;
  };

  void add_stage(const Epoch& epoch, int index, const OpFacts& facts, const Target& target);
  void add_channel(const Flow& flow, Cycles pace, const Target& target);
  void add_crossing(int channel, Event waiter, Moment awaited);
  void add_page_waits(const EpochOp& op, const Stage& stage, const OpFacts& facts);
  [[nodiscard]] const Holds& holds_of(Use reader) const;
  [[nodiscard]] Moment room_for(int channel, const Delivery& delivery) const;
  [[nodiscard]] std::optional<Ring> describe(const std::optional<EventGraph::Ring>& ring) const;

  EventGraph graph_;
  std::vector<Stage> stages_;
  std::vector<Channel> channels_;
  std::vector<Link> links_;  // For each channel.
  // The waits for room come last, so that they can be left out.
  EventGraph::WaitId first_room_wait_ = 0;
  std::vector<Crossing> crossings_;  // By wait.
};

}  // namespace tw
