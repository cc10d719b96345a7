#include "backends/metalium/device.h"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>

#include "backends/metalium/formats.h"
#include "backends/metalium/programs.h"
#include "backends/metalium/runs.h"
#include "support/files.h"
#include "support/process.h"
#include "support/temporary_folder.h"

namespace tw::metalium {
namespace {

using TileBuffer = std::array<float, kFullTile.area()>;

/// Where a tile of a tilized queue begins.
tables::Address address_of(const QueueHome& home, std::int64_t entry, TileIndex at) {
  const Blocking& blocking = home.queue->blocking;
  const Extent block = blocking.block();
  const Extent ublock = blocking.ublock;
  const Extent within{at.row % block.rows, at.col % block.cols};
  const Extent which = within / ublock;
  const std::int64_t ublocks = blocking.order == UblockOrder::r
                                   ? (which.rows * blocking.mblock.cols) + which.cols
                                   : (which.cols * blocking.mblock.rows) + which.rows;
  const std::int64_t tile =
      (((entry * blocking.t) + at.t) * block.area()) + (ublocks * ublock.area()) +
      (std::int64_t{within.rows % ublock.rows} * ublock.cols) + (within.cols % ublock.cols);
  tables::Address address =
      home.buffers[(at.row / block.rows * blocking.grid.cols) + (at.col / block.cols)];
  address.offset += tile * device_tile_bytes(home.queue->format).count;
  return address;
}

/// A flat queue's buffers hold plain rows.
void put_rows(const QueueHome& home, TileIndex at, TileBuffer& values, ArenaImage& image) {
  const Queue& queue = *home.queue;
  const Extent block = queue.blocking.block();
  const std::int64_t size = element_bits(queue.format) / 8;
  round_to_format(values, queue.format);
  char* first = image.at(home.buffers[at.col / block.cols]) +
                (((((std::int64_t{at.t} * block.rows) + at.row) * kTileSide * block.cols) +
                  (at.col % block.cols)) *
                 kTileSide * size);
  for (std::int64_t index = 0; index < kFullTile.area(); ++index) {
    std::memcpy(
        first + (((index / kTileSide * block.cols * kTileSide) + (index % kTileSide)) * size),
        reinterpret_cast<const char*>(&values[index]) + sizeof(float) - size, size);
  }
}

/// The queues of an arena, from sample `first` on. The last sample fills up a short pass.
ArenaImage image_of(const Programs& programs, tables::Arena arena, const TileReader& inputs,
                    std::int64_t first, std::int64_t samples, const Monitor& monitor) {
  ArenaImage image(programs.dram, arena);
  TileBuffer values{};
  for (const auto& [name, home] : programs.dram.homes()) {
    if (home.arena != arena) continue;
    monitor.poll();
    const TileShape shape = home.queue->blocking.shape();
    for (std::int64_t index = 0; index < home.entries * shape.tiles(); ++index) {
      const std::int64_t entry = index / shape.tiles();
      const TileIndex at{static_cast<int>(index / shape.slice().area() % shape.t),
                         static_cast<int>(index / shape.cols % shape.rows),
                         static_cast<int>(index % shape.cols)};
      inputs(*home.queue, std::min(first + entry, samples - 1), at, values);
      if (home.queue->layout == QueueLayout::flat) {
        put_rows(home, at, values, image);
      } else {
        encode_tile(values, home.queue->format, image.at(address_of(home, entry, at)));
      }
    }
  }
  return image;
}

bool names_library(const DeviceOptions& options) {
  return options.device != "card" && options.device != "wolfpine";
}

void check_options(const DeviceOptions& options) {
  const auto fail = [](const char* rule, std::string message) {
    throw BadInput(Problem{.rule = rule, .message = std::move(message)});
  };
  if (!(options.timeout_seconds > 0 && options.timeout_seconds < 1e9))
    fail("bad-argument", "the timeout must be a positive number of seconds");
  if (names_library(options) && !std::filesystem::is_regular_file(options.device))
    fail("device-missing",
         fmt::format(
             "the device is card, wolfpine or the path of libttsim.so, and there is no file '{}'",
             options.device));
}

/// The child runs in another folder. A bare name is left for the search of PATH.
std::string from_anywhere(const std::string& path, bool is_path) {
  return is_path ? std::filesystem::absolute(path).string() : path;
}

std::string last_lines_of(const std::string& log) {
  constexpr std::size_t kShown = 800;
  const std::string text = read_file(log, std::int64_t{1} << 30);
  const std::size_t cut = text.size() > kShown ? text.find('\n', text.size() - kShown) + 1 : 0;
  return text.substr(cut, text.find_last_not_of('\n') + 1 - cut);
}

/// Returns the seconds that it measured.
std::optional<double> run_child(const std::string& folder, std::int64_t passes,
                                const DeviceOptions& options, const Monitor& monitor) {
  const std::string log = join_path(folder, "log");
  const std::string result = join_path(folder, "result.json");
  write_file(join_path(folder, "runner.py"), embedded_text("runner.py"));
  static_cast<void>(run_command(
      {.words = {from_anywhere(options.python, options.python.find('/') != std::string::npos),
                 "runner.py", from_anywhere(options.device, names_library(options)),
                 std::to_string(passes), std::to_string(options.timeout_seconds)},
       .folder = folder,
       .log = log,
       .missing_rule = "device-missing"},
      monitor));
  if (!path_exists(result)) {
    throw BadInput(Problem{
        .rule = "device-missing",
        .subject = options.python,
        .message = fmt::format("it did not run the programs as Python 3.10 or later would: {}",
                               last_lines_of(log))});
  }
  const auto answer = nlohmann::json::parse(read_file(result));
  if (!answer.contains("error"))
    return answer["seconds"].is_null() ? std::nullopt
                                       : std::optional(answer["seconds"].get<double>());
  const auto& error = answer["error"];
  Problem problem{
      .rule = error[0], .subject = options.device, .message = error[1], .remedy = error[2]};
  if (problem.rule == "device-missing") throw BadInput(std::move(problem));
  if (const std::string lines = last_lines_of(log);
      problem.rule == "device-crashed" && !lines.empty())
    problem.message += "\nIts last output was:\n" + lines;
  throw Refusal(std::move(problem));
}

}  // namespace

DeviceResult run_on_device(const Netlist& netlist, const Target& target, const TileReader& inputs,
                           std::int64_t samples, const DeviceOptions& options,
                           const Monitor& monitor) {
  check_options(options);
  const auto programs = std::make_shared<const Programs>(
      build_programs(netlist, target, static_cast<int>(std::min<std::int64_t>(samples, 1 << 24))));
  const int at_once = programs->samples;
  const std::int64_t passes = ceil_div<std::int64_t>(samples, at_once);
  const TemporaryFolder folder;
  const auto file = [&](const std::string& name) {
    return join_path(folder.path().string(), name);
  };

  for (const auto& [name, text] : files_of(*programs)) write_file(file(name), text);
  {
    ArenaImage constants = image_of(*programs, tables::kConstants, inputs, 0, 1, monitor);
    for (const auto& [bytes, address] : programs->own_constants)
      std::ranges::copy(bytes, constants.at(address));
    write_file(file("constants.bin"), constants.bytes);
  }
  for (std::int64_t pass = 0; pass < passes; ++pass)
    write_file(
        file(fmt::format("inputs_{}.bin", pass)),
        image_of(*programs, tables::kInputs, inputs, pass * at_once, samples, monitor).bytes);

  monitor.progress(fmt::format("running on {}", options.device));
  DeviceResult result{.samples_at_once = at_once,
                      .seconds = run_child(folder.path(), passes, options, monitor)};

  const auto images = std::make_shared<std::vector<ArenaImage>>(
      passes, ArenaImage(programs->dram, tables::kOutputs));
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    std::string& bytes = (*images)[pass].bytes;
    const auto size = std::ssize(bytes);
    bytes = read_file(file(fmt::format("outputs_{}.bin", pass)), size);
    ensure(std::ssize(bytes) == size, "the device's outputs are cut short");
  }
  result.outputs = [programs, images, at_once](const Queue& queue, std::int64_t entry, TileIndex at,
                                               TileValues values) {
    const QueueHome& home = programs->dram.home(queue);
    ensure(home.arena == tables::kOutputs, "an output is also read on the chip");
    decode_tile((*images)[entry / at_once].at(address_of(home, entry % at_once % home.entries, at)),
                queue.format, values);
  };
  return result;
}

}  // namespace tw::metalium
