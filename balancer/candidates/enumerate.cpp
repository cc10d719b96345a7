#include "balancer/candidates/enumerate.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "balancer/candidates/blocks.h"
#include "balancer/candidates/lone_streams.h"
#include "balancer/candidates/pareto.h"
#include "balancer/rewrites/rewrites.h"
#include "cost/kernel_buffers.h"
#include "ir/mapping/queue_blocking.h"
#include "ir/tm_algebra.h"
#include "netlist/rules/op_rules.h"

namespace tw {
namespace {

/// Along which axes an operand shows the same tiles again.
struct Repetition {
  bool slices = false;
  bool rows = false;
  bool cols = false;
};

class Enumerator {
 public:
  Enumerator(const MappingProblem& problem, NodeId id, const OpPins& pins)
      : problem_(problem),
        target_(problem.target),
        id_(id),
        node_(problem.dataflow.nodes[id]),
        op_(problem.op(id)),
        is_dense_(op_.kind.is<chip::Matmul>()),
        pins_(pins),
        u_kts_(pins.u_kt ? std::vector{*pins.u_kt} : u_kt_choices(problem.dataflow, node_)) {}

  Enumeration run() {
    if (op_.frozen) {
      try_frozen();
    } else if (u_kt_divides()) {
      // Bands that slow its readers are the last resort of an op that is too large without them.
      for (const Bands bands : {Bands::suiting_readers, Bands::any_legal}) {
        if (!found_.empty()) break;
        obstacle_.reset();
        least_l1_ = {};
        for (const Streaming streaming : streamings(bands)) try_streaming(streaming);
      }
    }
    std::ranges::stable_sort(found_, {}, [](const Candidate& candidate) {
      return std::pair(candidate.cores, candidate.pace);
    });
    return {std::move(found_), std::move(obstacle_)};
  }

 private:
  [[nodiscard]] const Node& producer(std::size_t operand) const {
    return problem_.dataflow.nodes[op_.operands[operand].from];
  }

  [[nodiscard]] bool may_be_resident(std::size_t operand) const {
    // The backend mixes up the copies of a prologue that one op reads twice.
    return producer(operand).is_constant() && !op_.kind.role(0).needs_queue() &&
           std::ranges::count(op_.operands, op_.operands[operand].from, &Edge::from) == 1;
  }

  void obstruct(std::string rule, std::string message) {
    if (!obstacle_) obstacle_ = {.rule = std::move(rule), .message = std::move(message)};
  }

  bool u_kt_divides() {
    const int inner = u_kt_choices(problem_.dataflow, node_).back();
    if (inner % u_kts_.front() == 0) return true;
    obstruct("pin-does-not-divide",
             fmt::format("u_kt {} does not divide the {} tiles that it sums over", u_kts_.front(),
                         inner));
    return false;
  }

  std::vector<Streaming> streamings(Bands bands) {
    std::vector<Streaming> choices =
        streaming_choices(problem_.dataflow, id_, problem_.readers[id_], bands);
    if (!pins_.streaming) return choices;
    const auto [axis, factor] = *pins_.streaming;
    if (factor == 1) return {{}};
    if (std::ranges::none_of(
            choices, [&](Streaming choice) { return choice.factor > 1 && choice.axis == axis; })) {
      obstruct("pin-cannot-stream", "this op cannot be streamed along that axis");
    } else if (node_.shape.along(axis) % factor != 0) {
      obstruct("pin-does-not-divide",
               fmt::format("{} bands do not divide its {} tiles", factor, node_.shape.along(axis)));
    } else {
      return {*pins_.streaming};
    }
    return {};
  }

  void try_frozen() {
    const Op& op = *op_.frozen;
    OpConfig config{.grid = op.blocking.grid,
                    .ublock = op.blocking.ublock,
                    .order = op.blocking.order,
                    .u_kt = op.attributes.u_kt};
    config.operands.resize(op_.operands.size());
    if (!fits_chip(config.grid, target_.grid)) {
      obstruct("no-fit", fmt::format("it must keep its grid of {}x{}, and the chip has {}x{} cores",
                                     config.grid.rows, config.grid.cols, target_.grid.rows,
                                     target_.grid.cols));
      return;
    }
    repetitions_.assign(op_.operands.size(), {});
    for (const bool resident : {true, false}) {
      for (std::size_t operand = 0; operand < config.operands.size(); ++operand) {
        const bool held = may_be_resident(operand) &&
                          (resident || (op.kind.role(static_cast<int>(operand)).form ==
                                        OperandRole::Form::encoding));
        config.operands[operand] = {held, held ? op.operands[operand].kernel_broadcast : 0};
      }
      if (std::optional<Candidate> candidate = evaluate(config))
        add_unless_dominated(found_, std::move(*candidate), target_);
    }
  }

  void try_streaming(Streaming streaming) {
    OpConfig config{.streaming = streaming};
    config.operands.resize(op_.operands.size());
    find_repetitions(config);
    std::vector<Candidate> kept;
    for (const Spread spread : spreads(streaming)) {
      config.grid = spread.grid;
      config.padding = spread.padding;
      for (Candidate& candidate : best_blocks(config))
        add_unless_dominated(kept, std::move(candidate), target_);
    }
    found_.insert(found_.end(), std::make_move_iterator(kept.begin()),
                  std::make_move_iterator(kept.end()));
  }

  std::vector<Spread> spreads(Streaming streaming) {
    const Readers& readers = problem_.readers[id_];
    std::vector<Spread> choices =
        spread_choices(node_, streaming, readers.outputs.empty(), target_.grid);
    if (const auto streams = op_.relay_streams)
      std::erase_if(choices, [&](Spread spread) { return spread.grid.area() > *streams; });
    if (!pins_.grid) {
      std::erase_if(choices, [&](Spread spread) {
        return op_.kind.role(0).is_lookup() && node_.shape.rows / spread.grid.rows * kTileSide >
                                                   target_.runtime->limits().lookup_indices;
      });
      return choices;
    }
    const Extent grid = *pins_.grid;
    std::erase_if(choices, [&](Spread spread) { return spread.grid != grid; });
    if (!choices.empty()) return choices;
    if (fits_chip(grid, target_.grid)) {
      obstruct("pin-does-not-divide",
               fmt::format("a grid of {}x{} does not divide its {}x{} tiles", grid.rows, grid.cols,
                           node_.shape.rows, node_.shape.cols));
    } else {
      obstruct("pin-off-chip",
               fmt::format("a grid of {}x{} does not fit the chip's {}x{} cores", grid.rows,
                           grid.cols, target_.grid.rows, target_.grid.cols));
    }
    return {};
  }

  void find_repetitions(const OpConfig& config) {
    repetitions_.assign(op_.operands.size(), {});
    for (std::size_t operand = 0; operand < op_.operands.size(); ++operand) {
      if (producer(operand).shape.t > 1) continue;
      const Tms tms = reading_tms(problem_.dataflow, op_, static_cast<int>(operand), config);
      const TileShape source = producer(operand).shape;
      if (!contains(tms, TmKind::broadcast)) continue;
      repetitions_[operand] = {repeats_along(source, tms, Axis::z),
                               repeats_along(source, tms, Axis::r),
                               repeats_along(source, tms, Axis::c)};
    }
  }

  /// The period of the tiles that a core reads of an operand from a queue, if that is worth
  /// holding.
  [[nodiscard]] int broadcast_period(std::size_t operand, const OpConfig& config,
                                     const Blocking& blocking) const {
    const auto [slices, rows, cols] = repetitions_[operand];
    if (!slices || config.padding != Extent{0, 0}) return 0;
    const bool blockwise = op_.kind.traits().tilewise || (is_dense_ && operand == 2);
    if (rows && cols) {
      const bool holds = blockwise || op_.kind == OpKind::matmul;
      return holds && target_.runtime->can_hold(op_, static_cast<int>(operand), blocking, 1) ? 1
                                                                                             : 0;
    }
    if (!blockwise || role_of(op_, static_cast<int>(operand)).narrow) return 0;
    const std::int64_t period =
        std::int64_t{rows ? blocking.ublock.rows : blocking.block().rows} * blocking.block().cols;
    if (period > kLongestBroadcast || period >= blocking.tiles_per_cell()) return 0;
    const auto tiles = static_cast<int>(period);
    return target_.runtime->can_hold(op_, static_cast<int>(operand), blocking, tiles) ? tiles : 0;
  }

  std::vector<Extent> ublocks(const OpConfig& config) {
    const Extent block = made_shape(node_, config).slice() / config.grid;
    if (!pins_.ublock && !pins_.mblock)
      return ublock_choices(problem_.dataflow, node_, block, target_);
    const Extent ublock = pins_.ublock ? *pins_.ublock : block / *pins_.mblock;
    if (ublock.area() > 0 && pins_.mblock.value_or(block / ublock) * ublock == block)
      return {ublock};
    obstruct(
        "pin-does-not-divide",
        fmt::format(
            "the pinned blocks do not make up the {}x{} tiles that a core has on a grid of {}x{}",
            block.rows, block.cols, config.grid.rows, config.grid.cols));
    return {};
  }

  /// For one grid and streaming: the blocks that trade pace against L1 and DRAM reads best.
  std::vector<Candidate> best_blocks(OpConfig config) {
    std::vector<Candidate> found;
    std::vector<Extent> choices = ublocks(config);
    if (is_slow_to_encode() && !choices.empty()) choices.resize(1);
    // Weights stay in L1 if they can. Over a few inputs, reading them anew may beat a prologue.
    constexpr int kFewInputs = 4;
    for (const bool hold_weights : {true, false}) {
      if (hold_weights && crowds_weight_holders(config)) continue;
      if (!hold_weights &&
          (!has_weights() || (!found.empty() && problem_.inputs_of(id_) > kFewInputs)))
        break;
      for (const Extent ublock : choices) {
        config.ublock = ublock;
        set_residency(config, hold_weights);
        try_inner_blocks(config, found);
      }
    }
    return best_of(std::move(found), target_);
  }

  /// True when all columns of cores would take each band of resident weights from the same few
  /// cores.
  [[nodiscard]] bool crowds_weight_holders(const OpConfig& config) const {
    return is_dense_ && may_be_resident(1) && producer(1).shape.tiles() > 1 &&
           config.streaming.axis == Axis::c && config.streaming.factor > kMostBandBuffers &&
           config.grid.cols > 1;
  }

  /// Each blocking of a sparse matmul takes a pass over its matrix, so a large one gets fewer.
  [[nodiscard]] bool is_slow_to_encode() const {
    constexpr std::size_t kManyTiles = 100'000;
    return op_.sparse() != nullptr && op_.sparse()->entries.size() > kManyTiles;
  }

  [[nodiscard]] bool has_weights() const {
    for (std::size_t operand = 0; operand < op_.operands.size(); ++operand) {
      if (may_be_resident(operand) && producer(operand).shape.tiles() > 1) return true;
    }
    return false;
  }

  void set_residency(OpConfig& config, bool hold_weights) const {
    const Blocking blocking = blocking_of(node_, config);
    for (std::size_t operand = 0; operand < op_.operands.size(); ++operand) {
      const int period = broadcast_period(operand, config, blocking);
      const bool small = producer(operand).shape.tiles() == 1 || period > 0;
      config.operands[operand] = {may_be_resident(operand) && (hold_weights || small), period};
    }
  }

  /// A matmul that takes all of its weights in one step reads the same block for every band.
  void hold_one_copy_of_weights(OpConfig& config) const {
    if (!is_dense_ || !config.operands[1].resident || config.padding != Extent{0, 0}) return;
    const auto [slices, rows, cols] = repetitions_[1];
    if (!slices || (rows && cols)) return;
    const Blocking blocking = blocking_of(node_, config);
    const bool repeats =
        blocking.t > 1 && config.u_kt == operand_shape(problem_.dataflow, op_, 1).rows;
    config.operands[1].kernel_broadcast = repeats ? config.u_kt * blocking.block().cols : 0;
  }

  void try_inner_blocks(OpConfig config, std::vector<Candidate>& found) {
    const bool can_add_in_l1 = op_.kind.traits().multiplies && target_.features.l1_accumulation &&
                               op_.intermed_format == op_.acc_format &&
                               (op_.intermed_format == DataFormat::Float16_b ||
                                op_.intermed_format == DataFormat::Float32);
    if (is_dense_) config.min_buffer_input = 0;
    int kept = 0;
    for (auto u_kt = u_kts_.rbegin(); u_kt != u_kts_.rend(); ++u_kt) {
      config.u_kt = *u_kt;
      config.l1_acc = can_add_in_l1 && (op_.kind.is<chip::Depthwise>() || u_kt != u_kts_.rbegin());
      config.activation_copies = 1;
      hold_one_copy_of_weights(config);
      std::optional<Candidate> candidate = evaluate(config);
      if (!candidate && op_.sparse() && config.streaming.factor > 1) {
        config.activation_copies = node_.shape.t * config.streaming.factor;
        candidate = evaluate(config);
      }
      if (!candidate) continue;
      const bool roomy = leaves_room(*candidate, target_);
      found.push_back(std::move(*candidate));
      // A dense kernel only slows as u_kt shrinks; a sparse one skips more of its operand.
      if ((!op_.sparse() || is_slow_to_encode()) && (roomy || ++kept == 3)) break;
    }
  }

  /// What a sparse matmul's strips and results take of L1. It spares most blockings of a large
  /// matrix the time of being encoded.
  [[nodiscard]] Bytes sparse_l1(const OpConfig& config) const {
    const Extent block = blocking_of(node_, config).block();
    const std::int64_t results = problem_.inputs_of(id_) > 1 ? 2 * block.area() : block.area();
    return (tile_bytes(node_.format) * results) +
           (tile_bytes(producer(0).format) * (2 * std::int64_t{config.u_kt} * block.cols));
  }

  std::optional<Candidate> evaluate(OpConfig config) {
    if (op_.sparse() != nullptr && obstacle_ && sparse_l1(config) > target_.core.l1_usable * 5 / 4)
      return std::nullopt;
    const auto alone = build_epoch({.ops = {{id_, config}}}, problem_.context());
    if (!alone) return std::nullopt;
    const EpochOp& resolved = alone->epoch.ops.front();
    const Bytes l1 = target_.runtime->least_l1(resolved).total();
    if (l1 > target_.core.l1_usable) {
      if (least_l1_ == Bytes{} || l1 < least_l1_) {
        least_l1_ = l1;
        obstacle_ = {
            .rule = "l1-overflow",
            .message = fmt::format(
                "at best, on a grid of {}x{}, it needs {} KiB of L1 per core; {} KiB is available",
                config.grid.rows, config.grid.cols, l1.count / 1024,
                target_.core.l1_usable.count / 1024)};
      }
      return std::nullopt;
    }
    if (Problems problems = op_problems(resolved, target_); !problems.empty()) {
      obstruct(std::move(problems.front().rule), std::move(problems.front().message));
      return std::nullopt;
    }
    Candidate candidate{.config = std::move(config),
                        .blocking = resolved.op->blocking,
                        .cores = static_cast<int>(resolved.op->blocking.grid.area()),
                        .kernel = kernel_cycles(resolved, target_),
                        .l1 = l1};
    std::vector<bool> repeated;
    for (const Repetition repetition : repetitions_) repeated.push_back(repetition.slices);
    price_streams(problem_, id_, resolved, repeated, candidate);
    return candidate;
  }

  static constexpr std::int64_t kLongestBroadcast = 64;

  const MappingProblem& problem_;
  const Platform& target_;
  NodeId id_;
  const Node& node_;
  const Compute& op_;
  bool is_dense_;  // A matmul.
  const OpPins& pins_;
  std::vector<int> u_kts_;
  std::vector<Repetition> repetitions_;
  std::vector<Candidate> found_;
  std::optional<Problem> obstacle_;
  Bytes least_l1_;
};

}  // namespace

Enumeration enumerate_candidates(const MappingProblem& problem, NodeId id, const OpPins& pins) {
  return Enumerator(problem, id, pins).run();
}

}  // namespace tw
