#include "netlist/lift/unfuse.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "ir/ops/model.h"
#include "ir/tm_algebra.h"

namespace tw {
namespace {

bool same_computation(const Node& a, const Node& b) {
  const Compute& x = *a.compute();
  const Compute& y = *b.compute();
  return a.shape == b.shape && x.kind == y.kind && x.attributes == y.attributes &&
         x.operands == y.operands && x.steps == y.steps;
}

class Unfuser {
 public:
  Unfuser(const Op& op, std::span<const Edge> operands, const Dataflow& dataflow)
      : op_(op),
        operands_(operands),
        dataflow_(dataflow),
        first_id_(static_cast<NodeId>(dataflow.nodes.size())) {}

  std::optional<std::vector<Node>> run(const FusedOp& definition) {
    if (!definition.custom_kernel_path.empty()) return std::nullopt;
    for (const std::vector<SubOp>& schedule : definition.schedules) {
      for (const SubOp& sub : schedule) {
        if (!add(sub)) return std::nullopt;
        if (sub.output.kind != Register::Kind::output) continue;
        if (nodes_.back().shape != op_.blocking.shape()) return std::nullopt;
        return std::move(nodes_);
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const Node& node(NodeId id) const {
    return id < first_id_ ? dataflow_.nodes[id] : nodes_[id - first_id_];
  }

  [[nodiscard]] std::optional<TileShape> shape_of(const Edge& edge) const {
    return shape_after(node(edge.from).shape, edge.tms);
  }

  /// Each column of cores has its own copy of a narrow operand. This takes it back to one.
  [[nodiscard]] bool keep_one_copy(Edge& edge) const {
    const int copies = op_.blocking.grid.cols;
    if (!shape_of(edge) || !repeats_along(node(edge.from).shape, edge.tms, Axis::c)) return false;
    const auto broadcast = std::ranges::find_if(edge.tms, [&](const Tm& tm) {
      return tm.kind == TmKind::broadcast && tm.axis == Axis::c && tm.factor % copies == 0;
    });
    if (broadcast == edge.tms.end()) return false;
    broadcast->factor /= copies;
    return true;
  }

  [[nodiscard]] std::optional<Edge> read(const SubOperand& operand, bool narrow) const {
    const Extent grid = op_.blocking.grid;
    Edge edge;
    if (operand.source.kind == Register::Kind::input) {
      if (std::cmp_greater_equal(operand.source.index, operands_.size())) return std::nullopt;
      edge = operands_[operand.source.index];
      if (narrow && !keep_one_copy(edge)) return std::nullopt;
    } else {
      const auto held = registers_.find({operand.source.kind, operand.source.index});
      if (held == registers_.end()) return std::nullopt;
      edge.from = held->second;
    }
    for (Tm tm : operand.tms) {
      if (tm.kind == TmKind::tile_broadcast) continue;
      // Inside a fused op a broadcast repeats one core's block, not the whole tensor.
      if (tm.kind != TmKind::broadcast || tm.axis == Axis::z ||
          node(edge.from).shape.along(tm.axis) != 1)
        return std::nullopt;
      tm.factor *= tm.axis == Axis::r ? grid.rows : grid.cols;
      edge.tms.push_back(tm);
    }
    edge.tms = simplified(std::move(edge.tms));
    return edge;
  }

  [[nodiscard]] bool shapes_agree(const Node& made) const {
    const Compute& op = *made.compute();
    std::vector<TileShape> shapes;
    for (const Edge& edge : op.operands) {
      const std::optional<TileShape> shape = shape_of(edge);
      if (!shape) return false;
      shapes.push_back(*shape);
    }
    return !shapes.empty() && op.kind->fits(op, shapes, made.shape);
  }

  /// A tile broadcast exists only inside a fused op, so such a step stays one.
  static void wrap_tile_broadcast(const SubOp& sub, Node& made) {
    Compute& op = *made.compute();
    Step step{.kind = op.kind, .attributes = op.attributes, .size = made.shape.slice()};
    bool needed = false;
    for (const SubOperand& operand : sub.operands) {
      StepOperand& read =
          step.operands.emplace_back(StepOperand{.index = static_cast<int>(step.operands.size())});
      const auto tm = std::ranges::find(operand.tms, TmKind::tile_broadcast, &Tm::kind);
      if (tm != operand.tms.end()) read.tile_broadcast = tm->axis;
      needed |= read.tile_broadcast.has_value();
    }
    if (!needed) return;
    op.kind = chip::Fused{};
    op.attributes = {};
    op.steps = {std::move(step)};
  }

  bool add(const SubOp& sub) {
    const bool last = sub.output.kind == Register::Kind::output;
    const Extent block = sub.mblock * sub.ublock;
    Extent size = block * op_.blocking.grid;
    const bool narrow = is_elementwise(sub.kind) && block.cols == 1 &&
                        op_.blocking.block().cols > 1 && size.cols > 1;
    if (narrow) size.cols = 1;

    Compute op{.kind = sub.kind,
               .attributes = without_blocking(sub.attributes),
               .intermed_format = op_.intermed_format,
               .acc_format = op_.acc_format,
               .fidelity = op_.fidelity};
    op.attributes.approximate_mode = is_sfpu(sub.kind) && op_.attributes.approximate_mode;
    op.attributes.stoch_rnd_mode = op_.attributes.stoch_rnd_mode;
    if (last && op_.attributes.has_relu()) {
      op.attributes.copy_relu(op_.attributes);
    }
    for (const SubOperand& operand : sub.operands) {
      std::optional<Edge> edge = read(operand, narrow);
      if (!edge) return false;
      op.operands.push_back(std::move(*edge));
    }
    Node made{
        .name = last ? op_.name
                     : fmt::format("{}.{}_{}", op_.name, name_of(sub.kind.type()), nodes_.size()),
        .source_name = op_.name,
        .shape = {op_.blocking.t, size.rows, size.cols},
        .format = last ? op_.out_format : op_.intermed_format,
        .what = std::move(op)};
    if (sub.kind.traits().keeps_blocking || !shapes_agree(made)) return false;
    wrap_tile_broadcast(sub, made);

    // A fused op recomputes what it cannot keep from one schedule to the next.
    auto known = last ? nodes_.end() : std::ranges::find_if(nodes_, [&](const Node& other) {
      return same_computation(made, other);
    });
    if (known == nodes_.end()) known = nodes_.insert(known, std::move(made));
    registers_[{sub.output.kind, sub.output.index}] =
        first_id_ + static_cast<NodeId>(known - nodes_.begin());
    return true;
  }

  const Op& op_;
  std::span<const Edge> operands_;
  const Dataflow& dataflow_;
  NodeId first_id_;
  std::vector<Node> nodes_;
  std::map<std::pair<Register::Kind, int>, NodeId> registers_;
};

}  // namespace

std::optional<std::vector<Node>> unfuse(const Op& op, const FusedOp& definition,
                                        std::span<const Edge> operands, const Dataflow& dataflow) {
  return Unfuser(op, operands, dataflow).run(definition);
}

Attributes without_blocking(Attributes attributes) {
  attributes.m_k = attributes.u_kt = 0;
  return attributes;
}

}  // namespace tw
