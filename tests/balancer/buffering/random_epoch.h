#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>

#include "balancer/buffering/buffer_epoch.h"
#include "helpers/dataflow_builder.h"
#include "ir/mapping/configure.h"
#include "support/arithmetic.h"
#include "support/rng.h"

namespace tw::test {

/// A Dataflow of fork-joins around one shape, with every kind of kernel on their branches.
class RandomForkJoins {
 public:
  explicit RandomForkJoins(Rng& rng)
      : rng_(rng),
        rows_(rng.pick(std::array{4, 8, 12, 16})),
        cols_(rng.pick(std::array{8, 16, 16})) {
    std::vector<NodeId> values{op(OpKind::exp, {{build_.input("x", {1, rows_, cols_})}})};
    for (int steps = rng.between(2, 5); steps > 0; --steps) {
      const NodeId made = branch(values.back());
      values.push_back(rng.below(3) == 0 ? made : op(OpKind::add, {{made}, {rng.pick(values)}}));
    }
    build_.output(values.back());
  }

  [[nodiscard]] const Dataflow& dataflow() const { return build_.dataflow; }

 private:
  [[nodiscard]] std::string name() const { return "n" + std::to_string(dataflow().nodes.size()); }
  NodeId op(const ChipOp& kind, std::vector<Edge> operands) {
    return build_.op(name(), kind, std::move(operands));
  }
  NodeId times_weights(Edge x, int size) {
    return op(OpKind::matmul, {std::move(x), {build_.input(name(), {1, size, size}, true)}});
  }

  NodeId branch(NodeId x) {
    switch (rng_.below(9)) {
      case 0:
        return times_weights({x}, cols_);
      case 1:
        return op(OpKind::nop, {{times_weights({op(OpKind::nop, {{x, {Tm::transpose()}}})}, rows_),
                                 {Tm::transpose()}}});
      case 2:
        return op(OpKind::subtract,
                  {{x}, {build_.reduce(name(), {x}, Axis::c), {Tm::broadcast(Axis::c, cols_)}}});
      case 3:
        return op(OpKind::subtract,
                  {{build_.reduce(name(), {x}, Axis::r), {Tm::broadcast(Axis::r, rows_)}}, {x}});
      case 4:
        return attend(x);
      case 5:
        return scale_rows(x);
      case 6:
        return shift_rows(x);
      case 7:
        return splice(x);
      default:
        return op(OpKind::gelu, {{x}});
    }
  }

  NodeId attend(NodeId x) {
    const Tm heads = Tm::hslice(4);
    const NodeId scores = op(OpKind::matmul, {{x, {heads}}, {x, {heads, Tm::transpose()}}});
    const NodeId mixed = op(OpKind::matmul, {{op(OpKind::exp, {{scores}})}, {x, {heads}}});
    return times_weights({mixed, {Tm::hstack(4)}}, cols_);
  }

  NodeId scale_rows(NodeId x) {
    const NodeId peak = build_.reduce(name(), {x}, Axis::c);
    return build_.op(
        name(),
        {.kind = OpKind::fused_op,
         .operands = {{x}, {peak}},
         .steps = {
             {"inverse", OpKind::reciprocal, {}, {{true, 1}}, {rows_, 1}},
             {"scaled", OpKind::multiply, {}, {{true, 0}, {false, 0, Axis::c}}, {rows_, cols_}}}});
  }

  /// A banded sparse matmul, as a convolution has.
  NodeId shift_rows(NodeId x) {
    auto matrix = std::make_shared<SparseMatrix>(Extent{rows_, rows_});
    matrix->tiles.emplace_back().fill(1);
    for (int row = 0; row < rows_; ++row) {
      for (int col = row; col < std::min(rows_, row + 2); ++col) {
        matrix->entries.push_back({row, col, 0});
      }
    }
    return build_.op(name(), chip::SparseMatmul{{}, {}, matrix}, {{x}});
  }

  /// Takes the second half of one branch before the first half of the other.
  NodeId splice(NodeId x) {
    const NodeId other = op(OpKind::gelu, {{x}});
    return build_.op(name(), chip::Splice{Axis::c, {{cols_ / 2, cols_ / 2}, {0, cols_ / 2}}},
                     {{other}, {x}});
  }

  Rng& rng_;
  int rows_;
  int cols_;
  DataflowBuilder build_;
};

inline OpConfig random_config(const Dataflow& dataflow, NodeId id, Rng& rng) {
  const Node& node = dataflow.nodes[id];
  const Compute& op = *node.compute();
  const auto factor_of = [&](int size, int most) {
    std::vector<int> factors = divisors(size);
    std::erase_if(factors, [&](int factor) { return factor > most; });
    return rng.pick(factors);
  };
  OpConfig config{.operands = std::vector<OperandConfig>(op.operands.size())};
  const Axis axis = rng.below(4) == 0 ? Axis::c : Axis::r;
  if (can_stream(op, axis) && rng.below(4) > 0) {
    config.streaming = {axis, node.shape.along(axis) / factor_of(node.shape.along(axis), 4)};
  }
  const TileShape made = made_shape(node, config);
  config.grid = {factor_of(made.rows, op.kind.traits().whole_along != Axis::r ? 3 : 1),
                 factor_of(made.cols, op.kind.traits().whole_along != Axis::c ? 2 : 1)};
  const Extent block = made.slice() / config.grid;
  config.ublock = {factor_of(block.rows, 2),
                   factor_of(op.kind == OpKind::splice ? block.cols / 2 : block.cols, 4)};
  config.buf_size_mb = 2 * (rng.below(6) == 0 ? factor_of(made.t, made.t) : 1);
  if (is_elementwise(op.kind)) config.order = static_cast<UblockOrder>(rng.below(2));
  if (op.kind == OpKind::reduce) {
    config.u_kt =
        factor_of(operand_shape(dataflow, op, 0).along(op.kind.get<chip::Reduce>().dim), 8);
  } else if (op.kind == OpKind::matmul) {
    config.u_kt = factor_of(operand_shape(dataflow, op, op.sparse() ? 0 : 1).rows, 8);
    if (!op.sparse() && rng.below(3) > 0) config.min_buffer_input = rng.below(2);
  }
  return config;
}

/// The whole Dataflow as one legal epoch, with choices that no search would make.
inline std::optional<Trial> random_trial(const TrialContext& context, Rng& rng) {
  const Dataflow& dataflow = *context.dataflow;
  const auto encodable_config = [&](NodeId id) {
    while (true) {
      const OpConfig config = random_config(dataflow, id, rng);
      if (configure(dataflow, id, config, *context.target)) return config;
    }
  };
  EpochPlan plan;
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    if (dataflow.nodes[id].compute() != nullptr) plan.ops.push_back({id, encodable_config(id)});
  }
  for (int attempt = 0; attempt < 60; ++attempt) {
    Trial trial = try_plan(plan, context);
    if (trial.legal()) return trial;
    if (!trial.packs) break;
    for (const Trial::Fault& fault : trial.faults) {
      int op = fault.op_index;
      if (fault.operand >= 0 && rng.below(2) == 0) {
        op = std::max(0, trial.epoch().ops[op].sources[fault.operand].op_index);
      }
      plan.ops[op].config = encodable_config(plan.ops[op].node);
    }
  }
  return std::nullopt;
}

}  // namespace tw::test
