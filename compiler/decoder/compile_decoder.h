#pragma once

#include "compiler/decoder/programs.h"
#include "compiler/driver/compiled.h"

namespace tw {

/// One netlist with the programs kDecode and kPrefill, which share weights and caches. Throws
/// Refusal.
[[nodiscard]] Compiled compile_decoder(TokenModel model, DecoderSize size,
                                       const TargetRequest& request,
                                       const CompileOptions& options = {},
                                       const Monitor& monitor = {});

}  // namespace tw
