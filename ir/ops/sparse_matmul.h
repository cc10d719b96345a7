#pragma once

#include <memory>

#include "arch/data_format.h"
#include "ir/ops/product.h"
#include "ir/ops/sparse_index.h"
#include "ir/sparse_matrix.h"

namespace tw::chip {

/// A `matmul` by a constant matrix of few distinct tiles.
///
/// In a Dataflow it has a `matrix`, and its one operand is the activation. With the t-slices of
/// each stacked vertically, result = matrix × activation. In a netlist it has SparseAttributes
/// instead, and reads the matrix's tiles, the activation and an index.
struct SparseMatmul : Product, SparseAttributes {
  std::shared_ptr<const SparseMatrix> matrix;
  DataFormat format = DataFormat::Float16_b;  ///< Of the matrix.
  /// Its slowest core's work. It follows from the index, so a bare netlist does not tell it.
  std::shared_ptr<const SparseLoad> load;
  bool identity = true;

  void spell(auto&& key) const {
    Product::spell(key);
    key("identity", &SparseMatmul::identity, Presence::marker);
    key("num_sparse_tiles", &SparseAttributes::num_sparse_tiles);
    key("act_t", &SparseAttributes::act_t);
    key("fracture_factor", &SparseAttributes::fracture_factor);
    key("indices_len", &SparseAttributes::indices_len);
    key("num_columns", &SparseAttributes::num_columns);
    key("starting_row", &SparseAttributes::starting_row);
    key("num_index_tiles", &SparseAttributes::num_index_tiles);
    key("sparse_tile_ptr_bits", &SparseAttributes::sparse_tile_ptr_bits);
    key("sparse_ublock_idx_bits", &SparseAttributes::sparse_ublock_idx_bits);
    key("num_nz_strips", &SparseAttributes::num_nz_strips);
  }
  [[nodiscard]] OpKind kind() const { return OpKind::matmul; }
  static const Model& model();
  /// Compares matrices by value, and leaves `load` out.
  bool operator==(const SparseMatmul& other) const;
};

}  // namespace tw::chip
