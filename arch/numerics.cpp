#include "arch/numerics.h"

namespace tw {

Numerics numerics_of(std::string_view arch, RuntimeKind runtime) {
  if (arch == "grayskull") return {FunctionSet::buda_grayskull, RuntimeKind::buda, false};
  if (arch == "blackhole") return {FunctionSet::metalium, RuntimeKind::metalium, false};
  return {runtime == RuntimeKind::buda ? FunctionSet::buda_wormhole : FunctionSet::metalium,
          runtime, true};
}

}  // namespace tw
