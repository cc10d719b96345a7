#include "ir/ops/sparse_matmul.h"

#include <algorithm>
#include <utility>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"
#include "ir/ops/product_model.h"
#include "ir/ops/sparse_encoding.h"
#include "ir/ops/sparse_plans.h"
#include "ir/tm_algebra.h"

namespace tw::chip {
namespace {

/// For a netlist that comes without its index tiles. A convolution's picker matrix is a band that
/// runs down the activation, and about two tiles wide.
SparseLoad assumed_load(const Op& op) {
  constexpr int kBandTiles = 2;
  const Blocking& blocking = op.blocking;
  const std::int64_t steps = std::max(1, op.attributes.m_k);
  const std::int64_t ublock_rows = std::int64_t{blocking.t} * blocking.mblock.rows;
  const std::int64_t ublocks = ublock_rows * std::min<std::int64_t>(kBandTiles, steps);
  const std::int64_t strips =
      ceil_div(steps * std::max(1, op.kind.get<SparseMatmul>().act_t), blocking.grid.rows);
  return {.strips = std::min(strips + blocking.t - 1, ublocks),
          .ublocks = ublocks,
          .tiles = ublock_rows * blocking.ublock.rows * kBandTiles};
}

/// The strips of the activation during which some core works on one output slice.
struct StripRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

/// A core may begin a slice on the very strip that ended the one before.
std::vector<StripRange> strips_by_slice(int slices, std::int64_t strips, const SparseLoad* sparse) {
  std::vector<StripRange> ranges;
  std::int64_t first = 0;
  for (int slice = 0; slice < slices; ++slice) {
    std::int64_t earliest = ceil_div((slice + 1) * strips, slices) - 1;
    std::int64_t latest = earliest;
    if (sparse != nullptr && !sparse->last_strips.empty()) {
      earliest = latest = sparse->last_strips.front()[slice];
      for (const std::vector<int>& core_row : sparse->last_strips) {
        earliest = std::min<std::int64_t>(earliest, core_row[slice]);
        latest = std::max<std::int64_t>(latest, core_row[slice]);
      }
    }
    ranges.push_back({std::exchange(first, std::min(earliest, strips - 1)), latest});
  }
  return ranges;
}

/// Strips stream by once. One row of cores may begin a slice while another is still finishing the
/// one before, so two slices can be open at once.
KernelWalk walk_strips(const Op& op, GranuleCounts counts, const SparseLoad* sparse) {
  KernelWalk walk;
  const int slices = op.blocking.t;
  const std::int64_t strips = std::max<std::int64_t>(1, counts[1]);
  const std::vector<StripRange> ranges = strips_by_slice(slices, strips, sparse);
  const int most_open = std::min(2, op.buf_size_mb);
  std::vector<Hold> holds(strips);
  walk.slices.spans.resize(slices);
  Tick& now = walk.length;
  int begun = 0;
  int ended = 0;
  std::int64_t freed = 0;
  // Reading a strip and writing a slice each take time. Claiming room takes next to none.
  constexpr Tick kStep = 16;
  for (std::int64_t strip = 0; strip < strips; ++strip) {
    holds[strip].from = now;
    now += kStep;
    while (true) {
      if (ended < begun && (ranges[ended].last <= strip || strip + 1 == strips)) {
        walk.slices.spans[ended++].until = now += kStep;
      } else if (begun < std::min(slices, ended + most_open) && ranges[begun].first <= strip) {
        walk.slices.spans[begun++].from = now++;
      } else {
        break;
      }
    }
    for (; freed <= strip && (begun == slices || freed < ranges[begun].first); ++freed) {
      holds[freed].until = now;
    }
  }
  for (const std::int64_t count : counts) walk.granules.push_back({{{0, now}}, count, 0, true});
  walk.granules[1] = {std::move(holds)};
  return walk;
}

void check_sparse(const Op& op, Findings& findings) {
  const auto& sparse = op.kind.get<SparseMatmul>();
  findings.require(
      sparse.num_sparse_tiles > 0 && sparse.num_index_tiles > 0 && sparse.fracture_factor > 0,
      "missing-attribute",
      "a sparse matmul needs positive num_sparse_tiles, num_index_tiles and fracture_factor");
  findings.require(!sparse.accumulate, "sparse-matmul", "it cannot also accumulate over t");
  require_side(static_cast<double>(op.blocking.grid.cols) *
                   std::max(sparse.num_sparse_tiles, sparse.num_index_tiles),
               findings);
  const Operand& index = op.operands[2];
  findings.require(is_raw(index.format), "sparse-matmul",
                   "its index input is {}, and must be in a Raw format", index.format);
  findings.require(index.tms.empty() || index.tms.front().kind == TmKind::broadcast ||
                       index.tms.front().kind == TmKind::unpad,
                   "sparse-matmul", "the TMs of its index input must start with a broadcast");
  findings.require(sparse.num_nz_strips.empty() ||
                       std::cmp_equal(sparse.num_nz_strips.size(), op.blocking.grid.area()),
                   "sparse-matmul", "num_nz_strips lists {} values for {} cores",
                   sparse.num_nz_strips.size(), op.blocking.grid.area());

  // An index word has 16 bits for a tile's pointer, its row in the ublock and its k.
  if (sparse.indices_len > 0 || op.attributes.u_kt <= 0) return;
  constexpr int kWordBits = 16;
  const IndexFormat format = IndexFormat::of(sparse, op.attributes.u_kt, op.blocking);
  const int pointer_bits = format.pointer_bits;
  const int place_bits = bits_for(op.blocking.ublock.rows) + field_bits_for(op.attributes.u_kt);
  findings.require(pointer_bits >= 0 && pointer_bits + place_bits <= kWordBits, "sparse-bits",
                   "sparse_tile_ptr_bits of {} and {} bits for a place in the ublock exceed {}",
                   pointer_bits, place_bits, kWordBits);
  const int row_bits = format.ublock_bits;
  findings.require(bits_for(op.blocking.mblock.rows) <= row_bits && row_bits <= kWordBits,
                   "sparse-bits", "{} bits cannot number its {} rows of ublocks", row_bits,
                   op.blocking.mblock.rows);
}

class SparseMatmulModel : public ProductModel {
  OpTraits traits(const ChipOp& kind) const override {
    OpTraits traits = ProductModel::traits(kind);
    traits.operands = 3 + int{kind.product()->bias};
    traits.streams_cols = false;
    traits.keeps_blocking = true;
    return traits;
  }

  OperandRole role(const ChipOp& kind, int operand) const override {
    if (operand == 0 || operand == 2) return {.form = OperandRole::Form::encoding};
    OperandRole role = ProductModel::role(kind, operand);
    if (operand == 1) role.holding = OperandRole::Holding::by_cell;
    return role;
  }

  bool fits(const Compute& op, Shapes operands, TileShape result) const override {
    const TileShape activation = operands[0];
    return operands.size() == 1 && op.sparse() != nullptr && activation.cols == result.cols &&
           op.sparse()->size == Extent{result.t * result.rows, activation.t * activation.rows};
  }

  Tms reading_tms(const Dataflow& dataflow, const Compute& op, int operand,
                  const OpConfig& config) const override {
    if (config.activation_copies == 1) return simplified(op.operands[operand].tms);
    return composed(op.operands[operand].tms,
                    Tms{Tm::vstack(operand_shape(dataflow, op, operand).t),
                        Tm::broadcast(Axis::z, config.activation_copies)});
  }

  bool encode(const Dataflow& dataflow, const Node& node, const OpConfig& config,
              const Target& target, ConfiguredOp& configured) const override {
    Op& op = configured.op;
    auto& own = op.kind.get<SparseMatmul>();
    const SparseBlocking blocking = sparse_blocking(dataflow, node, config);
    const std::shared_ptr<const SparsePlan> plan = remembered_plan(own.matrix, blocking);
    if (!plan) return false;
    const Tms to_each_column = simplified({Tm::broadcast(Axis::c, config.grid.cols)});
    op.operands.insert(op.operands.begin(), {sparse_tiles_name(node), own.format, to_each_column});
    op.operands.push_back({sparse_index_name(node), DataFormat::RawUInt32, to_each_column});
    op.attributes.m_k = blocking.m_k;
    own = {own, plan->attributes};
    own.load = {plan, &plan->slowest_core};
    return ProductModel::encode(dataflow, node, config, target, configured);
  }

  OperandScan scan(const EpochOp& op, int operand) const override {
    const auto& own = op.op->kind.get<SparseMatmul>();
    if (operand == 0 || operand == 2)
      return {{op.op->blocking.grid,
               1,
               {1, operand == 0 ? own.num_sparse_tiles : own.num_index_tiles},
               {1, 1}}};
    OperandScan scan = Model::scan(op, operand);
    if (operand == 1) scan.blocking.t = arriving_shape(op, operand).t;
    return scan;
  }

  OperandIntake intake(const EpochOp& op, int operand) const override {
    if (operand == 0) return {op.op->kind.get<SparseMatmul>().num_sparse_tiles};
    if (operand == 2) return {1};
    // The activation comes a whole strip at a time, whatever `min_buffer_input` says.
    const std::int64_t ublocks = operand == 1 ? op.op->blocking.mblock.cols : 1;
    return {.granule = scan(op, operand).blocking.ublock.area() * ublocks,
            .holding = role(op.op->kind, operand).holding};
  }

  KernelWalk walk(const EpochOp& op, GranuleCounts counts) const override {
    return walk_strips(*op.op, counts, op.op->kind.get<SparseMatmul>().load.get());
  }

  double cycles(const EpochOp& whole, const Target& target) const override {
    const Op& op = *whole.op;
    const auto& known = op.kind.get<SparseMatmul>().load;
    const SparseLoad assumed = assumed_load(op);
    const SparseLoad& load = known ? *known : assumed;
    KernelShape shape = kernel_shape(op.kind, op.attributes, copy_shape(op));
    shape.kernel = Kernel::matmul_sparse;
    shape.in_format = shape.second_format;
    shape.nz_strips = load.strips;
    shape.nz_ublocks = load.ublocks;
    shape.nz_tiles = load.tiles;
    return target.kernels->cycles(shape) + trailing_cycles(op, target);
  }

  void check(const EpochOp& op, const Target& target, Findings& findings) const override {
    ProductModel::check(op, target, findings);
    check_sparse(*op.op, findings);
  }
};

}  // namespace

const Model& SparseMatmul::model() { return only<SparseMatmulModel>(); }

bool SparseMatmul::operator==(const SparseMatmul& other) const {
  return Product::operator==(other) && SparseAttributes::operator==(other) &&
         format == other.format &&
         (matrix == other.matrix || (matrix && other.matrix && *matrix == *other.matrix));
}

}  // namespace tw::chip
