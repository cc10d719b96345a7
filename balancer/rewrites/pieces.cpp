#include "balancer/rewrites/pieces.h"

#include <algorithm>
#include <utility>

#include "ir/tm_algebra.h"

namespace tw {
namespace {

/// The tiles of `whole` from `corner` on. What lies beyond it is zero.
Tensor cropped(const Tensor& whole, Extent corner, Extent size) {
  Tensor part = Tensor::zeros({whole.shape.t, size.rows, size.cols});
  const std::int64_t top = std::int64_t{corner.rows} * kTileSide;
  const std::int64_t left = std::int64_t{corner.cols} * kTileSide;
  const std::int64_t height = std::clamp<std::int64_t>(whole.rows() - top, 0, part.rows());
  const std::int64_t width = std::clamp<std::int64_t>(whole.cols() - left, 0, part.cols());
  for (std::int64_t t = 0; width > 0 && t < whole.shape.t; ++t) {
    for (std::int64_t row = 0; row < height; ++row) {
      std::copy_n(whole.values.begin() + (((t * whole.rows()) + top + row) * whole.cols()) + left,
                  width, part.values.begin() + (((t * part.rows()) + row) * part.cols()));
    }
  }
  return part;
}

}  // namespace

Bytes room_for_weights(const Platform& target) { return target.core.l1_usable * 55 / 100; }

Compute copy_like(const Node& like, ChipOp kind, std::vector<Edge> operands) {
  // Wide sums are of no use to a copy of 16-bit values.
  const bool widened =
      like.compute()->acc_format == DataFormat::Float32 && like.format == DataFormat::Float16_b;
  return {.kind = std::move(kind),
          .operands = std::move(operands),
          .intermed_format = like.format,
          .acc_format = widened ? like.format : like.compute()->acc_format,
          .fidelity = like.compute()->fidelity};
}

Node nop_on(const Dataflow& dataflow, Edge edge, const Compute& like, std::string name) {
  const Node& producer = dataflow.nodes[edge.from];
  const TileShape shape = *shape_after(producer.shape, edge.tms);
  return {std::move(name), producer.source_name, shape, producer.format,
          Compute{.operands = {std::move(edge)},
                  .intermed_format = producer.format,
                  .acc_format = like.acc_format,
                  .fidelity = like.fidelity}};
}

void read_instead(Dataflow& dataflow, const Readers& readers, const Edge& replacement) {
  for (const auto& [consumer, operand] : readers.operands) {
    Edge& edge = dataflow.nodes[consumer].compute()->operands[operand];
    edge = {replacement.from, composed(replacement.tms, edge.tms)};
  }
}

Pieces::Pieces(Dataflow whole, int microbatch)
    : dataflow(std::move(whole)), names_(dataflow), hoists_(microbatch > 1) {}

NodeId Pieces::add(Node node, const std::string& suffix) {
  node.name = names_.claim(node.name + suffix);
  dataflow.nodes.push_back(std::move(node));
  return static_cast<NodeId>(dataflow.nodes.size()) - 1;
}

NodeId Pieces::add_constant_part(NodeId constant, Axis axis, SpliceRange range, const Node& reader,
                                 const std::string& suffix) {
  Node part = dataflow.nodes[constant];
  const bool by_rows = axis == Axis::r;
  (by_rows ? part.shape.rows : part.shape.cols) = range.length;
  if (auto* host = std::get_if<HostTensor>(&part.what);
      host != nullptr && host->data && !host->original) {
    const Extent corner = by_rows ? Extent{range.begin, 0} : Extent{0, range.begin};
    host->data = std::make_shared<Tensor>(cropped(*host->data, corner, part.shape.slice()));
  } else {
    // The host fills that queue whole, so the chip has to cut it.
    Compute crop = copy_like(reader, chip::Splice{axis, {range}}, {{constant}});
    crop.intermed_format = part.format;
    crop.once = hoists_;

    part.what = std::move(crop);
  }
  return add(std::move(part), suffix);
}

bool may_read_instead(const Dataflow& dataflow, const Readers& readers) {
  return std::ranges::none_of(readers.operands, [&](Readers::Operand use) {
    return contains(dataflow.nodes[use.consumer].compute()->operands[use.operand].tms,
                    TmKind::unpad);
  });
}

}  // namespace tw
