#pragma once

#include <optional>

#include "ir/op.h"
#include "ir/ops/attributes.h"
#include "ir/ops/sparse_index.h"
#include "ir/sparse_matrix.h"
#include "ir/tensor.h"

namespace tw {

/// How a sparse matmul is blocked.
struct SparseBlocking {
  Blocking output;
  int m_k = 1;
  int u_kt = 1;
  /// The activation arrives this many times over, by a z broadcast; copy i serves the i-th equal
  /// share of the output's t-slices. This lets neighbouring slices read the same strips.
  int activation_copies = 1;

  bool operator==(const SparseBlocking&) const = default;
};

struct SparsePlan {
  SparseAttributes attributes;
  SparseLoad slowest_core;
};

/// Nothing when the encoding has too few bits, or a slice needs a strip that has already gone by.
/// Output rows beyond the matrix are zero. It builds no tensor, so the search can afford it.
[[nodiscard]] std::optional<SparsePlan> plan_sparse(const SparseMatrix& matrix,
                                                    const SparseBlocking& blocking);

/// Operands 0 and 2, one tile row for each core row, before the broadcast over core columns.
struct SparseTensors {
  Tensor tiles;
  Tensor index;
};

/// `plan_sparse` must accept the same arguments.
[[nodiscard]] SparseTensors encode_sparse(const SparseMatrix& matrix,
                                          const SparseBlocking& blocking);

/// The slowest core's work in the sparse matmul `op`. Nothing when its `index` does not decode.
[[nodiscard]] std::optional<SparseLoad> slowest_core_of(const Op& op, const Tensor& index);

}  // namespace tw
