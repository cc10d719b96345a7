#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arch/op_kind.h"
#include "ir/blocking.h"

namespace tw {

enum class ReluMode : std::uint8_t { none, min, max };
enum class ReduceKind : std::uint8_t { sum, avg, max };
enum class VectorMode : std::uint8_t { rc, r, c };
enum class SfpuThread : std::uint8_t { math, pack };
enum class StochasticRounding : std::uint8_t { none, fpu, pack, all };
enum class SpliceGranularity : std::uint8_t { ublock, t };
enum class TopkSort : std::uint8_t { max, argmax };

/// One operand's turn in a splice: skip `index` units, copy `length`, advance `stride`.
struct SpliceStep {
  int index = 0;
  int length = 0;
  int stride = 0;

  bool operator==(const SpliceStep&) const = default;
};

/// How a sparse matmul's operands 0 and 2 are encoded. A count of 0 or less was not given.
struct SparseAttributes {
  int num_sparse_tiles = 0;
  int num_index_tiles = 0;
  int sparse_tile_ptr_bits = 0;
  int sparse_ublock_idx_bits = 0;
  int act_t = 0;
  int fracture_factor = 1;
  std::vector<int> num_nz_strips;  ///< For each core, or empty.
  // An older encoding, which still parses.
  int indices_len = 0;
  int num_columns = 0;
  int starting_row = 0;

  bool operator==(const SparseAttributes&) const = default;
};

/// An op's `attributes`, under the netlist's own keys. Kernel broadcasts are on the Operand.
struct Attributes {
  // Any op. `relu_mode` is `none` unless `relu_en` is set.
  ReluMode relu_mode = ReluMode::none;
  float relu_threshold = 0;
  StochasticRounding stoch_rnd_mode = StochasticRounding::none;

  // The vector unit.
  bool approximate_mode = false;
  VectorMode vector = VectorMode::rc;
  SfpuThread sfpu_execution_thread = SfpuThread::math;
  float slope = 0.01F;
  int exp = 0;
  float p = 0;
  int seed = 0;

  // Matmul, depthwise, reduce and topk. 0 was not given.
  int m_k = 0;
  int u_kt = 0;
  int z = 0;
  bool bias = false;
  bool accumulate = false;
  bool l1_acc = false;
  std::optional<int> min_buffer_input;
  std::optional<OpKind> sfpu_op;
  bool identity = false;  ///< Marks a sparse matmul.
  SparseAttributes sparse;

  // Reduce.
  Axis dim = Axis::c;
  ReduceKind type = ReduceKind::sum;

  // Quantisation.
  bool requant = false;
  bool dequant = false;
  float zero_point = 0;

  // Splice.
  SpliceGranularity granularity = SpliceGranularity::ublock;
  std::vector<SpliceStep> splice;

  // Topk.
  int k = 0;
  TopkSort sort = TopkSort::max;
  bool kreduce = false;

  // Embedding.
  int num_indices = 0;

  // Ethernet datacopy.
  std::optional<int> dest_device;
  std::vector<int> ingress_channels;
  std::vector<int> egress_channels;

  // Fused op.
  std::optional<int> fused_op_id;

  bool operator==(const Attributes&) const = default;
};

}  // namespace tw
