#include "ir/ops/embedding.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class EmbeddingModel : public Model {
  OpTraits traits(const ChipOp& /*kind*/) const override {
    return {.operands = 2, .streams_rows = false, .streams_cols = false, .keeps_blocking = true};
  }

  OperandRole role(const ChipOp& /*kind*/, int operand) const override {
    return {.form = operand == 0 ? OperandRole::Form::table : OperandRole::Form::indices};
  }

  bool fits(const Compute& /*op*/, Shapes operands, TileShape result) const override {
    return operands.size() == 2 && result.t == 1 && operands[0].cols == result.cols;
  }

  Extent ublock_bound(const Dataflow& /*dataflow*/, const Compute& /*op*/,
                      Extent block) const override {
    return {1, block.cols};
  }

  bool encode(const Dataflow& /*dataflow*/, const Node& /*node*/, const OpConfig& /*config*/,
              const Target& /*target*/, ConfiguredOp& configured) const override {
    configured.op.kind = Embedding{kTileSide * configured.op.blocking.block().rows};
    return true;
  }

  OperandScan scan(const EpochOp& op, int operand) const override {
    if (operand == 0) return {op.op->blocking};
    return {{.grid = {op.op->blocking.grid.rows, 1},
             .mblock = {1, op.sources[operand].blocking().mblock.cols}},
            Multicast::along_row};
  }

  OperandIntake intake(const EpochOp& op, int operand) const override {
    return {operand == 0 ? op.sources[0].tile().rows : 1};
  }

  Intermediates intermediates(const EpochOp& op) const override {
    return partial_results(*op.op, false);
  }

  void shape_kernel(const ChipOp& /*kind*/, const Attributes& /*attributes*/,
                    KernelShape& shape) const override {
    shape.second_format = shape.in_format;
  }

  void check(const EpochOp& op, const Target& /*target*/, Findings& findings) const override {
    const Blocking& blocking = op.op->blocking;
    const int indices = op.op->kind.get<Embedding>().num_indices;
    findings.require(
        blocking.ublock.rows == 1 && indices == blocking.mblock.rows * std::int64_t{kTileSide},
        "embedding-blocking",
        "it has ublock {}, mblock {} and num_indices {}; it needs ublocks one tile high, and {} "
        "indices for each row of them",
        blocking.ublock, blocking.mblock, indices, kTileSide);
  }

  TileShape wanted(const EpochOp& op, int operand, TileShape given) const override {
    if (operand > 0) return Model::wanted(op, operand, given);
    return {given.t, given.rows, op.op->blocking.shape().cols};
  }

  void check_sources(const EpochOp& op, Shapes /*given*/, Findings& findings) const override {
    require_queues(op, findings);
  }
};

}  // namespace

const Model& Embedding::model() { return only<EmbeddingModel>(); }

}  // namespace tw::chip
