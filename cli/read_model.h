#pragma once

#include "cli/command.h"

namespace tw {

/// Reads graph JSON itself, and leaves any other model to the importer. Throws BadInput.
[[nodiscard]] ImportedModel read_model(const ModelSource& source, const Invocation& invocation);

}  // namespace tw
