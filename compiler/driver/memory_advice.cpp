#include "compiler/driver/memory_advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "netlist/emit/emit.h"
#include "placer/addresses.h"
#include "placer/chips/over_chips.h"
#include "support/arithmetic.h"

namespace tw {
namespace {

using NodeSet = std::set<NodeId>;

bool queues_fit(const Dataflow& dataflow, const Schedule& schedule, const Platform& target,
                const Monitor& monitor) {
  monitor.poll();
  return fits_memory(over_chips(emit(dataflow, schedule, target), target, monitor).netlist, target);
}

Schedule at_microbatch(Schedule schedule, int microbatch) {
  schedule.microbatch = microbatch;
  for (EpochPlan& epoch : schedule.epochs) {
    for (auto& [edge, buffer] : epoch.buffers) {
      if (buffer.kind == BufferKind::queue) buffer.count = std::min(buffer.count, microbatch);
    }
  }
  return schedule;
}

/// The constants that `--weight-format` sets.
NodeSet weights_of(const Dataflow& dataflow) {
  NodeSet weights;
  for (const Node& node : dataflow.nodes) {
    const Compute* op = node.compute();
    if (op == nullptr || op->sparse() != nullptr || !op->kind.traits().multiplies) continue;
    for (const Edge& factor : std::span(op->operands).first(2)) {
      if (dataflow.nodes[factor.from].is_constant()) weights.insert(factor.from);
    }
  }
  return weights;
}

/// All that `--format` may set. Lowering keeps some of these wide, so this errs toward fitting.
NodeSet tiled_floats_of(const Dataflow& dataflow) {
  NodeSet nodes;
  for (NodeId id = 0; std::cmp_less(id, dataflow.nodes.size()); ++id) {
    const Node& node = dataflow.nodes[id];
    const bool is_flat = node.host() != nullptr && node.host()->layout == QueueLayout::flat;
    if (!is_flat && !is_raw(node.format)) nodes.insert(id);
  }
  for (const Output& output : dataflow.outputs) {
    if (output.untilize) nodes.erase(output.from);
  }
  return nodes;
}

bool is_narrower(DataFormat format, DataFormat than) {
  return tile_bytes(format) < tile_bytes(than);
}

Dataflow narrowed(Dataflow dataflow, const NodeSet& nodes, DataFormat format) {
  for (const NodeId id : nodes) {
    if (is_narrower(format, dataflow.nodes[id].format)) dataflow.nodes[id].format = format;
  }
  return dataflow;
}

std::int64_t mebibytes_of(const Dataflow& dataflow, const NodeSet& nodes) {
  Bytes bytes;
  for (const NodeId id : nodes)
    bytes += tile_bytes(dataflow.nodes[id].format) * dataflow.nodes[id].shape.tiles();
  return ceil_div(bytes.count, std::int64_t{1} << 20);
}

/// The flags, beside a narrower format, with which the model fits. Nothing when it does not.
std::optional<std::string> further_flags(const Precision& precision, const CompileOptions& asked,
                                         const FitsWith& fits_with) {
  // With none given, the microbatch falls as far as 1 by itself.
  const int microbatch = asked.microbatch.value_or(1);
  if (fits_with(precision, microbatch)) return "";
  if (microbatch > 1 && fits_with(precision, 1)) return " --microbatch 1";
  return std::nullopt;
}

}  // namespace

int smaller_microbatch(const Balanced& balanced, const Platform& target, const Monitor& monitor) {
  const Schedule& schedule = balanced.schedules.front();
  auto microbatch =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(schedule.microbatch - 1)));
  while (microbatch > 1 &&
         !queues_fit(balanced.dataflow, at_microbatch(schedule, microbatch), target, monitor))
    microbatch /= 2;
  return microbatch;
}

std::string format_advice(const Balanced& at_one, const Platform& target,
                          const CompileOptions& asked, const FitsWith& fits_with,
                          const Monitor& monitor) {
  using enum DataFormat;
  const Dataflow& dataflow = at_one.dataflow;
  const auto tried = [&](const NodeSet& nodes, DataFormat format, const Precision& precision) {
    const bool may_fit = !nodes.empty() && queues_fit(narrowed(dataflow, nodes, format),
                                                      at_one.schedules.front(), target, monitor);
    return may_fit ? further_flags(precision, asked, fits_with) : std::nullopt;
  };
  const Precision& given = asked.precision;
  const NodeSet weights = weights_of(dataflow);
  for (const DataFormat format : {Float16_b, Bfp8_b, Bfp4_b, Bfp2_b}) {
    const std::string_view name = name_of(format);
    Precision precision = given;
    std::string weight_flag;
    if (is_narrower(format, given.weight_format.value_or(given.format))) {
      precision.weight_format = format;
      if (given.weight_format) weight_flag = fmt::format(" --weight-format {}", name);
      if (const auto flags = tried(weights, format, precision)) {
        return fmt::format(
            "the weights take {} MiB; with a weight format of {} they take {} MiB, and all fits: "
            "use --weight-format {}{}",
            mebibytes_of(dataflow, weights), name,
            mebibytes_of(narrowed(dataflow, weights, format), weights), name, *flags);
      }
    }
    if (!is_narrower(format, given.format)) continue;
    precision.format = format;
    if (const auto flags = tried(tiled_floats_of(dataflow), format, precision))
      return fmt::format("use --format {}{}{}, with which all fits", name, weight_flag, *flags);
  }
  return fmt::format(
      "the weights take {} MiB, and no narrower format is enough, even at a microbatch of 1; use "
      "a board with more memory, or compile the model in parts",
      mebibytes_of(dataflow, weights));
}

}  // namespace tw
