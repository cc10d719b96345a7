#include "balancer/buffering/buffer_epoch.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "balancer/buffering/instructions.h"
#include "balancer/buffering/prefetch.h"
#include "balancer/buffering/size_trial.h"
#include "balancer/buffering/sturdy_pages.h"
#include "balancer/buffering/trial_edges.h"
#include "balancer/overrides.h"
#include "cost/traffic/edge.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

/// A loss below one part in this many of an epoch's time is not worth another trial.
constexpr int kNegligible = 100;
/// A queue passes whole inputs, which can make another branch the short one, so relief is repeated.
/// Each round outranks an instruction, which cannot go on for long.
constexpr int kMaxRounds = 8;

/// A legal trial, and the L1 buffers that it is yet to be given.
struct Buffering {
  Trial trial;
  Sizing sizing;

  [[nodiscard]] bool is_live() const { return sizing.stalls.has_value(); }
  [[nodiscard]] Cycles cost() const { return trial.cost() + sizing.stalls.value(); }
  /// The shortfalls that only a queue can meet, then all of them.
  [[nodiscard]] std::pair<std::ptrdiff_t, std::size_t> troubles() const {
    return {std::ranges::count(sizing.shortfalls, false, &Sizing::Shortfall::nops_can_help),
            sizing.shortfalls.size()};
  }
  [[nodiscard]] bool wants_relief() const {
    return !sizing.shortfalls.empty() && (!is_live() || *sizing.stalls > cost() / kNegligible);
  }
};

Bytes slice_bytes(const Op& op) {
  return tile_bytes(op.out_format, op.tile) * op.blocking.block().area();
}

class EpochBufferer {
 public:
  EpochBufferer(const TrialContext& context, const Pins* pins)
      : context_(context), pins_(pins), dataflow_(*context.dataflow), target_(*context.target) {}

  std::optional<Trial> buffer(Trial unbuffered) {
    candidates_.reserve(kMaxRounds + 2);
    const Buffering* latest = &add(std::move(unbuffered));
    if (latest->wants_relief()) {
      const Buffering* wider = try_wider_pages(*latest);
      if (wider != nullptr && wider->troubles() < latest->troubles()) latest = wider;
    }
    for (int round = 0; round < kMaxRounds && latest->wants_relief(); ++round) {
      std::optional<Trial> relieved = relieve(*latest);
      if (!relieved || (latest->is_live() && relieved->cost() >= latest->cost())) break;
      latest = &add(std::move(*relieved));
    }

    std::erase_if(candidates_, [](const Buffering& candidate) { return !candidate.is_live(); });
    while (!candidates_.empty()) {
      const auto best = std::ranges::min_element(candidates_, {}, &Buffering::cost);
      if (std::optional<Trial> trial = with_growths(std::move(*best))) return trial;
      candidates_.erase(best);
    }
    return std::nullopt;
  }

 private:
  const Buffering& add(Trial trial) {
    Sizing sizing = size_trial(trial, context_, spare_l1(trial, target_));
    return candidates_.emplace_back(std::move(trial), std::move(sizing));
  }

  /// Spends the forks' own L1: one branch may lead another by a page, so by up to one input.
  const Buffering* try_wider_pages(const Buffering& candidate) {
    const Trial& trial = candidate.trial;
    const std::vector<Bytes> spare = spare_l1(trial, target_);
    EpochPlan plan = trial.plan;
    bool widened = false;
    for (const Sizing::Shortfall& shortfall : candidate.sizing.shortfalls) {
      const Op& fork = *trial.epoch().ops[shortfall.fork].op;
      const int t = fork.blocking.t;
      // An edge that is stuck by itself comes free once a page holds all that it stacks.
      const double wanted =
          shortfall.nops_can_help ? buffered_slices(fork) + (shortfall.inputs * t) : t;
      const std::vector<int> sizes = divisors(t);
      const auto size = std::ranges::find_if(sizes, [&](int slices) { return slices >= wanted; });
      const int buf_size_mb = 2 * (size == sizes.end() ? t : *size);
      if ((shortfall.nops_can_help && shortfall.inputs >= 1) || buf_size_mb <= fork.buf_size_mb ||
          slice_bytes(fork) * (buf_size_mb - fork.buf_size_mb) > spare[shortfall.fork]) {
        continue;
      }
      int& planned = config_of(plan, trial.built->provenance[shortfall.fork].node).buf_size_mb;
      planned = std::max(planned, buf_size_mb);
      widened = true;
      merge_buffer(plan.buffers, original_edge(trial, dataflow_, shortfall.reader).value(),
                   {.reason = shortfall.reason});
    }
    if (!widened) return nullptr;
    Trial wider = try_plan(std::move(plan), context_);
    return wider.legal() ? &add(std::move(wider)) : nullptr;
  }

  /// How many results of `producer` one more NOP behind it can hold.
  [[nodiscard]] double inputs_in_nop(const Op& producer) const {
    const Bytes pipes = target_.core.l1_usable / 8;
    const Bytes free =
        target_.core.l1_usable - pipes - slice_bytes(producer) * producer.buf_size_mb;
    const double slices = std::max(0.0, free.real()) / slice_bytes(producer).real();
    return (slices + buffered_slices(producer)) / producer.blocking.t;
  }

  /// The plan with NOPs for the shortfalls that `spare_cores` can serve, and queues for the rest.
  [[nodiscard]] EpochPlan with_relief(const Buffering& candidate, std::int64_t spare_cores) const {
    const Trial& trial = candidate.trial;
    EpochPlan plan = trial.plan;
    for (const Sizing::Shortfall& shortfall : candidate.sizing.shortfalls) {
      const auto [op_index, operand] = shortfall.reader;
      const Op& producer = *trial.epoch().ops[op_index].sources[operand].op;
      const EdgeKey edge = original_edge(trial, dataflow_, shortfall.reader).value();
      const auto nops = static_cast<int>(std::ceil(shortfall.inputs / inputs_in_nop(producer)));
      const std::int64_t cores = nops * producer.blocking.grid.area();
      EdgeBuffer buffer{BufferKind::queue, trial.epoch().input_count, 0, shortfall.reason};
      if (shortfall.nops_can_help && cores <= spare_cores) {
        spare_cores -= cores;
        buffer.kind = BufferKind::nops;
        buffer.count = plan.buffers[edge].count + nops;
      }
      merge_buffer(plan.buffers, edge, buffer);
    }
    return plan;
  }

  /// Tries `plan`, and again with a lower `u_kt`, and so smaller buffers, on the ops that overflow.
  [[nodiscard]] Trial try_with_room(EpochPlan plan) const {
    Trial trial = try_plan(plan, context_);
    if (trial.faults.empty() || !trial.packs || pins_ == nullptr) return trial;
    for (const Trial::Fault& fault : trial.faults) {
      const NodeId node = trial.built->provenance[fault.op_index].node;
      const Op& op = *trial.epoch().ops[fault.op_index].op;
      const auto pin = pins_->ops.find(node);
      if (!fault.overflows_l1 || !op.kind.is<chip::Matmul>() || op.attributes.u_kt == 1 ||
          (pin != pins_->ops.end() && pin->second.u_kt)) {
        return trial;
      }
      // A divisor of the old value still divides every stack that the old one did.
      config_of(plan, node).u_kt = op.attributes.u_kt / divisors(op.attributes.u_kt)[1];
    }
    return try_plan(std::move(plan), context_);
  }

  /// The cheaper legal way to meet the shortfalls: NOPs as far as they go, or queues throughout.
  [[nodiscard]] std::optional<Trial> relieve(const Buffering& candidate) const {
    const EpochEstimate& before = candidate.trial.estimate;
    const EpochPlan nops = with_relief(candidate, target_.grid.area() - before.cores);
    Trial with_nops = try_with_room(nops);
    const bool is_cheap = with_nops.legal() && with_nops.estimate.total() - before.total() <=
                                                   before.total() / kNegligible;
    if (EpochPlan queues = with_relief(candidate, 0); !is_cheap && queues != nops) {
      Trial with_queues = try_with_room(std::move(queues));
      if (with_queues.legal() && (!with_nops.legal() || with_queues.cost() < with_nops.cost())) {
        return with_queues;
      }
    }
    if (with_nops.legal()) return with_nops;
    return std::nullopt;
  }

  [[nodiscard]] EpochPlan grown_plan(const Trial& trial, const Sizing& sizing) const {
    EpochPlan plan = trial.plan;
    for (const auto& [reader, tiles, reason] : sizing.growths) {
      const EdgeKey edge = original_edge(trial, dataflow_, reader).value();
      if (is_inserted(trial, reader.op_index)) {
        EdgeBuffer chain = plan.buffers.at(edge);
        chain.buffer_tiles = static_cast<int>(tiles);
        merge_buffer(plan.buffers, edge, chain);
      } else {
        config_of(plan, edge.consumer).operands[edge.operand].buffer_tiles =
            static_cast<int>(tiles);
        merge_buffer(plan.buffers, edge, {.reason = reason});
      }
    }
    return plan;
  }

  /// A larger buffer can lengthen a stream program, which takes L1 too. An op that no longer fits
  /// is sized again with less, and then with none.
  [[nodiscard]] std::optional<Trial> with_growths(Buffering candidate) const {
    auto& [trial, sizing] = candidate;
    std::vector<Bytes> spare = spare_l1(trial, target_);
    for (int attempt = 0; attempt < 3 && sizing.stalls; ++attempt) {
      if (sizing.growths.empty() || context_.rough) {
        trial.stalls = *sizing.stalls;
        return trial.legal() ? std::optional(std::move(trial)) : std::nullopt;
      }
      Trial grown = try_plan(grown_plan(trial, sizing), context_);
      if (grown.legal()) {
        grown.stalls = *sizing.stalls;
        return grown;
      }
      for (const Trial::Fault& fault : grown.faults) {
        spare[fault.op_index] = attempt == 0 ? spare[fault.op_index] * 3 / 4 : Bytes{};
      }
      sizing = size_trial(trial, context_, spare);
    }
    return std::nullopt;
  }

  const TrialContext& context_;
  const Pins* pins_;
  const Dataflow& dataflow_;
  const Target& target_;
  std::vector<Buffering> candidates_;  // Reserved in full, so that references stay valid.
};

}  // namespace

std::optional<Trial> buffer_epoch(Trial unbuffered, const TrialContext& context, const Pins* pins) {
  if (!unbuffered.legal()) return std::nullopt;
  if (context.earlier != nullptr) unbuffered = with_sturdy_pages(std::move(unbuffered), context);
  std::optional<Trial> buffered = EpochBufferer(context, pins).buffer(std::move(unbuffered));
  if (!buffered || context.earlier == nullptr) return buffered;
  return with_prefetch(std::move(*buffered), context);
}

}  // namespace tw
