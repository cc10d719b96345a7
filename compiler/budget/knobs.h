#pragma once

#include <vector>

#include "analysis/executor/error_sketch.h"
#include "balancer/overrides.h"
#include "compiler/driver/compiled.h"

namespace tw::budget {

/// What a setting saves, in cycles of one core for each sample.
struct Saving {
  double kernels = 0;
  double movement = 0;  ///< Of tiles between cores, and of weights into L1.
};

/// One way to lower a knob.
struct Setting {
  PrecisionPins pins;
  Saving saving;
  ErrorSketch error;  ///< What it adds to the outputs.
};

/// One side of the precision of an op, or of several ops that must agree on it: the multiplier and
/// its accumulator, the format of the result, of the weights or of the inputs, or the function's
/// form.
struct Knob {
  std::vector<NodeId> ops;
  /// Those at which an error arises. The rest only move values that are rounded already.
  std::vector<NodeId> rounding_ops;
  PrecisionPins now;  ///< Has only the settings that this knob changes.
  std::vector<Setting> settings;
};

/// A model at the precision from which the search starts.
struct Start {
  const CompileOptions& options;
  const Dataflow& dataflow;  ///< With its tables in place, whether they stay or not.
  const Compiled& mapping;
};

/// The lowest precision in the family of `precision`. Lowering keeps from it what must not have it.
[[nodiscard]] Precision lowest_like(const Precision& precision);

/// `precision_of`, but a table counts as approximate only if it stays.
[[nodiscard]] PrecisionPins precision_at(const Start& start, NodeId id);

/// Every knob that the user has not pinned, with the settings that do not go below what `lowest`,
/// the same model at `lowest_like`, has. Savings and errors are left at zero.
[[nodiscard]] std::vector<Knob> knobs_of(const Start& start, const Dataflow& lowest);

/// Joins knobs that play one part in different layers, up to `size` at a time.
[[nodiscard]] std::vector<Knob> bundled(std::vector<Knob> knobs, const Dataflow& dataflow,
                                        std::size_t size);

/// For each knob, the setting that it has, or null where it is not lowered.
using Choice = std::vector<const Setting*>;

/// The user's overrides, with `choice` added.
[[nodiscard]] Overrides overrides_for(const Start& start, const std::vector<Knob>& knobs,
                                      const Choice& choice);

}  // namespace tw::budget
