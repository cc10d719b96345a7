#include "balancer/search/forecast.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "cost/stream_time.h"
#include "ir/mapping/queue_blocking.h"

namespace tw {
namespace {

/// About what a core's other pipes take of its L1. A trial measures it exactly.
constexpr double kOtherPipeBytes = 8 * 1024;

}  // namespace

Forecaster::Forecaster(const MappingProblem& problem, const CandidateTable& table, LinkTable& links,
                       Segment segment, const SegmentWiring& wiring)
    : problem_(problem),
      target_(problem.target),
      tuning_(problem.tuning),
      limits_(problem.target.runtime->limits()),
      table_(table),
      links_(links),
      segment_(segment),
      wiring_(wiring),
      inputs_(problem.inputs_of(segment.front())),
      dram_bandwidth_(problem.target.dram.bytes_per_cycle()),
      l1_(target_.core.l1_usable.real() - (limits_.tile_size_l1.real() * (wiring.tile_sizes - 1))) {
}

double Forecaster::cycles(const EpochForecast& totals) const {
  const double dram = totals.dram_bytes / dram_bandwidth_;
  const double period = std::max({totals.period, totals.feared, dram,
                                  totals.pcie_bytes / target_.host.bandwidth.bytes_per_cycle});

  return (inputs_ * (period + (tuning_.dram_price * dram))) +
         (totals.prologue_bytes / dram_bandwidth_) + std::max(0.0, totals.latency - period) +
         totals.friction;
}

const Candidate& Forecaster::chosen(std::span<const OpForecast> ops, int position) const {
  return table_.of(segment_[position])[ops[position].candidate];
}

double Forecaster::block_bytes(NodeId id, const Candidate& candidate) const {
  return (tile_bytes(problem_.dataflow.nodes[id].format) * candidate.blocking.block().area())
      .real();
}

void Forecaster::extend(std::span<OpForecast> ops, EpochForecast& totals, int position,
                        int candidate, int spare_cores) {
  const NodeId id = segment_[position];
  const Candidate& self = table_.of(id)[candidate];
  const SegmentWiring::Op& wires = wiring_.ops[position];
  OpForecast& op = ops[position];
  op = {.candidate = candidate};

  const auto dram_readers =
      static_cast<double>(wires.queued.size()) + (self.constant_reads > Bytes{} ? 1 : 0);
  op.spare_l1 = static_cast<float>(
      l1_ - self.l1.real() - (limits_.dram_reader_l1.real() * dram_readers) - kOtherPipeBytes);
  if (op.spare_l1 < 0) totals.friction += inputs_ * totals.period;

  totals.cores += self.cores;
  totals.prologue_bytes += self.prologue.real();
  totals.dram_bytes += self.constant_reads.real();
  double pace = self.pace.real();
  for (const int operand : wires.queued) {
    const HostTensor* host = problem_.dataflow.nodes[problem_.op(id).operands[operand].from].host();
    (host != nullptr && host->memory == Memory::host ? totals.pcie_bytes : totals.dram_bytes) +=
        self.reads[operand].from_queue.real();
    pace = std::max(pace, self.reads[operand].queue_time.real());
  }
  totals.period = std::max(totals.period, pace);
  if (wires.writes > 0) write_results(op, totals, position);

  const double slice = pace / self.blocking.t;
  double first_result = slice;
  double last_arrival = 0;
  double gathering = self.gathering.real();
  arrivals_.clear();
  for (const SegmentWiring::Inner& edge : wires.inner) {
    const Arrival& arrival = arrivals_.emplace_back(connect(ops, totals, position, edge));
    first_result = std::max({first_result, arrival.ready, arrival.first + slice});
    last_arrival = std::max(last_arrival, arrival.last);
    gathering += arrival.gathering;
  }
  totals.period = std::max(totals.period, gathering);
  op.start = static_cast<float>(first_result - slice);
  op.finish = static_cast<float>(std::max(op.start + pace, last_arrival));
  totals.latency = std::max<double>(totals.latency, op.finish);
  totals.friction += tuning_.slice_price * slice;

  for (std::size_t index = 0; index < wires.inner.size(); ++index) {
    if (wires.inner[index].joins && !arrivals_[index].queued) {
      buffer_join(ops, totals, position, wires.inner[index], op.start - arrivals_[index].first,
                  spare_cores);
    }
  }
}

void Forecaster::write_results(OpForecast& op, EpochForecast& totals, int position) const {
  const NodeId id = segment_[position];
  const Candidate& self = table_.of(id)[op.candidate];
  const int writes = wiring_.ops[position].writes;
  const double bytes = block_bytes(id, self) * self.blocking.t;
  const auto buffers = static_cast<int>(spill_blocking(self.blocking).grid.area() / self.cores);
  op.forks = writes * buffers;
  op.reorders = buffers > 1 && !problem_.readers[id].operands.empty();
  op.sent = static_cast<float>(bytes * writes);
  op.sending = op.sent / static_cast<float>(target_.firmware.reorder.bytes_per_cycle);
  totals.dram_bytes += bytes * self.cores * writes;
  // A buffer lies in one bank.
  const double through_bank = bytes / buffers / target_.dram.channel_bandwidth.bytes_per_cycle;
  totals.period = std::max(totals.period, through_bank);
  if (!problem_.readers[id].operands.empty())
    totals.friction +=
        tuning_.bank_price * inputs_ * std::max(0.0, through_bank - (totals.period / 2));
  op.held_slices = best_window(op, position, 1, totals.period);
  op.spare_l1 -= static_cast<float>(2 * (op.held_slices - 1) * block_bytes(id, self));
  totals.period = std::max(totals.period, outflow_cycles(op, self.blocking.t, op.held_slices, 1));
}

double Forecaster::outflow_cycles(const OpForecast& op, int all_slices, int slices,
                                  double window_price) const {
  const double windows = window_price * all_slices / slices;
  if (!op.reorders || target_.firmware.window == 0)
    return std::max(op.slowest_reader.with(windows), op.sent / target_.noc.link.bytes_per_cycle);
  const FirmwareSpec& firmware = target_.firmware;
  return (windows * firmware.window) +
         std::max(op.slowest_reader.with(windows),
                  op.sending + (windows * firmware.fork * (op.forks - 1)));
}

int Forecaster::best_window(const OpForecast& op, int position, int least, double period) const {
  if (!op.reorders) return least;
  const NodeId id = segment_[position];
  const Candidate& self = table_.of(id)[op.candidate];
  const int all = self.blocking.t;
  const double slice = self.pace.real() / all;
  const double most =
      op.held_slices + (tuning_.window_room * op.spare_l1 / (2 * block_bytes(id, self)));
  int best = least;
  double least_loss = std::numeric_limits<double>::infinity();
  for (int slices = least; slices <= all && (slices == least || slices <= most); slices += least) {
    if (all % slices != 0) continue;
    const double excess = outflow_cycles(op, all, slices, tuning_.window_price) - period;
    const double loss = (inputs_ * std::max(0.0, excess)) + (slice * slices);
    if (loss < least_loss) std::tie(best, least_loss) = std::pair(slices, loss);
    if (excess <= 0) break;
  }
  return best;
}

/// Returns what one core of the reader takes in. The cost of the windows themselves is left out,
/// since all of a producer's readers share them.
StreamLoad Forecaster::add_reader(OpForecast& producer, NodeId id, const Candidate& maker,
                                  const Candidate::Read& read, const Link& link) const {
  producer.reorders |= !link.in_order;
  const double tile = tile_bytes(problem_.dataflow.nodes[id].format).real();
  const StreamLoad load{
      producer.reorders ? StreamLoad::Source::reordered : StreamLoad::Source::in_order,
      tile,
      read.into_core.real() / tile,
      static_cast<double>(link.run_tiles),
      0,
      link.fan_in};
  StreamLoad sent = load;
  sent.source = StreamLoad::Source::reordered;
  sent.tiles = read.total.real() / tile / maker.cores;
  producer.forks += link.fan_out;
  producer.sent += static_cast<float>(sent.bytes());
  producer.sending += static_cast<float>(sender_cycles(sent, 1, 1, target_));
  WindowedTime& slowest = producer.slowest_reader;
  slowest = {std::max(slowest.fixed, static_cast<float>(link.turns * stream_cycles(load, target_))),
             std::max(slowest.each_window,
                      static_cast<float>(target_.firmware.gather_source * (link.fan_in - 1)))};
  return load;
}

Forecaster::Arrival Forecaster::connect(std::span<OpForecast> ops, EpochForecast& totals,
                                        int position, const SegmentWiring::Inner& edge) {
  const NodeId from = segment_[edge.producer];
  const EdgeKey key{from, segment_[position], edge.operand};
  OpForecast& producer = ops[edge.producer];
  const Candidate& maker = chosen(ops, edge.producer);
  const Candidate& self = chosen(ops, position);
  const Candidate::Read& read = self.reads[edge.operand];
  const auto link_with = [&](int slices) {
    return links_.between(key, producer.candidate, ops[position].candidate, slices);
  };
  const auto more_l1 = [&](int slices) {
    return 2 * (slices - producer.held_slices) * block_bytes(from, maker);
  };
  Link link = link_with(1);
  if (link.stacks && producer.held_slices > 1) link = link_with(producer.held_slices);
  int held = std::max(link.held_slices, producer.held_slices);
  if (link.held_slices == 0 || more_l1(held) > std::max(0.0F, producer.spare_l1)) {
    spill(totals, from, maker, read);
    return {producer.finish, producer.finish, producer.finish + read.queue_time.real(), 0, true};
  }

  const int slices = maker.blocking.t;
  const OpForecast before = producer;
  StreamLoad load = add_reader(producer, from, maker, read, link);
  if (const int wanted = best_window(producer, edge.producer, held, totals.period); wanted > held) {
    // A stack that fits a window no longer serves its readers in turn, so it forks to them all.
    const Link wider = link.stacks ? link_with(wanted) : link;
    const int legal = link.stacks ? wider.held_slices : wanted;
    OpForecast widened = before;
    const StreamLoad wider_load = add_reader(widened, from, maker, read, wider);
    if (legal > 0 && more_l1(legal) <= producer.spare_l1 &&
        outflow_cycles(widened, slices, legal, 1) < outflow_cycles(producer, slices, held, 1))
      std::tie(held, producer, link, load) = std::tuple(legal, widened, wider, wider_load);
  }
  producer.spare_l1 -= static_cast<float>(more_l1(held));
  producer.held_slices = held;
  const double outflow = outflow_cycles(producer, slices, held, 1);
  totals.period = std::max(totals.period, outflow);
  load.windows = static_cast<double>(slices) / held / link.turns;
  if (!is_measured(load, producer.forks, target_))
    totals.feared = std::max(totals.feared, kDoubt * outflow);

  if (producer.forks > target_.core.fork_streams)
    totals.friction += inputs_ * totals.period *
                       (link.fan_out > target_.core.fork_streams ? 1 : tuning_.fork_price);
  // Tiles that many cores exchange crowd the NoC and lengthen the stream programs.
  totals.friction += tuning_.exchange_price * totals.period * (link.fan_in + link.fan_out);
  // Flows share links, so each is charged a little for how near it comes to filling one.
  const double link_share = std::max(load.bytes(), read.total.real() / maker.cores) /
                            target_.noc.link.bytes_per_cycle / totals.period;
  totals.friction += tuning_.link_price * inputs_ * totals.period * link_share * link_share;

  const double slice = (producer.finish - producer.start) / slices;
  const double gathering = gatherer_cycles(load, target_);
  const double own_slice = self.pace.real() / self.blocking.t;
  if (!producer.reorders && problem_.op(key.consumer).kind.traits().tilewise) {
    const double rows = problem_.op(from).kind == OpKind::matmul ? 1 : maker.blocking.mblock.rows;
    const double first = producer.start + (slice / rows);
    return {producer.start + (slice * link.first_slices), first,
            std::max(producer.finish + (own_slice / self.blocking.mblock.rows), first + outflow),
            gathering};
  }
  // A window leaves once it is full, and the last one after the producer is through.
  const double sending = producer.reorders ? outflow * held / slices : 0;
  const double first = producer.start + (slice * held);
  const double last_work = std::max(own_slice, self.pace.real() * held / slices);
  return {producer.start + (slice * std::max(held, link.first_slices)) + sending,
          first + (sending / 2),
          std::max(producer.finish + (sending / 2) + last_work, first + outflow), gathering};
}

void Forecaster::spill(EpochForecast& totals, NodeId producer, const Candidate& maker,
                       const Candidate::Read& read) const {
  const double per_core = block_bytes(producer, maker) * maker.blocking.t;
  totals.dram_bytes += (per_core * maker.cores) + read.total.real();
  const double through_channel = per_core + (read.total.real() / maker.cores);
  totals.period =
      std::max(totals.period, through_channel / target_.dram.channel_bandwidth.bytes_per_cycle);
  totals.friction += totals.period;
}

/// The quick arm of a fork-join holds what its producer makes while the join waits for the slow
/// one.
void Forecaster::buffer_join(std::span<OpForecast> ops, EpochForecast& totals, int position,
                             const SegmentWiring::Inner& edge, double wait, int& spare_cores) {
  const Candidate& maker = chosen(ops, edge.producer);
  const Candidate& self = chosen(ops, position);
  const Candidate::Read& read = self.reads[edge.operand];
  const double tensors = std::min(inputs_, wait / totals.period);
  if (tensors <= 0) return;
  const double wanted = tensors * read.into_core.real();
  const double held = std::clamp<double>(ops[position].spare_l1, 0, wanted);
  ops[position].spare_l1 -= static_cast<float>(held);
  if (held >= wanted) return;

  const double block = block_bytes(segment_[edge.producer], maker);
  const double missing = (tensors * (1 - (held / wanted)) * block * maker.blocking.t) -
                         std::max(0.0F, ops[edge.producer].spare_l1) * 0.5;
  if (missing <= 0) return;
  const int nops = static_cast<int>(std::ceil(missing / (0.85 * l1_)));
  if (nops * maker.cores > spare_cores) {
    spill(totals, segment_[edge.producer], maker, read);
    return;
  }
  spare_cores -= nops * maker.cores;
  totals.cores += nops * maker.cores;
  ops[edge.producer].nops += nops;
}

}  // namespace tw
