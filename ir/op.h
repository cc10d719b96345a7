#pragma once

#include <string>
#include <vector>

#include "arch/data_format.h"
#include "ir/blocking.h"
#include "ir/ops/chip_op.h"
#include "ir/source_line.h"
#include "ir/tm.h"

namespace tw {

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
  ChipOp kind;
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

constexpr auto words_of(Register::Kind) { return word_list("input", "intermed", "dest", "output"); }

[[nodiscard]] inline std::string to_string(Register reg) {
  const bool numbered = reg.kind == Register::Kind::input || reg.kind == Register::Kind::intermed;
  return std::string(word_of(reg.kind)) + (numbered ? std::to_string(reg.index) : "");
}

struct SubOperand {
  Register source;
  Tms tms;

  bool operator==(const SubOperand&) const = default;
};

/// One step of a fused op. Its blocks are per core.
struct SubOp {
  std::string name;
  ChipOp kind;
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

}  // namespace tw
