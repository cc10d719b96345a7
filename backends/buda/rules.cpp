#include "backends/buda/rules.h"

#include <numeric>
#include <ranges>

#include "backends/buda/limits.h"
#include "backends/buda/streams/dram_reads.h"
#include "cost/traffic/route_tables.h"
#include "ir/ops/fused_steps.h"

namespace tw::buda {
namespace {

/// When it spreads a prologue the backend overlooks runs that are longer than its piece so far, and
/// then loads the wrong tiles if the piece does not divide them.
std::optional<EdgeFault> spread_fault(const EpochOp& op, int operand, const RoutedEdge& edge,
                                      const TileMap& map) {
  const std::int64_t tiles = edge.scan.tiles_per_cell();
  const std::int64_t share = tiles / spread_cores(tiles, op.op->blocking.grid.rows);
  const std::int64_t piece =
      largest_dram_piece(std::gcd(map.spread_piece, share), input_tile_bytes(op, operand));
  if (map.piece % piece == 0) return std::nullopt;
  return EdgeFault{"prologue-blocking",
                   fmt::format("the backend would load it in pieces of {} tiles, but the queue's "
                               "blocks keep only {} together; block the queue as the op reads it",
                               piece, map.piece)};
}

/// An embedding's indices are read as a list, which must come in one piece.
std::optional<EdgeFault> index_fault(const EpochOp& op, int operand, const TileMap& map) {
  const std::int64_t tiles = map.pipes.front().tiles;
  const std::int64_t most = std::min(input_buffer_tiles(op, operand),
                                     kDramPiece.count / input_tile_bytes(op, operand).count);
  if (tiles <= std::min(map.piece, most)) return std::nullopt;
  return EdgeFault{
      "flat-source",
      fmt::format(
          "each row of cores must find its indices in one piece of at most {} tiles; these are {}",
          most, tiles)};
}

std::optional<EdgeFault> index_push_fault(const EpochOp& op, int operand) {
  const Queue* queue = op.sources[operand].queue;
  const int indices = op.op->kind.get<chip::Embedding>().num_indices;
  if (queue == nullptr || !queue->fed_by_host() || queue->entries == 1 || indices <= kPushedIndices)
    return std::nullopt;
  return EdgeFault{"index-push",
                   fmt::format("a core takes {} indices, and in a push of several entries the host "
                               "fills those beyond {} from entry 0; use more rows of cores, or "
                               "several embeddings",
                               indices, kPushedIndices)};
}

/// The backend holds a prologue one way for each op, whichever operands read it.
std::optional<EdgeFault> shared_prologue_fault(const EpochOp& op, int operand) {
  const Source& source = op.sources[operand];
  for (int earlier = 0; source.prologue && earlier < operand; ++earlier) {
    if (op.sources[earlier].queue != source.queue) continue;
    const Delivery delivery = delivery_of(op, operand);
    if (delivery != delivery_of(op, earlier) || delivery == Delivery::held_spread) {
      return EdgeFault{
          "prologue-blocking",
          fmt::format("input {} needs the same prologue held another way; give each its own queue",
                      earlier)};
    }
  }
  return std::nullopt;
}

/// True when the producer's cores lie just upstream of the rows or columns that `scan` multicasts
/// along, one for each. The NoC wraps round.
bool adjoins(const Op& producer, const Op& consumer, const OperandScan& scan, Extent chip) {
  if (scan.blocking.grid == consumer.blocking.grid) return false;
  const bool along_x = (scan.multicast == Multicast::along_row) != consumer.grid_transpose;
  const auto turned = [&](Extent extent) { return along_x ? extent : extent.transposed(); };
  const Extent from = turned({producer.location.row, producer.location.col});
  const Extent to = turned({consumer.location.row, consumer.location.col});
  const Extent size = turned(consumer.footprint());
  const std::int64_t ring = turned(chip).cols;
  const bool after = from.cols == (std::int64_t{to.cols} + size.cols) % ring;
  const bool before = !after && to.cols == (std::int64_t{from.cols} + 1) % ring;
  return turned(producer.footprint()) == Extent{size.rows, 1} && from.rows == to.rows &&
         (scan.sent_from_end ? after : before);
}

void check_kernel_broadcasts(const SubOp& step, const Op& op, Findings findings) {
  for (const auto& [source, tms] : step.operands) {
    if (source.kind != Register::Kind::input) continue;
    const Operand& operand = op.operands[source.index];
    findings
        .require(sfpu_follows_broadcast(op.blocking, step.mblock, step.ublock,
                                        operand.kernel_broadcast, operand.kernel_broadcast_per_t),
                 "fused-kernel-broadcast",
                 "step {}: with t {} and mblock {}, the backend's {} reads the wrong tiles of "
                 "input {}, whose kernel broadcast has a period of {}",
                 step.name, op.blocking.t, step.mblock, step.kind, source.index,
                 operand.kernel_broadcast)
        .help("drop that input's kernel_broadcast");
  }
}

}  // namespace

void check_op(const EpochOp& op, Findings& findings) {
  if (op.fused == nullptr) return;
  std::int64_t steps = 0;
  for (const SubOp& step : std::views::join(op.fused->schedules)) {
    ++steps;
    if (is_binary_sfpu(step, *op.op)) check_kernel_broadcasts(step, *op.op, findings.at(step.line));
  }
  findings.at(op.fused->line)
      .require(fused_code_bytes(steps) <= kMathCode, "fused-code-size",
               "its {} steps take about {} bytes of code, and a math kernel has {}", steps,
               fused_code_bytes(steps).count, kMathCode.count)
      .help("cut it into several fused ops");
  constexpr int kNocs = 2;
  int multicasts = 0;
  for (int operand = 0; operand < op.fused->inputs; ++operand)
    multicasts += operand_scan(op, operand).blocking.grid != op.op->blocking.grid ? 1 : 0;
  findings.require(multicasts <= kNocs, "fused-multicasts",
                   "{} of its inputs are multicast; the limit is {}", multicasts, kNocs);
}

std::optional<EdgeFault> read_fault(const EpochOp& op, int operand, RouteCache& cache) {
  const RoutedEdge edge = operand_edge(op, operand);
  const TileMap& map = cache.tables().map_of(edge);
  if (op.op->kind.role(operand).is_lookup()) {
    if (auto fault = index_fault(op, operand, map)) return fault;
    return index_push_fault(op, operand);
  }
  if (auto fault = shared_prologue_fault(op, operand)) return fault;
  if (map.spread_piece == map.piece || delivery_of(op, operand) != Delivery::held_spread)
    return std::nullopt;
  return spread_fault(op, operand, edge, map);
}

Problems placement_problems(const Epoch& epoch, const Target& target) {
  Problems problems;
  if (!target.features.direct_multicast) return problems;
  for (const EpochOp& producer : epoch.ops) {
    const auto direct = std::ranges::count_if(producer.uses, [&](Use use) {
      const EpochOp& consumer = epoch.ops[use.op_index];
      return consumer.graph == producer.graph &&
             adjoins(*producer.op, *consumer.op, operand_scan(consumer, use.operand), target.grid);
    });
    Findings(problems, *producer.op)
        .require(direct <= 1, "direct-multicast",
                 "it adjoins {} multicasts of its output, but its packer can send only one",
                 direct);
  }
  return problems;
}

}  // namespace tw::buda
