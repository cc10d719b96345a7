#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/data_format.h"
#include "ir/ops/attributes.h"
#include "ir/blocking.h"
#include "netlist/program.h"
#include "ir/source_line.h"
#include "ir/tm.h"

namespace tw {

enum class QueueKind : std::uint8_t { queue, ram };
enum class Memory : std::uint8_t { dram, host };
enum class QueueLayout : std::uint8_t { tilized, flat };

/// Where one cell of a queue's grid is stored.
struct Allocation {
  int channel = 0;
  Bytes address;

  bool operator==(const Allocation&) const = default;
};

struct Queue {
  std::string name;
  std::string input = "HOST";  ///< The op that writes it, or `HOST`.
  QueueKind kind = QueueKind::queue;
  int entries = 1;
  Blocking blocking;
  Extent tile = kFullTile;
  DataFormat format = DataFormat::Float16_b;
  QueueLayout layout = QueueLayout::tilized;
  int device = 0;
  Memory memory = Memory::dram;
  std::vector<Allocation> allocations;  ///< Row-major over the grid; empty until placed.
  Tms input_tms;
  std::string alias;
  std::vector<int> read_ports;
  std::vector<int> write_ports;
  SourceLine line;

  /// True when no op of this netlist writes it.
  [[nodiscard]] bool fed_by_host() const {
    return input == "HOST" || input.find("net2net") != std::string::npos;
  }
  bool operator==(const Queue&) const = default;
};

/// One of an op's inputs, with everything that a netlist lists per input.
struct Operand {
  std::string name;  ///< An op or a queue.
  DataFormat format = DataFormat::Float16_b;
  Tms tms;
  int buffer_tiles = 0;      ///< `input_buf_min_size_tiles`; 0 leaves it to the backend.
  int dram_io_tiles = 0;     ///< `input_dram_io_buf_size_tiles`; 0 leaves it to the backend.
  int kernel_broadcast = 0;  ///< The period in tiles; 0 for none.
  bool kernel_broadcast_per_t = false;

  bool operator==(const Operand&) const = default;
};

/// Reads `queue` through the DRAM read that `op` already makes.
struct ForkedDramInput {
  std::string queue;
  std::string op;

  bool operator==(const ForkedDramInput&) const = default;
};

struct Op {
  std::string name;
  OpKind kind = OpKind::nop;
  std::vector<Operand> operands;
  Attributes attributes;
  Blocking blocking;
  Extent tile = kFullTile;
  CoreIndex location;
  bool grid_transpose = false;
  int buf_size_mb = 2;
  DataFormat out_format = DataFormat::Float16_b;
  DataFormat intermed_format = DataFormat::Float16_b;
  DataFormat acc_format = DataFormat::Float16_b;
  Fidelity fidelity = Fidelity::HiFi3;
  bool untilize_output = false;
  bool gradient_op = false;
  Bytes overlay_size;  ///< 0 for the default.
  std::vector<ForkedDramInput> forked_dram_inputs;
  SourceLine line;

  [[nodiscard]] bool is_sparse() const { return kind == OpKind::matmul && attributes.identity; }
  [[nodiscard]] bool is_dense_matmul() const { return kind == OpKind::matmul && !is_sparse(); }
  /// The rectangle of cores that it covers.
  [[nodiscard]] Extent footprint() const {
    return grid_transpose ? blocking.grid.transposed() : blocking.grid;
  }
  /// The core that computes cell (row, col) of its grid.
  [[nodiscard]] CoreIndex core_of(int row, int col) const {
    return grid_transpose ? CoreIndex{location.row + col, location.col + row}
                          : CoreIndex{location.row + row, location.col + col};
  }
  bool operator==(const Op&) const = default;
};

/// An entry under `graphs`: ops that run together on one chip.
struct OpGraph {
  std::string name;
  int device = 0;
  int input_count = 1;
  std::vector<Op> ops;
  SourceLine line;

  bool operator==(const OpGraph&) const = default;
};

/// What a step of a fused op reads or writes.
struct Register {
  enum class Kind : std::uint8_t { input, intermed, dest, output };
  Kind kind = Kind::dest;
  int index = 0;

  bool operator==(const Register&) const = default;
};

struct SubOperand {
  Register source;
  Tms tms;

  bool operator==(const SubOperand&) const = default;
};

/// One step of a fused op. Its blocks are per core.
struct SubOp {
  std::string name;
  OpKind kind = OpKind::nop;
  std::vector<SubOperand> operands;
  Register output;
  Extent mblock;
  Extent ublock;
  Attributes attributes;
  std::vector<int> pop;  ///< Intermediates.
  std::vector<int> pop_last;
  SourceLine line;

  bool operator==(const SubOp&) const = default;
};

struct FusedOp {
  int inputs = 0;
  int intermediates = 0;
  std::vector<std::vector<SubOp>> schedules;
  std::string custom_kernel_path;
  SourceLine line;

  bool operator==(const FusedOp&) const = default;
};

/// A Buda netlist. A queue or graph that lists several devices is held as one copy for each.
struct Netlist {
  std::vector<std::string> archs;  ///< Alternatives, in lower case.
  std::vector<Queue> queues;
  std::vector<OpGraph> graphs;
  std::map<int, FusedOp> fused_ops;
  std::vector<Program> programs;

  bool operator==(const Netlist&) const = default;
};

/// What one cell of `queue` takes in DRAM or host memory, with its header. An untilized output,
/// like a flat queue, has no tile headers.
[[nodiscard]] Bytes buffer_bytes(const Queue& queue, bool untilized);

}  // namespace tw
