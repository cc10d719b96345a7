#pragma once

#include <cstdint>
#include <string_view>

#include "arch/target.h"

namespace tw {

/// Whose code computes exp, GELU and the other functions on the vector unit.
enum class FunctionSet : std::uint8_t { buda_grayskull, buda_wormhole, metalium };

/// How the arithmetic of one chip under one runtime differs from that of the others.
struct Numerics {
  FunctionSet functions = FunctionSet::buda_wormhole;
  RuntimeKind runtime = RuntimeKind::buda;  ///< It sets up the unpackers and the packers.
  /// A Float32 sum that cancels to minus one unit of its last place comes out 2^27 times too large.
  bool misreads_minus_one = true;

  /// GELU, tanh and sigmoid are a few straight lines, and exp has a quick form.
  [[nodiscard]] bool has_tables() const { return functions != FunctionSet::metalium; }
  /// If not, sine and cosine hold only from 0 to 2 pi.
  [[nodiscard]] bool reduces_angles() const { return functions != FunctionSet::buda_grayskull; }
};

/// `arch` is what a netlist names under `devices`. A chip that has no Buda gets Metalium.
[[nodiscard]] Numerics numerics_of(std::string_view arch, RuntimeKind runtime = RuntimeKind::buda);

}  // namespace tw
