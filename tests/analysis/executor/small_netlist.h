#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/executor/run.h"
#include "support/rng.h"

namespace tw::test {

inline Blocking one_core(TileShape shape) { return {.t = shape.t, .mblock = shape.slice()}; }

/// Builds a netlist of one graph, in Float32 at HiFi4, that a test then adjusts.
struct SmallNetlist {
  Package package{.netlist = {.graphs = {{.name = "g"}},
                              .programs = {{.name = "p", .instructions = {{Execute{"g"}}}}}}};

  Queue& input(const std::string& name, TileShape shape = {}) {
    return package.netlist.queues.emplace_back(
        Queue{.name = name, .blocking = one_core(shape), .format = DataFormat::Float32});
  }
  /// Makes each input of the graph pop an entry of `queue`.
  void stream(const std::string& queue) {
    std::get<Execute>(package.netlist.programs[0].instructions[0].action)
        .settings.push_back({.queue = queue, .global_rdptr_autoinc = {{.literal = 1}}});
  }
  /// The queue `out`, fed by `op`.
  Queue& output(const std::string& op, TileShape shape = {}) {
    Queue& queue = input("out", shape);
    queue.input = op;
    return queue;
  }
  Op& op(const std::string& name, const ChipOp& kind, const std::vector<std::string>& inputs,
         TileShape shape = {}) {
    Op op{.name = name, .kind = kind, .blocking = one_core(shape), .fidelity = Fidelity::HiFi4};
    op.out_format = op.intermed_format = op.acc_format = DataFormat::Float32;
    for (const std::string& input : inputs) op.operands.push_back({input, DataFormat::Float32});
    return package.netlist.graphs[0].ops.emplace_back(std::move(op));
  }
  /// An op whose result is `out`.
  Op& last_op(const ChipOp& kind, const std::vector<std::string>& inputs, TileShape shape = {}) {
    output("last", shape);
    return op("last", kind, inputs, shape);
  }

  [[nodiscard]] Array exact(const Arrays& inputs) const {
    return run(package, inputs, {.exact = true}).outputs.at("out");
  }
  [[nodiscard]] Array rounded(const Arrays& inputs) const {
    return run(package, inputs).outputs.at("out");
  }
};

/// Element (t, row, column) of every entry in turn; `t` goes on counting through the entries.
inline Array array_of(TileShape shape, const std::function<float(int, int, int)>& element,
                      int entries = 1) {
  Array::Floats values;
  for (int t = 0; t < entries * shape.t; ++t) {
    for (int row = 0; row < shape.rows * 32; ++row) {
      for (int col = 0; col < shape.cols * 32; ++col) values.push_back(element(t, row, col));
    }
  }
  return {{entries, shape.t, shape.rows * 32L, shape.cols * 32L}, "float32", values};
}

inline Array filled(float value, TileShape shape = {}) {
  return array_of(shape, [=](int, int, int) { return value; });
}

/// Small integers, whose sums of products are exact in any order.
inline Array integers(TileShape shape, std::uint64_t seed) {
  Rng rng(seed);
  return array_of(shape, [&](int, int, int) { return rng.between(-9, 9); });
}

/// Entry i is filled with `values[i]`.
inline Array entries_of(const std::vector<float>& values) {
  return array_of({}, [&](int t, int, int) { return values[t]; }, static_cast<int>(values.size()));
}

inline float at(const Array& array, int t, int row, int col) {
  return std::get<Array::Floats>(
      array.values)[(((t * array.shape[2]) + row) * array.shape[3]) + col];
}

}  // namespace tw::test
