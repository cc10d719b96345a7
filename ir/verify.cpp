#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "ir/dataflow.h"
#include "support/error.h"

namespace tw {
namespace {

std::string describe(TileShape shape) {
  return fmt::format("[{}, {}, {}]", shape.t, shape.rows, shape.cols);
}

/// Holds one op's operands to the shapes that its kind demands.
class ShapeCheck {
 public:
  ShapeCheck(const Dataflow& dataflow, const Node& node) : node_(node), op_(*node.compute()) {
    for (int operand = 0; std::cmp_less(operand, op_.operands.size()); ++operand) {
      shapes_.push_back(operand_shape(dataflow, op_, operand));
    }
  }

  void run() const {
    demand(!shapes_.empty(), "has no operand");
    if (op_.frozen) return;
    if (is_elementwise(op_.kind)) {
      expect_count(is_binary(op_.kind) ? 2 : 1);
      for (std::size_t operand = 0; operand < shapes_.size(); ++operand)
        expect(operand, node_.shape);
    } else if (op_.sparse) {
      sparse_matmul();
    } else if (op_.kind == OpKind::matmul || op_.kind == OpKind::depthwise) {
      product();
    } else if (op_.kind == OpKind::reduce) {
      reduce();
    } else if (op_.kind == OpKind::splice) {
      splice();
    } else if (op_.kind == OpKind::fused_op) {
      fused();
    } else {
      demand(op_.kind == OpKind::embedding, "is of a kind that must be frozen");
      expect_count(2);
      demand(node_.shape.t == 1 && shapes_[0].cols == node_.shape.cols, "does not match its table");
    }
  }

 private:
  void demand(bool holds, std::string_view what) const {
    if (!holds) fail_internally(fmt::format("{} {} {}", name_of(op_.kind), node_.name, what));
  }
  void expect_count(std::size_t count) const {
    demand(shapes_.size() == count, "has the wrong number of operands");
  }
  void expect(std::size_t operand, TileShape shape) const {
    if (shapes_[operand] == shape) return;
    demand(false, fmt::format("gets operand {} as {}, not {}", operand, describe(shapes_[operand]),
                              describe(shape)));
  }

  void sparse_matmul() const {
    expect_count(1);
    const Extent size{node_.shape.t * node_.shape.rows, shapes_[0].t * shapes_[0].rows};
    demand(op_.sparse->size == size && shapes_[0].cols == node_.shape.cols,
           "does not match its matrix");
  }

  void product() const {
    expect_count(op_.attributes.bias ? 3 : 2);
    const auto [t, rows, cols] = node_.shape;
    const int slices = op_.attributes.accumulate ? t * std::max(1, op_.attributes.z) : t;
    const int inner = shapes_[1].rows;
    expect(0, {slices, rows, op_.kind == OpKind::depthwise ? inner * cols : inner});
    expect(1, {slices, inner, cols});
    if (op_.attributes.bias) expect(2, node_.shape);
  }

  void reduce() const {
    expect_count(1);
    TileShape result = shapes_[0];
    if (op_.attributes.dim == Axis::r) result.rows = 1;
    if (op_.attributes.dim == Axis::c) result.cols = 1;
    if (op_.attributes.dim == Axis::z) {
      demand(op_.attributes.z > 0 && result.t % op_.attributes.z == 0,
             "has a z that does not divide");
      result.t /= op_.attributes.z;
    }
    demand(result == node_.shape, "has the wrong result shape");
  }

  void splice() const {
    expect_count(op_.splice_ranges.size());
    const Axis axis = op_.splice_axis;
    int joined = 0;
    for (std::size_t operand = 0; operand < shapes_.size(); ++operand) {
      const auto [begin, length] = op_.splice_ranges[operand];
      demand(begin >= 0 && length > 0 && begin + length <= shapes_[operand].along(axis),
             "has a range outside its operand");
      for (const Axis other : {Axis::z, Axis::r, Axis::c}) {
        demand(other == axis || shapes_[operand].along(other) == node_.shape.along(other),
               "joins operands of different shapes");
      }
      joined += length;
    }
    demand(joined == node_.shape.along(axis), "has ranges that do not fill its result");
  }

  void fused() const {
    demand(!op_.steps.empty() && op_.steps.back().size == node_.shape.slice(),
           "does not end in a step of its own size");
    for (int index = 0; std::cmp_less(index, op_.steps.size()); ++index) {
      const Step& step = op_.steps[index];
      demand(is_elementwise(step.kind) && step.operands.size() == (is_binary(step.kind) ? 2 : 1),
             "has a malformed step");
      for (const StepOperand& operand : step.operands) {
        demand(operand.index < (operand.external ? std::ssize(shapes_) : index),
               "has a step that reads nothing");
        if (operand.external)
          expect(operand.index, {node_.shape.t, step.size.rows, step.size.cols});
      }
    }
  }

  const Node& node_;
  const Compute& op_;
  std::vector<TileShape> shapes_;
};

}  // namespace

void verify(const Dataflow& dataflow) {
  std::unordered_set<std::string_view> names;
  const auto claim = [&names](const std::string& name) {
    if (name.empty() || !names.insert(name).second) {
      fail_internally(fmt::format("the name '{}' is empty or used twice", name));
    }
  };
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    claim(node.name);
    if (node.compute() == nullptr) continue;
    for (const Edge& edge : node.compute()->operands) {
      ensure(edge.from >= 0 && edge.from < id, "a node comes before its producer");
    }
    ShapeCheck(dataflow, node).run();
  }
  for (const Output& output : dataflow.outputs) {
    claim(output.name);
    ensure(dataflow.nodes.at(output.from).compute() != nullptr, "an output is written by no op");
  }
}

}  // namespace tw
