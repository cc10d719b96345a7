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
      {"split-sums", split, with_sums_split},
      {"absorb", speed, with_epilogues_absorbed},
      {"fuse", speed, with_chains_fused},
      {"split-columns", split, with_columns_split},
      // A split may have given a transposed operand to a splice.
      {"transpose", legality, with_transposing_nops},
      {"untilize", legality, with_untilizing_nops},
      {"relay", stages, with_relays},
  });
  return kRewrites;
}

}  // namespace tw
