#include "compiler/calibration/pipes.h"

#include <algorithm>
#include <array>
#include <optional>

#include "netlist/emit/program_writer.h"
#include "support/files.h"
#include "support/table.h"

namespace tw {
namespace {

constexpr int kInputs = 64;
constexpr int kMostTiles = 512;
constexpr int kMostCores = 8;

std::optional<PipeKind> parse_pipe_kind(std::string_view word) {
  constexpr auto kWords = words_of(PipeKind{});
  const auto* found = std::ranges::find(kWords, word);
  if (found == kWords.end()) return std::nullopt;
  return static_cast<PipeKind>(found - kWords.begin());
}

PipeRate read_pipe(const TableRow& row) {
  constexpr std::array kFormats{DataFormat::Bfp8_b, DataFormat::Float16_b, DataFormat::Float32};
  const auto* format = std::ranges::find(kFormats, Bytes{row.count("tile_bytes", 1)},
                                         [](DataFormat each) { return tile_bytes(each); });
  if (format == kFormats.end()) row.fail("tile_bytes", "1120, 2080 or 4128");
  const PipeRate pipe{
      row.word("kind", parse_pipe_kind, "in_order, reordered, dram_read, gather or fork"),
      *format,
      row.count("tiles_into_reader", 1),
      row.count("run_tiles", 1),
      row.count("cores", 1),
      row.number("bytes_per_cycle", 0.01, 1000)};
  if (pipe.cores > kMostCores) row.fail("cores", "at most 8");
  const int parts = pipe.kind == PipeKind::gather ? pipe.cores : 2;
  if (pipe.tiles > kMostTiles || pipe.tiles % parts != 0)
    row.fail("tiles_into_reader", "at most 512, and even or a multiple of a gather's cores");
  return pipe;
}

struct Ends {
  Blocking source;
  Blocking reader;
};

/// A run is shortened where no blocking has runs of the given length.
Ends ends_of(const PipeRate& pipe) {
  int run = std::min(pipe.run_tiles, kMostCores);
  const auto ublocks = [&](int parts, int least) {
    while (run > 1 && (pipe.tiles % (run * parts) != 0 || pipe.tiles / run / parts < least)) --run;
    return pipe.tiles / run / parts;
  };
  if (pipe.kind == PipeKind::gather || pipe.kind == PipeKind::fork) {
    const int rows = ublocks(pipe.kind == PipeKind::gather ? pipe.cores : 1, 1);
    const Blocking one{{1, 1}, 1, {rows, pipe.cores}, {1, run}};
    const Blocking many{{1, pipe.cores}, 1, {rows, 1}, {1, run}};
    return pipe.kind == PipeKind::gather ? Ends{many, one} : Ends{one, many};
  }
  const int cols = ublocks(2, 2);
  const Blocking made{{1, 1}, 1, {2, cols}, {1, run}};
  Blocking read = made;
  if (pipe.kind != PipeKind::in_order) read.order = UblockOrder::c;
  return {made, read};
}

}  // namespace

std::vector<PipeRate> read_pipe_rates(const std::string& path) {
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {"kind", "tile_bytes", "tiles_into_reader", "run_tiles", "cores", "bytes_per_cycle"});
  std::vector<PipeRate> pipes;
  read_table(read_file(path), path, {kColumns},
             [&](const TableRow& row) { pipes.push_back(read_pipe(row)); });
  return pipes;
}

Netlist pipe_netlist(const PipeRate& pipe, const Target& target) {
  const auto [source, reader] = ends_of(pipe);
  const bool from_dram = pipe.kind == PipeKind::dram_read;
  const Queue queue{.name = "queue",
                    .kind = from_dram ? QueueKind::queue : QueueKind::ram,
                    .entries = from_dram ? kInputs : 1,
                    .blocking = from_dram ? source : Blocking{},
                    .format = pipe.format,
                    .allocations = {{1, target.dram.reserved}}};
  OpGraph graph{"pipe", 0, kInputs};
  if (!from_dram) {
    // The sender repeats one resident tile, which moves nothing.
    const Operand tile{.name = queue.name,
                       .format = pipe.format,
                       .tms = {Tm::broadcast(Axis::r, source.shape().rows),
                               Tm::broadcast(Axis::c, source.shape().cols)},
                       .kernel_broadcast = 1};
    graph.ops.push_back(
        {.name = "sender", .operands = {tile}, .blocking = source, .out_format = pipe.format});
  }
  graph.ops.push_back({.name = "reader",
                       .kind = OpKind::drainer,
                       .operands = {{from_dram ? queue.name : "sender", pipe.format}},
                       .blocking = reader,
                       .location = {1, 0}});
  const QueueAccess read{
      queue.name, from_dram ? QueueAccess::Kind::read_input : QueueAccess::Kind::read_constant,
      !from_dram, queue.entries};

  return {.archs = {target.arch},
          .queues = {queue},
          .graphs = {graph},
          .programs = {write_program({{.graph = graph.name, .accesses = {read}}}, kInputs)}};
}

}  // namespace tw
