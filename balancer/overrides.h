#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "arch/numerics.h"
#include "ir/dataflow.h"
#include "ir/schedule.h"
#include "placer/packing.h"
#include "support/error.h"

namespace tw {

/// What the user fixed about how one op runs. The search chooses the rest.
struct OpPins {
  std::optional<Extent> grid;
  std::optional<Extent> mblock;  ///< In ublocks, as the netlist will show it.
  std::optional<Extent> ublock;
  std::optional<int> u_kt;
  std::optional<Streaming> streaming;  ///< A factor of 1 forbids streaming, whatever the axis.
  std::optional<Spot> place;

  bool operator==(const OpPins&) const = default;
};

/// What the user fixed about one op's numbers.
struct PrecisionPins {
  std::optional<DataFormat> format;         ///< Of its result.
  std::optional<DataFormat> weight_format;  ///< Of the constant that a matmul multiplies by.
  std::optional<Fidelity> fidelity;
  std::optional<DataFormat> input_format;  ///< Of the model's inputs that it reads.
  std::optional<DataFormat> accumulator;
  std::optional<bool> approximate;  ///< It may use a table, or the quick exp.

  /// Takes over whatever `later` sets.
  void refine(const PrecisionPins& later);
  bool operator==(const PrecisionPins&) const = default;
};

/// An overrides file as it was written: ops go by name or glob, and nothing is looked up yet.
struct Overrides {
  struct Ops {
    std::string pattern;
    OpPins pins;
    PrecisionPins precision;
    int line = 0;

    bool operator==(const Ops&) const = default;
  };
  struct EpochBreak {
    std::string pattern;
    int line = 0;

    bool operator==(const EpochBreak&) const = default;
  };
  /// Either end may be a NOP that another buffer inserts.
  struct Buffer {
    std::string from;
    std::string to;
    std::optional<int> operand;  ///< Of `to`; without it, every edge between the two.
    EdgeBuffer buffer;
    int line = 0;

    bool operator==(const Buffer&) const = default;
  };

  std::string file;      ///< For messages.
  std::vector<Ops> ops;  ///< Where two set the same thing on one op, the later wins.
  std::vector<EpochBreak> epoch_breaks;
  std::vector<Buffer> buffers;
  /// For the whole model, in the place of the compiler's options. Neither `input_format` nor
  /// `accumulator` is among them.
  PrecisionPins defaults;

  bool operator==(const Overrides&) const = default;
};

/// Both throw BadInput, listing every problem.
[[nodiscard]] Overrides parse_overrides(std::string_view text, const std::string& file);
[[nodiscard]] Overrides read_overrides(const std::string& path);

/// The text that `parse_overrides` reads back.
[[nodiscard]] std::string to_yaml(const Overrides& overrides);

/// Overrides as they apply to one Dataflow.
struct Pins {
  std::map<NodeId, OpPins> ops;
  std::set<NodeId> epoch_breaks;  ///< Each of these ops is the first of an epoch.
  EdgeBuffers buffers;            ///< Both ends are ops. An epoch takes those that lie within it.

  bool operator==(const Pins&) const = default;
};

/// Names are matched in the netlist's spelling and in the model's. Throws Refusal, listing every
/// name that matches nothing, with the nearest that would.
[[nodiscard]] Pins resolve_overrides(const Overrides& overrides, const Dataflow& dataflow);

/// What `overrides` asks of the numbers of `op`. A name from the model covers every op made of it.
[[nodiscard]] PrecisionPins precision_pins(const Overrides& overrides, const Node& op);

/// Every setting that op `id` has, as it stands. A table counts as approximate.
[[nodiscard]] PrecisionPins precision_of(const Dataflow& dataflow, NodeId id);

/// Changes op `id` as `pins` says, and nothing that follows from that. Replacing a table is
/// lowering's work.
void pin_precision(Dataflow& dataflow, NodeId id, const PrecisionPins& pins);

/// Warns of what `overrides` asks that only `compile` can do, and not `rebalance`.
void warn_of_idle_pins(const Dataflow& dataflow, const Overrides& overrides,
                       const Numerics& numerics, Problems& warnings);

/// `dataflow` with its precision pins applied. An op that is pinned to Float32 also reads its
/// inputs and constants in that format and, with `wide_accumulation`, sums in it. `warnings` names
/// those that cannot.
[[nodiscard]] Dataflow with_pinned_precision(Dataflow dataflow, const Overrides& overrides,
                                             bool wide_accumulation, Problems& warnings);

}  // namespace tw
