#include "balancer/rewrites/rewrites.h"

#include <array>

namespace tw {

std::span<const Rewrite> rewrites() {
  using enum Rewrite::Purpose;
  static constexpr auto kRewrites = std::to_array<Rewrite>({
      {"split-lookups", legality, with_long_lookups_split},
      {"slice-splices", legality, with_long_splices_sliced},
      {"transpose", legality, with_transposing_nops},
      {"hoist", speed, with_constants_hoisted},
      {"scale-later", speed, with_scales_after_products},
      {"split-sums", split, with_sums_split},
      // Ahead of the next, which would make a norm's epsilon the bias of its sum.
      {"fuse-sweeps", speed, with_sweeps_fused},
      {"absorb", speed, with_epilogues_absorbed},
      {"fuse", speed, with_chains_fused},
      {"spread-heads", speed, with_heads_spread},
      {"split-columns", split, with_columns_split},
      // A split may have given a transposed operand to a splice.
      {"transpose", legality, with_transposing_nops},
      {"untilize", legality, with_untilizing_nops},
      {"relay", stages, with_relays},
  });
  return kRewrites;
}

}  // namespace tw
