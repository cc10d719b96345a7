#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/host_interface.h"
#include "ir/op.h"
#include "ir/queue.h"
#include "ir/sparse_matrix.h"
#include "ir/state_view.h"
#include "ir/tensor.h"

namespace tw {

/// An index into Dataflow::nodes.
using NodeId = int;

struct Edge {
  NodeId from = 0;
  Tms tms;  ///< Never `tile_broadcast`: that belongs to a step of a fused expression.

  bool operator==(const Edge&) const = default;
};

/// A tensor that no op makes. The host provides it, anew for each sample or once, or it is state.
struct HostTensor {
  bool constant = false;
  std::shared_ptr<const Tensor> data;  ///< Of a constant, unless it was lifted from a netlist.
  Memory memory = Memory::dram;
  QueueLayout layout = QueueLayout::tilized;
  /// The queue that it was lifted from or, if it is `shared`, that another program gave it.
  std::optional<Queue> original;
  std::optional<StateView> state;
  bool shared = false;  ///< Another program reads this constant too, so it is never cut.
};

/// What a step of a fused expression reads.
struct StepOperand {
  bool external = true;  ///< An operand of the op, or else an earlier step.
  int index = 0;
  /// Row 0 (`r`) or column 0 (`c`) fills each tile. Only on operand 1 of add, subtract, multiply.
  std::optional<Axis> tile_broadcast;

  bool operator==(const StepOperand&) const = default;
};

/// One step of a fused expression, over whole tensors. A step may be narrow: one tile column (or
/// row) where the op has many. A wide step that reads a narrow step repeats it. An external
/// operand always arrives in the shape that its reader needs, through the TMs on its edge.
///
/// A step may also sweep: it reduces each row, or multiplies it by one column of constant tiles,
/// and so is narrow. A core keeps only narrow results from one sweep to the next.
struct Step {
  std::string name;
  ChipOp kind;
  Attributes attributes;
  std::vector<StepOperand> operands;
  Extent size;  ///< Of one t-slice of its result, in tiles.

  [[nodiscard]] bool sweeps() const { return kind.traits().u_kt_choices > 0; }
  [[nodiscard]] bool reads_operand(int operand) const {
    return std::ranges::any_of(
        operands, [&](const StepOperand& read) { return read.external && read.index == operand; });
  }
  bool operator==(const Step&) const = default;
};

/// True when `step` has one tile column where its op has more.
[[nodiscard]] inline bool is_narrow(const Step& step, std::span<const Step> steps) {
  return step.size.cols < steps.back().size.cols;
}

/// A chip op, free of any grid or blocking.
///
/// `kind` and `attributes` hold what changes values. What follows from blocking (`m_k`, `u_kt`,
/// `l1_acc`, the sparse and splice encodings) stays unset.
/// Operands are the netlist's, in the netlist's shapes after their TMs, except as noted.
struct Compute {
  ChipOp kind;
  Attributes attributes;
  std::vector<Edge> operands;
  DataFormat intermed_format = DataFormat::Float16_b;
  DataFormat acc_format = DataFormat::Float16_b;
  Fidelity fidelity = Fidelity::HiFi3;

  /// It reads only constants, so it runs once, ahead of the samples, and its result is a constant.
  bool once = false;

  /// Of a NOP that hands its result to another chip: the Ethernet streams that it may open. Each of
  /// its cores opens one.
  std::optional<std::int64_t> relay_streams;

  /// Of a `fused_op`. The last step is the result.
  std::vector<Step> steps;

  /// A lifted op whose meaning depends on its blocking, which it therefore keeps. Its operands
  /// are then exactly the netlist's.
  std::optional<Op> frozen;
  std::optional<FusedOp> frozen_definition;

  /// The matrix of a sparse matmul, unless that is frozen.
  [[nodiscard]] const SparseMatrix* sparse() const {
    const auto* own = kind.as<chip::SparseMatmul>();
    return own != nullptr ? own->matrix.get() : nullptr;
  }
  /// Then each of its cores needs whole rows.
  [[nodiscard]] bool has_sweeps() const { return std::ranges::any_of(steps, &Step::sweeps); }
  /// Where an operand stands among the netlist's: a sparse matmul gains two more.
  [[nodiscard]] int netlist_operand(int operand) const { return sparse() != nullptr ? 1 : operand; }
  bool operator==(const Compute&) const = default;
};

struct Node {
  std::string name;         ///< Unique, and legal in a netlist.
  std::string source_name;  ///< The model's node that it comes from, as the model spells it.
  TileShape shape;
  DataFormat format = DataFormat::Float16_b;
  std::variant<HostTensor, Compute> what;
  std::vector<std::string> absorbed;  ///< Both names of each op that a rewrite merged into it.

  [[nodiscard]] const Compute* compute() const { return std::get_if<Compute>(&what); }
  [[nodiscard]] Compute* compute() { return std::get_if<Compute>(&what); }
  [[nodiscard]] const HostTensor* host() const { return std::get_if<HostTensor>(&what); }
  [[nodiscard]] bool is_constant() const {
    return host() != nullptr ? host()->constant : compute()->once;
  }
  /// True for a constant that a rewrite may replace by its parts.
  [[nodiscard]] bool is_divisible_constant() const {
    return is_constant() && (host() == nullptr || !host()->shared);
  }
};

/// A queue that the host reads, or a store.
struct Output {
  std::string name;
  NodeId from = 0;  ///< A Compute.
  Memory memory = Memory::dram;
  /// Needs a producer that can untilize and that nothing else reads.
  bool untilize = false;
  std::optional<Queue> original;  ///< The queue that it was lifted from.
  std::optional<StateView> state;
  bool on_demand = false;  ///< Each sample overwrites it, and the host need not read it.
};

/// Chip ops on tiles, with TMs on the edges: what is computed, but not where or when.
struct Dataflow {
  std::vector<Node> nodes;  ///< Producers first.
  std::vector<Output> outputs;
  HostInterface host;  ///< Its queues are the names of HostTensor nodes and of outputs.
};

/// Who reads a node.
struct Readers {
  struct Operand {
    NodeId consumer = 0;
    int operand = 0;
  };
  std::vector<Operand> operands;
  std::vector<int> outputs;  ///< Indices into Dataflow::outputs.
};

/// For each node.
[[nodiscard]] std::vector<Readers> readers_of(const Dataflow& dataflow);

/// The shape in which operand `operand` reaches `op`.
[[nodiscard]] TileShape operand_shape(const Dataflow& dataflow, const Compute& op, int operand);

[[nodiscard]] OperandRole role_of(const Compute& op, int operand);

/// The tiles that `op` sums over; 1 if it has no `u_kt`.
[[nodiscard]] int inner_tiles(const Dataflow& dataflow, const Compute& op);

/// True when the result can be cut along `axis` (`r` or `c`) and made band after band.
[[nodiscard]] bool can_stream(const Compute& op, Axis axis);

/// Throws InternalError unless names are unique, producers come first, and every op's operands
/// have the shapes that its kind demands.
void verify(const Dataflow& dataflow);

/// `dataflow` without the ops and constants that no output needs, and with producers first again.
/// A rewrite may therefore append nodes and repoint edges freely, then call this.
[[nodiscard]] Dataflow compacted(Dataflow dataflow);

}  // namespace tw
