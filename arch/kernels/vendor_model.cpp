#include "arch/kernels/vendor_model.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ranges>
#include <vector>

#include "support/embedded_file.h"
#include "support/yaml.h"

namespace tw {

std::span<const EmbeddedFile> vendor_kernel_files();

namespace {

using Weights = std::vector<double>;

constexpr auto kConditions = std::to_array<std::string_view>(
    {"approximate", "top_rows", "left_columns", "block_float", "int8", "int32", "l1_acc"});

/// One bit for each of kConditions.
unsigned conditions_of(const KernelShape& shape) {
  const std::array<bool, kConditions.size()> holds{shape.approximate,
                                                   shape.part == TilePart::top_rows,
                                                   shape.part == TilePart::left_columns,
                                                   is_block_float(shape.out_format),
                                                   shape.out_format == DataFormat::Int8,
                                                   shape.out_format == DataFormat::Int32,
                                                   shape.l1_acc};
  unsigned bits = 0;
  for (std::size_t bit = 0; bit < holds.size(); ++bit) bits |= holds[bit] ? 1U << bit : 0;
  return bits;
}

struct WeightRow {
  unsigned conditions = 0;
  Weights weights;
};

/// What a tile costs in each stage of a sparse matmul, for blocks from this size up.
struct SparseStages {
  std::array<int, 3> size;  // Ublock rows, ublock columns, u_kt.
  double math;
  double reload;
  double pack;
};
using SparseTable = std::vector<SparseStages>;

/// Rounds each size in turn down to one that the table, which is sorted, lists.
const SparseStages& stages_for(const SparseTable& table, std::array<int, 3> size) {
  const SparseStages* found = &table.front();
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    for (const SparseStages& entry : table) {
      const bool same_so_far =
          std::equal(entry.size.begin(), entry.size.begin() + axis, found->size.begin());
      if (same_so_far && entry.size[axis] <= size[axis] && entry.size[axis] > found->size[axis]) {
        found = &entry;
      }
    }
  }
  return *found;
}

double elementwise(const KernelShape& shape, const Weights& weights) {
  const double ublock = weights[0];
  const double tile = weights[1];
  const OpKind kind = kind_of(shape.kernel);
  const bool by_width =
      is_binary(kind) && kind != OpKind::maximum && exponent_bits(shape.out_format) > 0;
  const int width = by_width ? std::max(1, element_bits(shape.out_format) / 8) : 1;
  const double slice = (shape.ublocks() * ublock) + (shape.tiles() * tile * width);
  if (shape.kernel != Kernel::reduce_z || shape.z <= 1) return shape.t * slice;
  const double step = weights[2];
  return (slice + step) * shape.t * shape.z;
}

double first_dense_formula(const KernelShape& shape, const Weights& weights) {
  const double spill = weights[0];
  const double ublock = weights[1];
  const double product = weights[2];
  const auto steps = static_cast<double>(shape.m_k);
  return (shape.t * (((steps - 1) * spill) + (steps * shape.ublocks() * ublock))) +
         (shape.tile_products() * passes(shape.fidelity) * product);
}

double second_dense_formula(const KernelShape& shape, const Weights& weights) {
  const double product = weights[0];
  const double spilled_tile = weights[1];
  const double ublock = weights[2];
  const double unpacked_tile = weights[3];
  const auto steps = static_cast<double>(shape.m_k);
  const double unpacked = (1.0 + shape.ublock.cols) * shape.ublock.rows * shape.u_kt;
  return (shape.tile_products() * passes(shape.fidelity) * product) +
         (shape.t * (((steps - 1) * shape.tiles() * spilled_tile) +
                     (steps * shape.ublocks() * (ublock + (unpacked * unpacked_tile)))));
}

double first_sparse_formula(const KernelShape& shape, const Weights& weights) {
  const double product = weights[0];
  const double reloaded_tile = weights[1];
  const double reload_setup = weights[2];
  const double reload_wait = weights[3];
  const double pack_wait = weights[4];
  const double packed_tile = weights[5];
  const double ublock_decode = weights[6];
  const double nz_ublock_decode = weights[7];
  const double nz_tile_decode = weights[8];

  const auto ublock_tiles = static_cast<double>(shape.ublock.area());
  const auto nz_tiles = static_cast<double>(shape.nz_tiles);
  const double nonzero = std::floor(nz_tiles / (shape.t * ublock_tiles));
  const double all =
      std::max(static_cast<double>(shape.m_k) * shape.t * shape.mblock.rows, nonzero);
  const double columns = shape.mblock.cols;
  const double reload = reload_setup + (reloaded_tile * ublock_tiles);
  const double last_reload = shape.m_k > 1 ? shape.t * shape.ublocks() * reload : 0;
  return (shape.tile_products() * passes(shape.fidelity) * product) + last_reload +
         (columns * ((all * reload_wait) + (nonzero * reload) + ((all - nonzero) * pack_wait))) +
         (2 * packed_tile * shape.t * shape.tiles()) + (nz_tiles * nz_tile_decode * (2 + columns)) +
         (all * ublock_decode) + (nonzero * nz_ublock_decode);
}

double second_sparse_formula(const KernelShape& shape, const Weights& weights,
                             const SparseTable& table) {
  constexpr std::array kMathByPasses{1.0, 1.0, 1.2, 1.7};
  const double ublock_decode = weights[9];
  const double nz_ublock_decode = weights[10];
  const double nz_strip_decode = weights[11];

  const SparseStages& stages =
      stages_for(table, {shape.ublock.rows, shape.ublock.cols, shape.u_kt});
  const auto strips = static_cast<double>(shape.nz_strips);
  const auto ublocks = static_cast<double>(shape.nz_ublocks);
  const double reloaded = shape.m_k > 1 ? ublocks * shape.tiles() / shape.mblock.rows : 0;
  return (strips * ((shape.mblock.rows * ublock_decode) + nz_strip_decode)) +
         (ublocks * nz_ublock_decode) +
         (shape.tile_products() * stages.math * kMathByPasses[passes(shape.fidelity) - 1]) +
         (reloaded * stages.reload) + (shape.t * shape.tiles() * stages.pack);
}

WeightRow read_row(const yaml::Node& node) {
  WeightRow row;
  for (const yaml::Node& item : node.items()) {
    if (std::isalpha(static_cast<unsigned char>(item.as_string().front())) != 0) {
      row.conditions |= 1U << item.as_choice(kConditions);
    } else {
      row.weights.push_back(item.as_double());
    }
  }
  return row;
}

SparseTable read_sparse_table(const yaml::Node* list) {
  SparseTable table;
  if (list == nullptr) return table;
  for (const yaml::Node& node : list->items()) {
    const auto cells = node.items(6);
    table.push_back({{cells[0].as_int(), cells[1].as_int(), cells[2].as_int()},
                     cells[3].as_double(),
                     cells[4].as_double(),
                     cells[5].as_double()});
  }
  return table;
}

class VendorModel final : public KernelModel {
 public:
  explicit VendorModel(const yaml::Node& arch)
      : sparse_lofi_(read_sparse_table(arch.find("sparse_lofi"))),
        sparse_hifi_(read_sparse_table(arch.find("sparse_hifi2"))) {
    for (const yaml::Node& entry : arch.at("kernels").entries()) {
      auto& rows = rows_[static_cast<std::size_t>(parse_kernel(entry.key()).value())];
      for (const yaml::Node& row : entry.items()) rows.push_back(read_row(row));
    }
  }

  [[nodiscard]] double cycles(const KernelShape& shape) const override {
    const Weights& weights = weights_for(shape);
    if (shape.kernel == Kernel::matmul_sparse) {
      const SparseTable* table = sparse_table_for(shape);
      return table != nullptr ? second_sparse_formula(shape, weights, *table)
                              : first_sparse_formula(shape, weights);
    }
    const OpKind kind = kind_of(shape.kernel);
    if (kind != OpKind::matmul && kind != OpKind::depthwise) return elementwise(shape, weights);
    return weights.size() == 3 ? first_dense_formula(shape, weights)
                               : second_dense_formula(shape, weights);
  }

 private:
  [[nodiscard]] const Weights& weights_for(const KernelShape& shape) const {
    const unsigned holding = conditions_of(shape);
    for (const WeightRow& row :
         std::views::reverse(rows_[static_cast<std::size_t>(shape.kernel)])) {
      if ((row.conditions & ~holding) == 0) return row.weights;
    }
    return weights_for({.kernel = kernel_of(OpKind::nop), .out_format = shape.out_format});
  }

  [[nodiscard]] const SparseTable* sparse_table_for(const KernelShape& shape) const {
    if (sparse_lofi_.empty() || exponent_bits(shape.out_format) == 0) return nullptr;
    const int bits = element_bits(shape.out_format);
    if (shape.fidelity == Fidelity::LoFi) {
      return is_block_float(shape.out_format) && bits == 8 ? &sparse_lofi_ : nullptr;
    }
    return bits == 16 ? &sparse_hifi_ : nullptr;
  }

  std::array<std::vector<WeightRow>, kKernelCount> rows_;
  SparseTable sparse_lofi_;
  SparseTable sparse_hifi_;
};

}  // namespace

std::shared_ptr<const KernelModel> vendor_kernel_model(std::string_view arch) {
  const EmbeddedFile& file = vendor_kernel_files().front();
  const yaml::Document document(file.text, std::string(file.path));
  return std::make_shared<VendorModel>(document.root().at(arch));
}

}  // namespace tw
