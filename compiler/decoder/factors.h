#pragma once

#include "compiler/decoder/token_model.h"

namespace tw {

/// Moves constant factors into weights, since a token waits for every op in turn: a norm's into the
/// matmuls that read it, and attention's scale into the query's. Both programs then share the
/// result.
[[nodiscard]] TokenModel with_factors_in_weights(TokenModel model);

}  // namespace tw
