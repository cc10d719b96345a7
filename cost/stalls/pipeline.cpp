#include "cost/stalls/pipeline.h"

#include <algorithm>
#include <utility>

#include "cost/kernel_buffers.h"
#include "cost/stalls/page_reads.h"
#include "cost/traffic/edge.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace tw {
namespace {

/// A ring that is slower than the period by less than one part in this many is left alone.
constexpr int kPaceTolerance = 200;

/// The op of `epoch` that writes the queue of `source`, if any.
std::optional<int> writer_of(const Epoch& epoch, const Source& source) {
  if (source.queue == nullptr || source.queue->fed_by_host()) return std::nullopt;
  for (int index = 0; std::cmp_less(index, epoch.ops.size()); ++index) {
    if (std::ranges::count(epoch.ops[index].sinks, source.queue) > 0) return index;
  }
  return std::nullopt;
}

std::int64_t granules_per_input(const EpochOp& op, int index) {
  const Operand& operand = op.op->operands[index];
  if (operand.kernel_broadcast > 0) return operand.kernel_broadcast_per_t ? op.op->blocking.t : 1;
  return ceil_div(operand_scan(op, index).blocking.tiles_per_cell(), input_granule(op, index));
}

}  // namespace

Pipeline::Event Pipeline::Stage::gate_at(Tick tick) const {
  return first_gate + static_cast<int>(std::ranges::lower_bound(gates, tick) - gates.begin());
}

Pipeline::Moment Pipeline::Stage::reaching(Tick tick, int inputs_back) const {
  const Event gate = gate_at(tick) - 1;
  // Rounding both ends makes the stretches of one input add up to exactly its pace.
  const auto time = [&](Tick at) {
    return Cycles{static_cast<std::int64_t>(static_cast<double>(at) * cycles_per_tick)};
  };
  return {gate, inputs_back, time(tick) - time(gates[gate - first_gate])};
}

Pipeline::Pipeline(const Epoch& epoch, std::span<const OpFacts> facts, const Target& target) {
  stages_.reserve(epoch.ops.size());
  for (int index = 0; std::cmp_less(index, epoch.ops.size()); ++index) {
    add_stage(epoch, index, facts[index], target);
  }
  first_room_wait_ = graph_.wait_count();
  for (int channel = 0; std::cmp_less(channel, links_.size()); ++channel) {
    Link& link = links_[channel];
    link.first_room_wait = graph_.wait_count();
    for (const Delivery& delivery : link.deliveries) {
      add_crossing(channel, stages_[link.producer].first_done + delivery.page,
                   room_for(channel, delivery));
    }
  }
  crossings_.resize(graph_.wait_count());
}

void Pipeline::add_stage(const Epoch& epoch, int index, const OpFacts& facts,
                         const Target& target) {
  const EpochOp& op = epoch.ops[index];
  const int slices = buffered_slices(*op.op);
  ensure(op.op->blocking.t % slices == 0, "a page of an output buffer spans several inputs");

  const std::size_t first_link = links_.size();
  std::vector<std::int64_t> counts(op.sources.size());
  std::vector<std::pair<int, Use>> queued;  // With the op that writes the queue.
  for (int operand = 0; std::cmp_less(operand, op.sources.size()); ++operand) {
    if (op.sources[operand].op != nullptr) {
      add_channel(*std::ranges::find(facts.flows, operand, &Flow::operand), facts.pace, target);
      counts[operand] = channels_.back().granules_per_input;
    } else if (const std::optional<int> writer = writer_of(epoch, op.sources[operand])) {
      queued.emplace_back(*writer, Use{index, operand});
      counts[operand] = granules_per_input(op, operand);
    }
  }
  const std::span<const Link> links = std::span(links_).subspan(first_link);

  Stage& stage = stages_.emplace_back(walk_kernel(op, counts));
  stage.cycles_per_tick = facts.pace.real() / static_cast<double>(stage.walk.length);
  stage.pages = op.op->blocking.t / slices;
  stage.gates = {0};
  for (int slice = 0; slice < op.op->blocking.t; slice += slices) {
    stage.gates.push_back(stage.walk.slices[slice].from);
  }
  for (const Link& link : links) {
    for (const Delivery& delivery : link.deliveries) {
      stage.gates.push_back(holds_of(link.reader)[delivery.first_granule].from);
    }
  }
  for (const auto& [writer, reader] : queued) stage.gates.push_back(holds_of(reader)[0].from);
  std::ranges::sort(stage.gates);
  stage.gates.erase(std::ranges::unique(stage.gates).begin(), stage.gates.end());

  stage.first_gate = graph_.add_events(static_cast<int>(stage.gates.size()));
  stage.first_opened = graph_.add_events(stage.pages);
  stage.first_done = graph_.add_events(stage.pages);
  for (const Tick gate : stage.gates) {
    graph_.add_wait(stage.gate_at(gate),
                    gate > 0 ? stage.reaching(gate, 0) : stage.reaching(stage.walk.length, 1));
  }
  add_page_waits(op, stage, facts);
  for (const Link& link : links) {
    const auto channel = static_cast<int>(&link - links_.data());
    const Stage& producer = stages_[link.producer];
    for (const Delivery& delivery : link.deliveries) {
      const Event opened = producer.first_opened + delivery.page;
      add_crossing(channel, stage.gate_at(holds_of(link.reader)[delivery.first_granule].from),
                   {opened, 0, link.latency + std::min(link.granule_time, delivery.duration)});
      graph_.add_wait(producer.first_done + delivery.page, {opened, 0, delivery.duration});
    }
  }
  for (const auto& [writer, reader] : queued) {
    add_crossing(
        Crossing::kQueue, stage.gate_at(holds_of(reader)[0].from),
        {stages_[writer].first_done + stages_[writer].pages - 1, 0, target.dram.latency * 2});
  }
}

void Pipeline::add_channel(const Flow& flow, Cycles pace, const Target& target) {
  const EpochOp& op = *flow.op;
  const Use reader{flow.op_index, flow.operand};
  const Operand& operand = op.op->operands[reader.operand];
  const Source& source = op.sources[reader.operand];
  const Blocking scan = operand_scan(op, reader.operand).blocking;
  const std::int64_t granule = input_granule(op, reader.operand);
  const std::int64_t granules = granules_per_input(op, reader.operand);
  channels_.push_back({source.op_index, reader, granule, granules,
                       input_buffer_tiles(op, reader.operand) / granule});

  const auto time_for = [&](std::int64_t tiles) {
    return Cycles{static_cast<std::int64_t>(static_cast<double>(tiles) * flow.cycles_per_tile)};
  };
  Link& link = links_.emplace_back(source.op_index, reader);
  link.granule_time = time_for(granule);
  link.latency = target.noc.hop * ((target.noc.size.rows + target.noc.size.cols) / 2);
  // One granule of a kernel broadcast stands for many of the tiles that are scanned.
  const std::int64_t scanned = ceil_div(scan.tiles_per_cell(), granules);
  const std::vector<PageRead> reads =
      page_reads(source.blocking().shape(), buffered_slices(*source.op), operand.tms, scan);
  link.deliveries.reserve(reads.size());
  // Where pages go to different cores their deliveries overlap, so together they keep to the pace.
  std::int64_t serial_tiles = 0;
  for (const PageRead& read : reads) serial_tiles += read.most_tiles * granule / scanned;
  const double overlap = std::max(1.0, time_for(serial_tiles).real() / pace.real());
  for (int page = 0; std::cmp_less(page, reads.size()); ++page) {
    const auto [begin, end, tiles] = reads[page];
    if (tiles == 0) continue;
    link.deliveries.push_back(
        {page, begin / scanned, (end - 1) / scanned,
         Cycles{static_cast<std::int64_t>(time_for(tiles * granule / scanned).real() / overlap)}});
  }
}

void Pipeline::add_crossing(int channel, Event waiter, Moment awaited) {
  crossings_.resize(graph_.add_wait(waiter, awaited));
  crossings_.push_back({channel});
}

void Pipeline::add_page_waits(const EpochOp& op, const Stage& stage, const OpFacts& facts) {
  const std::int64_t slices = buffered_slices(*op.op);
  const auto done = [&](int page) {
    const int inputs_back = ceil_div(std::max(0, -page), stage.pages);
    return Moment{stage.first_done + page + (inputs_back * stage.pages), inputs_back};
  };
  Cycles writing = facts.sending;
  for (const Flow& flow : facts.flows) {
    if (flow.is_write()) writing = std::max(writing, whole_cycles(flow.stream_cycles()));
  }
  for (int page = 0; page < stage.pages; ++page) {
    const Hold room{stage.walk.slices[page * slices].from,
                    stage.walk.slices[((page + 1) * slices) - 1].until};
    const Event opened = stage.first_opened + page;
    graph_.add_wait(stage.gate_at(room.from), done(page - std::min(2, op.op->buf_size_mb)));
    graph_.add_wait(opened, stage.reaching(room.until, 0));
    graph_.add_wait(opened, done(page - 1));
    graph_.add_wait(stage.first_done + page, {opened, 0, writing / stage.pages});
  }
}

const Holds& Pipeline::holds_of(Use reader) const {
  return stages_[reader.op_index].walk.granules[reader.operand];
}

/// The last granule of a page fits once the reader has freed the one a whole buffer before it.
Pipeline::Moment Pipeline::room_for(int channel, const Delivery& delivery) const {
  const Channel& buffer = channels_[channel];
  const std::int64_t freed = delivery.last_granule - buffer.capacity;
  const std::int64_t back = ceil_div(std::max<std::int64_t>(0, -freed), buffer.granules_per_input);
  const Tick tick = holds_of(buffer.reader)[freed + (back * buffer.granules_per_input)].until;
  Moment moment = stages_[buffer.reader.op_index].reaching(tick, static_cast<int>(back));
  moment.delay += std::min(links_[channel].granule_time, delivery.duration);
  return moment;
}

void Pipeline::resize(int channel, std::int64_t capacity) {
  channels_[channel].capacity = capacity;
  EventGraph::WaitId wait = links_[channel].first_room_wait;
  for (const Delivery& delivery : links_[channel].deliveries) {
    graph_.change_wait(wait++, room_for(channel, delivery));
  }
}

std::optional<Pipeline::Ring> Pipeline::describe(
    const std::optional<EventGraph::Ring>& ring) const {
  if (!ring) return std::nullopt;
  Ring described{.inputs_back = ring->inputs_back, .delay = ring->delay};
  for (const EventGraph::WaitId wait : ring->waits) {
    if (wait >= first_room_wait_) described.channels.push_back(crossings_[wait].channel);
  }
  described.within_one_edge =
      !described.channels.empty() && std::ranges::all_of(ring->waits, [&](auto wait) {
        const int channel = crossings_[wait].channel;
        return channel == Crossing::kNone || channel == described.channels.front();
      });
  return described;
}

std::optional<Pipeline::Ring> Pipeline::find_deadlock() { return describe(graph_.find_deadlock()); }

// Each turn grows a channel or slows the pace to a ring's own, and a channel that holds enough
// inputs lies on no slow ring, so this ends.
Cycles Pipeline::steady_stalls(Cycles period, int inputs, const Loosen& loosen) {
  Cycles pace = period + (period / kPaceTolerance);
  Cycles stalls;
  while (const std::optional<Ring> ring = describe(graph_.find_slow_ring(pace))) {
    if (loosen(*ring, pace)) continue;
    pace = {ceil_div(ring->delay.count, ring->inputs_back)};
    const std::int64_t laps = (inputs - 1) / ring->inputs_back;
    stalls = std::max(stalls, (ring->delay - period * ring->inputs_back) * laps);
  }
  return stalls;
}

Cycles Pipeline::first_input_stall() const {
  return graph_.first_input_time(graph_.wait_count()) - graph_.first_input_time(first_room_wait_);
}

}  // namespace tw
