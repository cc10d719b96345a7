#include "ir/ops/copy.h"

#include <algorithm>

#include "ir/ops/kernel_rules.h"
#include "ir/ops/model.h"

namespace tw::chip {
namespace {

class CopyModel : public TilewiseModel {
  OpTraits traits(const ChipOp& kind) const override {
    return {.tilewise = true,
            .pads = true,
            .takes_relu = true,
            .keeps_blocking = kind == OpKind::tilizer,
            .has_output = kind != OpKind::drainer};
  }

  OperandRole role(const ChipOp& kind, int /*operand*/) const override {
    if (kind == OpKind::tilizer) return {.form = OperandRole::Form::flat_rows};
    if (kind == OpKind::buffer || kind == OpKind::drainer) return {};
    return {.transposing = OperandRole::Transposing::always};
  }

  OperandIntake intake(const EpochOp& op, int operand) const override {
    if (op.op->kind != OpKind::tilizer) return Model::intake(op, operand);
    return {std::int64_t{op.sources[0].blocking().ublock.rows} * op.sources[0].tile().rows};
  }

  void check(const EpochOp& whole, const Target& /*target*/, Findings& findings) const override {
    const Op& op = *whole.op;
    findings
        .require(op.kind != OpKind::buffer, "op-retired",
                 "the backend no longer has a kernel for buffer ops")
        .help("use a nop");
    findings.require(op.kind != OpKind::tilizer || op.operands[0].tms.empty(), "tilizer-blocking",
                     "a tilizer takes no TMs");
  }

  void check_sources(const EpochOp& op, Shapes /*given*/, Findings& findings) const override {
    if (op.op->kind != OpKind::tilizer || !require_queues(op, findings)) return;
    const Extent own = op.op->blocking.ublock;
    const Extent queued = op.sources[0].blocking().ublock;
    findings.require(own == queued || (own.rows == 1 && queued.rows == 1), "tilizer-blocking",
                     "its ublock {} and its queue's {} must be equal unless both are one tile high",
                     own, queued);
  }
};

}  // namespace

const Model& Copy::model() { return only<CopyModel>(); }

}  // namespace tw::chip
