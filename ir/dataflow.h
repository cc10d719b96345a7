#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/host_interface.h"
#include "netlist/netlist.h"
#include "ir/sparse_matrix.h"
#include "ir/tensor.h"

namespace tw {

/// An index into Dataflow::nodes.
using NodeId = int;

struct Edge {
  NodeId from = 0;
  Tms tms;  ///< Never `tile_broadcast`: that belongs to a step of a fused expression.

  bool operator==(const Edge&) const = default;
};

/// A tensor that the host provides: anew for each sample, or once.
struct HostTensor {
  bool constant = false;
  std::shared_ptr<const Tensor> data;  ///< Of a constant, unless it was lifted from a netlist.
  Memory memory = Memory::dram;
  QueueLayout layout = QueueLayout::tilized;
  std::optional<Queue> original;  ///< The queue that it was lifted from.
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
struct Step {
  std::string name;
  OpKind kind = OpKind::nop;
  Attributes attributes;
  std::vector<StepOperand> operands;
  Extent size;  ///< Of one t-slice of its result, in tiles.

  bool operator==(const Step&) const = default;
};

/// The units [begin, begin + length) of one operand of a splice.
struct SpliceRange {
  int begin = 0;
  int length = 0;

  bool operator==(const SpliceRange&) const = default;
};

/// A chip op, free of any grid or blocking.
///
/// `attributes` holds what changes values (`bias`, `accumulate`, `z`, `dim`, ReLU and so on); those
/// that follow from blocking (`m_k`, `u_kt`, `l1_acc`, the sparse and splice encodings) stay unset.
/// Operands are the netlist's, in the netlist's shapes after their TMs, except as noted.
struct Compute {
  OpKind kind = OpKind::nop;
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

  /// Of a sparse `matmul`, whose one operand is the activation. With the t-slices of each stacked
  /// vertically, result = sparse × activation.
  std::shared_ptr<const SparseMatrix> sparse;
  DataFormat sparse_format = DataFormat::Float16_b;

  /// Of a `splice`: one range of each operand, in tiles or t-slices, joined along the axis.
  Axis splice_axis = Axis::z;
  std::vector<SpliceRange> splice_ranges;

  /// A lifted op whose meaning depends on its blocking, which it therefore keeps. Its operands
  /// are then exactly the netlist's.
  std::optional<Op> frozen;
  std::optional<FusedOp> frozen_definition;

  /// True when its operands and its result must all be in one format.
  [[nodiscard]] bool has_one_format() const {
    return kind == OpKind::splice || (kind == OpKind::reduce && attributes.dim == Axis::z);
  }
};

/// An `embedding` reads a flat constant table and RawUInt32 indices that no other op reads; the
/// index tensor's shape follows the op's grid, so its node's shape is nominal.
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
};

/// A queue that the host reads.
struct Output {
  std::string name;
  NodeId from = 0;  ///< A Compute.
  Memory memory = Memory::dram;
  /// Needs a producer that can untilize and that nothing else reads.
  bool untilize = false;
  std::optional<Queue> original;  ///< The queue that it was lifted from.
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

/// Throws InternalError unless names are unique, producers come first, and every op's operands
/// have the shapes that its kind demands.
void verify(const Dataflow& dataflow);

/// `dataflow` without the ops and constants that no output needs, and with producers first again.
/// A rewrite may therefore append nodes and repoint edges freely, then call this.
[[nodiscard]] Dataflow compacted(Dataflow dataflow);

}  // namespace tw
