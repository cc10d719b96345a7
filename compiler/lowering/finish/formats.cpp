#include "compiler/lowering/finish/formats.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/lowering/finish/pickers.h"
#include "compiler/lowering/ops/curves.h"

namespace tw::lowering {
namespace {

// `format`, or its twin with the exponent width of `like`: one kernel cannot read both widths.
DataFormat in_family(DataFormat format, DataFormat like) {
  using enum DataFormat;
  const bool short_exponent = exponent_bits(like) == exponent_bits(Float16);
  for (const auto& [five, eight] :
       {std::pair{Float16, Float16_b}, {Bfp8, Bfp8_b}, {Bfp4, Bfp4_b}, {Bfp2, Bfp2_b}}) {
    if (format == five || format == eight) return short_exponent ? five : eight;
  }
  return format;
}

bool is_mask(const Tensor& tensor) {
  constexpr float kLeastMask = 1000;
  return std::ranges::any_of(tensor.values,
                             [](float value) { return std::abs(value) >= kLeastMask; });
}

bool is_bounded(const Compute& op) {
  const auto clamps = [](const Step& step) { return step.attributes.relu_mode == ReluMode::max; };
  if (std::ranges::any_of(op.steps, clamps)) return true;
  return op.kind == OpKind::exp || op.kind == OpKind::sigmoid || op.kind == OpKind::tanh ||
         op.kind == OpKind::sine || op.kind == OpKind::cosine ||
         op.attributes.relu_mode == ReluMode::max;
}

// The nodes that may hold a mask's huge values.
std::vector<bool> masked_nodes(const Draft& draft) {
  const std::vector<Node>& nodes = draft.dataflow.nodes;
  std::vector<bool> masked(nodes.size());
  // Constants first: one that became a bias stands after its matmul.
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    masked[id] = draft.roles[id] == Role::coefficient && nodes[id].host()->data &&
                 is_mask(*nodes[id].host()->data);
  }
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    const Compute* op = nodes[id].compute();
    if (op == nullptr || is_bounded(*op)) continue;
    masked[id] =
        std::ranges::any_of(op->operands, [&](const Edge& edge) { return masked[edge.from]; });
  }
  return masked;
}

std::vector<bool> nodes_without_block_format(const Draft& draft, DataFormat format) {
  const std::vector<Node>& nodes = draft.dataflow.nodes;
  std::vector<bool> plain = masked_nodes(draft);
  for (const Output& output : draft.dataflow.outputs) plain[output.from] = true;
  const bool can_accumulate = element_bits(format) >= element_bits(DataFormat::Bfp8);
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    const Role role = draft.roles[id];
    if (draft.needs[id].care != Care::none || role == Role::whole_input || role == Role::table ||
        role == Role::coefficient)
      plain[id] = true;
    const Compute* op = nodes[id].compute();
    if (op == nullptr) continue;
    for (const Edge& edge : op->operands) {
      if (transposes(edge.tms) && draft.needs[edge.from].ragged_rows) plain[edge.from] = true;
    }
    if (op->kind.is<chip::Embedding>() || (op->kind.is<chip::Reduce>() && !can_accumulate))
      plain[id] = true;
    // These magnify the error of an element that is small beside its neighbours, padding included.
    if (op->kind == OpKind::reciprocal || op->kind == OpKind::sqrt || op->kind == OpKind::log) {
      plain[id] = plain[op->operands.front().from] = true;
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t id = 0; id < nodes.size(); ++id) {
      if (nodes[id].compute() == nullptr || !nodes[id].compute()->kind.traits().one_format)
        continue;
      for (const Edge& edge : nodes[id].compute()->operands) {
        if (plain[id] != plain[edge.from]) changed = plain[id] = plain[edge.from] = true;
      }
    }
  }
  return plain;
}

// The matmuls that turn a network's features into its scores. Scores are large and close together,
// so a 16-bit sum that is rounded at every step can change which is the best.
std::vector<bool> heads(const Dataflow& dataflow) {
  const std::vector<Node>& nodes = dataflow.nodes;
  std::vector<bool> is_output(nodes.size());
  std::vector<bool> is_head(nodes.size());
  for (const Output& output : dataflow.outputs) is_output[output.from] = true;
  for (std::size_t id = nodes.size(); id-- > 0;) {
    const Compute* op = nodes[id].compute();
    if (op == nullptr || !is_output[id]) continue;
    if (op->kind == OpKind::nop || op->kind.is<chip::Splice>()) {
      for (const Edge& edge : op->operands) is_output[edge.from] = true;
    }
    is_head[id] = op->kind.is<chip::Matmul>() && nodes[op->operands[0].from].compute() != nullptr &&
                  nodes[op->operands[1].from].is_constant();
  }
  return is_head;
}

// The most terms that any one result of `matrix` sums.
int longest_sum(const SparseMatrix& matrix) {
  using Counts = std::array<int, kTileSide>;
  std::vector<Counts> in_tile(matrix.tiles.size());
  for (std::size_t tile = 0; tile < in_tile.size(); ++tile) {
    for (int at = 0; at < kFullTile.area(); ++at)
      in_tile[tile][at / kTileSide] += matrix.tiles[tile][at] != 0 ? 1 : 0;
  }
  std::vector<Counts> in_row(matrix.size.rows);
  int longest = 0;
  for (const SparseMatrix::Entry& entry : matrix.entries) {
    for (int row = 0; row < kTileSide; ++row)
      longest = std::max(longest, in_row[entry.row][row] += in_tile[entry.tile][row]);
  }
  return longest;
}

// A dest of 16 bits is rounded after every 16 terms, in every pass of the multiplier, and ties go
// away from zero. So its error grows with the length of a sum, and is 1% by 384 terms.
bool needs_wide_sum(const Draft& draft, std::size_t id, const LoweringOptions& options) {
  constexpr int kShortSum = 64;
  const Dataflow& dataflow = draft.dataflow;
  const Compute& op = *dataflow.nodes[id].compute();
  if (op.sparse() != nullptr) return longest_sum(*op.sparse()) > kShortSum;
  if (op.kind.is<chip::Depthwise>() && options.l1_accumulation) return false;
  // The sums inside a softmax or a norm are never long, and to be fused they must have the dest of
  // the steps around them. A variance has epsilon for a bias, and so is not fused.
  if (options.fused_sums && op.kind.is<chip::Matmul>() && op.operands.size() == 2 &&
      draft.roles[id] == Role::helper && dataflow.nodes[id].shape.cols == 1 &&
      draft.roles[op.operands[1].from] == Role::coefficient)
    return false;
  return op.kind.product() != nullptr && inner_tiles(dataflow, op) * kTileSide > kShortSum;
}

bool has_power_step(const Compute& op) {
  return std::ranges::any_of(op.steps, [](const Step& step) { return step.kind == OpKind::power; });
}

// The host's memory holds 1 GiB for all queues and samples; larger results wait in DRAM.
void place_outputs(Dataflow& dataflow) {
  constexpr Bytes kMostForHost{std::int64_t{4} << 20};
  Bytes total;
  for (Output& output : dataflow.outputs) {
    const Node& node = dataflow.nodes[output.from];
    const Bytes size = untilized_tile_bytes(node.format) * node.shape.tiles();
    if (output.state || total + size > kMostForHost) continue;
    total += size;
    output.memory = Memory::host;
    output.untilize = true;
  }
}

}  // namespace

void assign_formats(Draft& draft, const LoweringOptions& options) {
  const Precision& precision = options.precision;
  const DataFormat half = in_family(DataFormat::Float16_b, precision.format);
  const bool blocks = is_block_float(precision.format);
  const DataFormat plain = blocks ? half : precision.format;
  const DataFormat sums = options.wide_accumulation ? plain : half;
  std::vector<Node>& nodes = draft.dataflow.nodes;
  const std::vector<bool> is_plain = blocks ? nodes_without_block_format(draft, precision.format)
                                            : std::vector<bool>(nodes.size());
  const std::vector<bool> is_head = heads(draft.dataflow);
  const bool can_widen = options.wide_accumulation && half == DataFormat::Float16_b;

  for (std::size_t id = 0; id < nodes.size(); ++id) {
    Node& node = nodes[id];
    node.format = is_plain[id] ? plain : precision.format;
    if (draft.roles[id] == Role::indices) node.format = DataFormat::RawUInt32;
    const bool exact = draft.needs[id].care == Care::exact;
    if (draft.roles[id] == Role::weight && !exact)
      node.format = in_family(precision.weight_format.value_or(precision.format), half);
    Compute* op = node.compute();
    if (op == nullptr) continue;
    op->fidelity = exact ? Fidelity::HiFi4 : precision.fidelity;
    if (has_power_step(*op)) op->fidelity = std::max(op->fidelity, kCurveFidelity);
    op->acc_format = can_widen && is_head[id] ? DataFormat::Float32 : sums;
    op->intermed_format = op->kind.traits().one_format ? node.format : op->acc_format;
    if (can_widen && needs_wide_sum(draft, id, options)) op->acc_format = DataFormat::Float32;
    if (op->kind == OpKind::exp) op->attributes.approximate_mode = precision.approximate;
    if (auto* sparse = op->kind.as<chip::SparseMatmul>())
      sparse->format = is_picker(*sparse->matrix) ? in_family(DataFormat::Bfp2_b, half) : plain;
  }
  place_outputs(draft.dataflow);
}

}  // namespace tw::lowering
