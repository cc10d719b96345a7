#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compiler/advice/advice.h"
#include "compiler/decoder/token_model.h"
#include "compiler/driver/model_source.h"
#include "support/monitor.h"
#include "support/npz.h"

namespace tw {

/// Reads a model again. Unless it is a decoder, only `graph` is filled in. Throws BadInput.
using SourceReader = std::function<TokenModel(const ModelSource&)>;

struct AdviceRequest {
  std::string folder;
  /// Read in place of the model that the folder names. `reader` must know it, whatever its
  /// location.
  std::optional<ModelSource> model;
  SourceReader reader;
  std::optional<Arrays> inputs;  ///< As `run` takes them; for a decoder, `input_ids`.
  TargetRequest board;           ///< If it names one, that is the only other board to try.
  int threads = 0;
};

/// Compiles the folder's model again as it was, and then with each of a few changes. If the model
/// is not to be had, it rebalances the folder's netlist. Throws BadInput or Refusal.
[[nodiscard]] Advice advise(const AdviceRequest& request, const Monitor& monitor = {});

/// Puts `advice` into the folder, and into its report.
void keep_advice(const Advice& advice, const std::string& folder, const Monitor& monitor = {});

}  // namespace tw
