#include "balancer/search/forecast.h"

#include <algorithm>
#include <cmath>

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
  const double period =
      std::max({totals.period, dram, totals.pcie_bytes / target_.host.bandwidth.bytes_per_cycle});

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
  const double result_bytes = block_bytes(id, self) * self.blocking.t;
  OpForecast& op = ops[position];
  op = {.candidate = candidate,
        .forks = wires.writes,
        .sent = static_cast<float>(result_bytes * wires.writes)};

  const auto dram_readers =
      static_cast<double>(wires.queued.size()) + (self.constant_reads > Bytes{} ? 1 : 0);
  op.spare_l1 = static_cast<float>(
      l1_ - self.l1.real() - (limits_.dram_reader_l1.real() * dram_readers) - kOtherPipeBytes);
  if (op.spare_l1 < 0) totals.friction += inputs_ * totals.period;

  totals.cores += self.cores;
  totals.prologue_bytes += self.prologue.real();
  totals.dram_bytes += self.constant_reads.real() + (result_bytes * self.cores * wires.writes);
  totals.period = std::max(totals.period, self.pace.real());
  // A buffer lies in one channel.
  if (wires.writes > 0)
    totals.period =
        std::max(totals.period, result_bytes * self.cores /
                                    static_cast<double>(spill_blocking(self.blocking).grid.area()) /
                                    target_.dram.channel_bandwidth.bytes_per_cycle);
  for (const int operand : wires.queued) {
    const HostTensor* host = problem_.dataflow.nodes[problem_.op(id).operands[operand].from].host();
    (host != nullptr && host->memory == Memory::host ? totals.pcie_bytes : totals.dram_bytes) +=
        self.reads[operand].from_queue.real();
  }

  const double slice = self.pace.real() / self.blocking.t;
  double first_result = slice;
  arrivals_.clear();
  for (const SegmentWiring::Inner& edge : wires.inner) {
    const Arrival& arrival = arrivals_.emplace_back(connect(ops, totals, position, edge));
    first_result = std::max({first_result, arrival.ready, arrival.first + slice});
  }
  op.start = static_cast<float>(first_result - slice);
  totals.latency = std::max(totals.latency, op.start + self.pace.real());
  totals.friction += tuning_.slice_price * slice;

  for (std::size_t index = 0; index < wires.inner.size(); ++index) {
    if (wires.inner[index].joins && !arrivals_[index].queued) {
      buffer_join(ops, totals, position, wires.inner[index], op.start - arrivals_[index].first,
                  spare_cores);
    }
  }
}

Forecaster::Arrival Forecaster::connect(std::span<OpForecast> ops, EpochForecast& totals,
                                        int position, const SegmentWiring::Inner& edge) {
  const NodeId from = segment_[edge.producer];
  OpForecast& producer = ops[edge.producer];
  const Candidate& maker = chosen(ops, edge.producer);
  const Candidate::Read& read = chosen(ops, position).reads[edge.operand];
  const Link link = links_.between({from, segment_[position], edge.operand}, producer.candidate,
                                   ops[position].candidate);
  const double slice = maker.pace.real() / maker.blocking.t;

  const double more_l1 =
      2 * std::max(0, link.held_slices - producer.held_slices) * block_bytes(from, maker);
  if (link.held_slices == 0 || more_l1 > std::max(0.0F, producer.spare_l1)) {
    spill(totals, from, maker, read);
    const double whole = producer.start + maker.pace.real();
    return {whole, whole, true};
  }
  producer.spare_l1 -= static_cast<float>(more_l1);
  producer.held_slices = std::max(producer.held_slices, link.held_slices);
  producer.forks += link.fan_out;
  producer.sent += static_cast<float>(read.total.real() / maker.cores);
  if (producer.forks > target_.core.fork_streams)
    totals.friction += inputs_ * totals.period *
                       (link.fan_out > target_.core.fork_streams ? 1 : tuning_.fork_price);

  const double tiles =
      read.into_core.real() / tile_bytes(problem_.dataflow.nodes[from].format).real();
  const double setups = target_.noc.run_setup * tiles / link.run_tiles;
  const Bandwidth in = link.fan_in > 1 ? target_.noc.gather : target_.noc.stream;
  totals.period =
      std::max({totals.period, link.turns * ((read.into_core.real() / in.bytes_per_cycle) + setups),
                producer.sent / target_.noc.link.bytes_per_cycle});
  // Tiles that many cores exchange crowd the NoC and lengthen the stream programs.
  totals.friction += tuning_.exchange_price * totals.period * (link.fan_in + link.fan_out);
  // Flows share links, so each is charged a little for how near it comes to filling one.
  const double link_share = std::max(read.into_core.real(), read.total.real() / maker.cores) /
                            target_.noc.link.bytes_per_cycle / totals.period;
  totals.friction += tuning_.link_price * inputs_ * totals.period * link_share * link_share;
  if (link.in_order) {
    const double ublock =
        producer.start +
        (slice * (problem_.op(from).kind == OpKind::matmul ? 1 : 1.0 / maker.blocking.mblock.rows));
    return {ublock, ublock, false, true};
  }
  return {producer.start + (slice * std::max(producer.held_slices, link.first_slices)),
          producer.start + (slice * producer.held_slices)};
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
