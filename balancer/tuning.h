#pragma once

#include <array>
#include <cstdint>

namespace tw {

/// How hard one attempt to realise a segment tries.
struct RealizeLimits {
  int periods;   ///< Tried by the beam, while they might still win.
  int attempts;  ///< Full trials, once one has succeeded.
  int width;     ///< Partial assignments that the beam keeps.
  int options;   ///< Candidates that it tries for each op.
};

/// The search's own constants. They decide what is tried, never what a mapping is said to cost.
/// `bench/tuning.cpp` measures what each weight earns.
struct Tuning {
  // Work, in ops tried. Time never bounds the search, so its result is the same on any machine.
  std::int64_t base_work = 32'000;
  std::int64_t work_per_class = 100;
  /// Exploring ends after this much work without a gain, and as much again as led to the last one.
  std::int64_t patience = 5'000;
  std::int64_t descent_work = 80'000;
  std::int64_t descent_trials_per_op = 30;
  double descent_placings = 0.15;  ///< For each of those trials.
  RealizeLimits quick{3, 2, 8, 12};
  RealizeLimits thorough{8, 10, 24, 24};

  /// Rewrites are planned for these multiples of the periods that the ops have without them.
  std::array<double, 3> period_scales{0.5, 1, 2};

  // Choosing cuts.
  double fill_share = 0.4;  ///< A streamed op gives its first result after this share of its pace.
  double far_off = 1.5;     ///< A path of this many times its expected cost earns more work.
  double wildest_hope = 0.7;  ///< An untried segment may cost this share of what is expected.

  // Choosing which candidates the beam tries, and ranking its moves.
  double core_price = 0.25;  ///< Cores are scarce once fewer than this many are spare for each op.
  double roomy_l1 = 0.6;     ///< Beyond this share of L1, a candidate is charged for the rest.
  double read_price = 0.2;   ///< The share of its DRAM reads' time that a candidate is charged.

  // The forecast's charges for what it cannot see, as shares of the time concerned.
  double dram_price = 0.03;       ///< Channels never fill evenly.
  double slice_price = 0.05;      ///< Long slices lengthen the fill.
  double exchange_price = 0.002;  ///< For each core that one exchanges tiles with.
  double link_price = 0.02;       ///< For a flow that fills a link alone; it falls with the square.
  /// For the time beyond half a period that one spilled buffer takes of its bank. The epoch that
  /// reads it may have a shorter period.
  double bank_price = 0.05;
  double fork_price = 0.2;  ///< For a fork that will need a tree of NOPs.

  // Choosing how many slices a window holds.
  double window_price = 1.6;  ///< Windows are sized as though each cost this many times as much.
  double window_room = 0.6;   ///< The share of a core's spare L1 that they may take.

  /// Spare L1 is spent as though each op and transfer took this many times as long.
  double congestion = 1.5;

  /// Splits are searched only if they are expected to take at most this share of the time.
  double split_promise = 0.99;

  // Margins, each as one part in this many.
  int fusion_surcharge = 8;  ///< A fused op may be this much more work: it saves a rounding up.
  int split_margin = 25;     ///< Splitting makes a netlist harder to read, so it must win by this.
  int least_gain = 500;      ///< Smaller gains are mostly the estimate's own noise.
  int rival_margin = 8;      ///< A schedule this close to the best is placed too.
  int hopeless_margin = 5;   ///< The baseline is dropped once its draft is this far behind.
};

inline constexpr Tuning kTuning;

}  // namespace tw
