#pragma once

#include "compiler/passes/rewriter.h"

/// The rewrite rules of `simplified`.
namespace tw::rules {

// constants.cpp

/// Computes an op on constants, unless the result or the work is huge.
Replacement fold_constants(Rewriter& graph, const GraphNode& node);
/// Makes an ordinary constant of exact integers, which is all that the chip can take.
Replacement round_integers(Rewriter& graph, const GraphNode& node);
/// Cuts an elementwise op's constant down to size 1 on the axes along which it only repeats.
Replacement shrink_constants(Rewriter& graph, const GraphNode& node);

// arithmetic.cpp

/// Drops an op that returns its operand: `x * 1`, a slice of everything, a decided `where`.
Replacement drop_identity(Rewriter& graph, const GraphNode& node);
/// Gives each piece of arithmetic one spelling: constants on the right and only added or
/// multiplied, `x * x` as a power, a maximum with a scalar as a clip.
Replacement normalise_arithmetic(Rewriter& graph, const GraphNode& node);

// layout.cpp

/// Joins neighbouring reshapes, transposes, broadcasts or slices, and cancels an inverse pair
/// around an op on single elements.
Replacement merge_layout(Rewriter& graph, const GraphNode& node);
/// Makes one resampling of a concatenation of scaled slices of one value, such as the swap of
/// halves in a rotary embedding.
Replacement merge_shuffle(Rewriter& graph, const GraphNode& node);
/// Does elementwise work before a broadcast rather than after it.
Replacement sink_broadcasts(Rewriter& graph, const GraphNode& node);

// recognise.cpp

Replacement recognise_gelu(Rewriter& graph, const GraphNode& node);
Replacement recognise_rms_norm(Rewriter& graph, const GraphNode& node);
/// An RmsNorm of a centred value.
Replacement recognise_layer_norm(Rewriter& graph, const GraphNode& node);
/// An instance norm between reshapes, which is how PyTorch exports a group norm.
Replacement recognise_group_norm(Rewriter& graph, const GraphNode& node);
Replacement recognise_softmax(Rewriter& graph, const GraphNode& node);

// absorb.cpp

/// Moves a constant factor into the weights that produce its operand. With absorb_shift, this
/// folds batch norm. It also takes attention's scale into the query's weights.
Replacement absorb_scale(Rewriter& graph, const GraphNode& node);
/// Moves a constant term into a convolution's bias, or into the constant term before it.
Replacement absorb_shift(Rewriter& graph, const GraphNode& node);
/// Makes zeros around a convolution's input its own padding.
Replacement absorb_padding(Rewriter& graph, const GraphNode& node);

// key_bias.cpp

/// Drops the bias of attention's keys. It adds the same to all scores of a row, which a softmax
/// ignores, and training can leave it so large that rounding hides their differences.
Replacement drop_key_bias(Rewriter& graph, const GraphNode& node);

}  // namespace tw::rules
