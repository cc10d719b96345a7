#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "compiler/lowering/ops/matmul.h"
#include "netlist/emit/program_writer.h"
#include "netlist/netlist.h"

namespace tw::test {

/// `tiles` by `tiles` on each core of `grid`, in ublocks of 2x2.
inline Blocking blocks(Extent grid, int tiles = 4, int t = 1) {
  return {grid, t, {tiles / 2, tiles / 2}, {2, 2}};
}

/// Writes a netlist by hand, with the program that `emit` would give it. A reference that it
/// returns is good until the next op or queue is added.
class NetlistBuilder {
 public:
  NetlistBuilder(std::string arch, int microbatch) : microbatch_(microbatch) {
    netlist_.archs = {std::move(arch)};
    next_epoch();
  }

  void next_epoch() {
    netlist_.graphs.push_back({"epoch" + std::to_string(netlist_.graphs.size()), 0, microbatch_});
  }

  Queue& input(std::string name, Blocking blocking) {
    return queue(std::move(name), "HOST", blocking);
  }
  /// A constant, which its readers load in their prologue.
  Queue& weight(std::string name, Blocking blocking) {
    Queue& ram = input(std::move(name), blocking);
    ram.kind = QueueKind::ram;
    ram.entries = 1;
    return ram;
  }
  /// A queue that the latest op writes.
  Queue& store(std::string name) {
    const Op& writer = netlist_.graphs.back().ops.back();
    return queue(std::move(name), writer.name, writer.blocking);
  }

  Op& op(std::string name, const ChipOp& kind, const std::vector<std::string>& inputs,
         Blocking blocking, CoreIndex location = {}) {
    Op op{.name = std::move(name), .kind = kind, .blocking = blocking, .location = location};
    for (const std::string& input : inputs) op.operands.push_back({input});
    return netlist_.graphs.back().ops.emplace_back(std::move(op));
  }
  Op& matmul(std::string name, const std::vector<std::string>& inputs, Blocking blocking,
             int inner_tiles, CoreIndex location = {}) {
    Op& product = op(std::move(name), OpKind::matmul, inputs, blocking, location);
    product.attributes.u_kt = 2;
    product.attributes.m_k = inner_tiles / 2;
    return product;
  }

  [[nodiscard]] Netlist finish() const {
    std::vector<GraphRun> runs;
    for (const OpGraph& graph : netlist_.graphs) {
      GraphRun& run = runs.emplace_back(GraphRun{graph.name});
      for (const Queue& queue : netlist_.queues) {
        const bool ram = queue.kind == QueueKind::ram;
        const bool written = std::ranges::count(graph.ops, queue.input, &Op::name) > 0;
        if (reads(graph, queue)) {
          const Kind own = written ? Kind::buffer : Kind::read_spill;
          const Kind fed = ram ? Kind::read_constant : Kind::read_input;
          run.accesses.push_back({queue.name, queue.fed_by_host() ? fed : own, ram, queue.entries});
        } else if (written && std::ranges::any_of(netlist_.graphs, [&](const OpGraph& other) {
                     return reads(other, queue);
                   })) {
          run.accesses.push_back({queue.name, Kind::write_spill});
        }
      }
    }
    Netlist netlist = netlist_;
    netlist.programs = {write_program(runs, microbatch_)};
    return netlist;
  }

 private:
  using Kind = QueueAccess::Kind;

  static bool reads(const OpGraph& graph, const Queue& queue) {
    return std::ranges::any_of(graph.ops, [&](const Op& op) {
      return std::ranges::count(op.operands, queue.name, &Operand::name) > 0;
    });
  }

  /// Its buffers go round the first four channels, without addresses.
  Queue& queue(std::string name, std::string input, Blocking blocking) {
    Queue queue{.name = std::move(name),
                .input = std::move(input),
                .entries = microbatch_,
                .blocking = blocking};
    for (int cell = 0; cell < blocking.grid.area(); ++cell)
      queue.allocations.push_back({buffers_++ % 4});
    return netlist_.queues.emplace_back(std::move(queue));
  }

  Netlist netlist_;
  int microbatch_;
  int buffers_ = 0;
};

}  // namespace tw::test
