#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/blocking.h"
#include "support/words.h"

namespace tw {

using Dims = std::vector<std::int64_t>;

/// One rearrangement that the host makes between a model's array and a queue entry.
struct HostStep {
  enum class Kind : std::uint8_t {
    reshape,  ///< To `dims`.
    permute,  ///< Axis i of the result is axis `dims[i]`.
    pad,      ///< With zeros: `dims` is every axis's amount before, then every axis's amount after.
    crop,     ///< The inverse of the same `pad`.
  };
  Kind kind = Kind::reshape;
  Dims dims;

  bool operator==(const HostStep&) const = default;
};

constexpr auto words_of(HostStep::Kind) { return word_list("reshape", "permute", "pad", "crop"); }

/// For an input that may be a mask. The chip cannot multiply an infinity by zero, so the host
/// clamps the input to ±`limit`, and writes 0 for NaN.
struct Saturation {
  float limit = 0;

  bool operator==(const Saturation&) const = default;
};

/// For an output that may show a stand-in: the host multiplies each value beyond ±`limit` by
/// `factor`, which gives back the huge or infinite number that it stood for.
struct Restoration {
  float limit = 0;
  float factor = 1;

  bool operator==(const Restoration&) const = default;
};

/// Ties one of the model's inputs or outputs to a queue. An input may feed several queues.
///
/// For an input, `steps` turn the array into `[t, rows, columns]`, which the host pads with zeros
/// to the queue's shape. For an output, the host crops the entry to `extent` and applies `steps`.
struct HostBinding {
  std::string name;  ///< As the model spells it.
  Dims shape;
  std::string dtype = "float32";  ///< numpy's name for it.
  std::string queue;              ///< Empty if the chip never sees the array.
  std::vector<HostStep> steps;
  Dims extent;  ///< `[t, rows, columns]` in elements, before padding.
  /// Set when the array indexes a table of this many rows. It is then flattened, padded with
  /// 0xFFFFFFFF to whole tiles of output, and dealt evenly to the rows of the queue's grid.
  std::int64_t table_rows = 0;
  /// Where several chips each hold a copy of the model, the one that this queue belongs to. Every
  /// copy has its own bindings, and of n copies, copy i takes samples i, i + n, i + 2n and so on.
  int copy = 0;
  /// The host's own ops make this array. It is then no input of the model, or no output of the
  /// chip.
  bool computed = false;
  std::optional<Saturation> saturation;
  std::optional<Restoration> restoration;
  std::string program;  ///< That takes or gives it, if the netlist has several to choose from.

  /// Then `queue` is a parameter of the program, and the array a number below `table_rows`.
  [[nodiscard]] bool is_parameter() const { return queue.starts_with('$'); }
  bool operator==(const HostBinding&) const = default;
};

/// How a model's arrays reach a netlist and come back.
struct HostInterface {
  std::vector<HostBinding> inputs;
  std::vector<HostBinding> outputs;
  /// What stays on the chip between calls. Each has an input's steps, to the ram that owns a store.
  std::vector<HostBinding> state;

  bool operator==(const HostInterface&) const = default;
};

}  // namespace tw
