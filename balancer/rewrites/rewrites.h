#pragma once

#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "balancer/overrides.h"
#include "balancer/tuning.h"
#include "cost/runtime.h"
#include "ir/dataflow.h"

namespace tw {

struct RewriteContext {
  const Platform& target;
  int microbatch = 1;
  /// The ops at which the user starts an epoch or puts a buffer, and those that did not fit merged.
  std::set<std::string> kept;
  const Tuning& tuning = kTuning;
  /// The ops whose grids or blocks the user has fixed. They are not split, nor fused with each
  /// other.
  std::map<std::string, OpPins> pinned;
  /// By op: the period to plan for. Without any, rewrites that pay only at some periods are left
  /// out.
  std::unordered_map<std::string, double> periods;

  [[nodiscard]] bool is_named(const Node& node) const {
    return kept.contains(node.name) || pinned.contains(node.name);
  }
  [[nodiscard]] double period_of(const Node& node) const {
    const auto found = periods.find(node.name);
    return found != periods.end() ? found->second : 0;
  }
};

/// A change to a Dataflow that keeps what it computes.
struct Rewrite {
  enum class Purpose : std::uint8_t {
    legality,
    speed,
    /// It may or may not pay, so the search is run both with and without all of these.
    split,
    stages,  ///< Only for a model that outgrows one chip.
  };
  std::string_view name;
  Purpose purpose;
  Dataflow (*apply)(Dataflow, const RewriteContext&);
};

/// In the order in which they run.
[[nodiscard]] std::span<const Rewrite> rewrites();

/// Cuts each embedding that no grid can take, because a core would get more indices than the host
/// can push. Every piece has its own copy of the table, and splices join their results.
Dataflow with_long_lookups_split(Dataflow dataflow, const RewriteContext& context);

/// A splice can neither spread nor stream along its own axis, so one core must hold the whole of a
/// joined row or column. Where that is long, this cuts the operands into t-slices, splices those,
/// and has the readers stack them again.
Dataflow with_long_splices_sliced(Dataflow dataflow, const RewriteContext& context);

/// Gives each transpose that its reader's kernel cannot make a NOP that can.
Dataflow with_transposing_nops(Dataflow dataflow, const RewriteContext& context);

/// Marks the ops that read only constants to run once, and not for every sample.
Dataflow with_constants_hoisted(Dataflow dataflow, const RewriteContext& context);

/// Where the rows of a tensor are scaled and then multiplied into a narrower one, as softmax's are
/// by V, scales the product instead.
Dataflow with_scales_after_products(Dataflow dataflow, const RewriteContext& context);

/// Cuts along its inner dimension each matmul of which even one column of weights outgrows a core's
/// L1, and adds the pieces up.
Dataflow with_sums_split(Dataflow dataflow, const RewriteContext& context);

/// Moves a bias, a GELU or a ReLU into the op that feeds it, if that is no more work.
Dataflow with_epilogues_absorbed(Dataflow dataflow, const RewriteContext& context);

/// Merges each sum or maximum along rows into the steps that lead from it back to whole rows.
Dataflow with_sweeps_fused(Dataflow dataflow, const RewriteContext& context);

/// Where an elementwise op's slices, such as attention's heads, are too small for the cores that
/// it needs, stacks several into one. Each group of rows of cores then has heads of its own.
Dataflow with_heads_spread(Dataflow dataflow, const RewriteContext& context);

/// Merges elementwise ops into their only reader wherever one core does the two sooner together
/// than apart. The result has the reader's name.
Dataflow with_chains_fused(Dataflow dataflow, const RewriteContext& context);

/// Cuts by columns each matmul that one rectangle of cores cannot serve: its weights do not fit
/// that many L1s, or it has so few rows that it would hold up a chip left mostly idle. A splice
/// joins the pieces.
Dataflow with_columns_split(Dataflow dataflow, const RewriteContext& context);

/// Gives each untilized output a NOP, unless its producer can untilize and has no other reader.
Dataflow with_untilizing_nops(Dataflow dataflow, const RewriteContext& context);

/// Cuts `dataflow` into a stage for each chip, with about equal bytes of constants.
/// Every tensor that crosses a cut passes through a relay: a NOP on so few cores that Ethernet has
/// a stream for each. The result's nodes are in stage order, with each stage's relays last.
Dataflow with_relays(Dataflow dataflow, const RewriteContext& context);

}  // namespace tw
