#include "backends/metalium/device.h"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <functional>
#include <mutex>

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
ArenaImage image_of(const Programs& programs, tables::Arena arena, const DeviceCall& call,
                    std::int64_t first, const Monitor& monitor) {
  ArenaImage image(programs.dram, arena);
  TileBuffer values{};
  for (const auto& [name, home] : programs.dram.homes()) {
    const bool is_of_other_program =
        arena == tables::kInputs && !call.program.empty() && home.program != call.program;
    if (home.arena != arena || is_of_other_program || !home.queue->alias.empty()) continue;
    monitor.poll();
    const TileShape shape = home.queue->blocking.shape();
    for (std::int64_t index = 0; index < home.entries * shape.tiles(); ++index) {
      const std::int64_t entry = index / shape.tiles();
      const TileIndex at{static_cast<int>(index / shape.slice().area() % shape.t),
                         static_cast<int>(index / shape.cols % shape.rows),
                         static_cast<int>(index % shape.cols)};
      call.inputs(*home.queue, std::min(first + entry, call.entries - 1), at, values);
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

/// Throws what the child, which has ended, says went wrong. Returns the seconds that it measured.
std::optional<double> verdict_in(const std::string& folder, const DeviceOptions& options) {
  const std::string log = join_path(folder, "log");
  const std::string result = join_path(folder, "result.json");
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

/// The child process, with its files. runner.py describes the requests.
class Device::Session {
 public:
  Session(const Netlist& netlist, const Target& target, DeviceOptions options,
          const DeviceCall& call, const Monitor& monitor)
      : options_(std::move(options)),
        programs_(build_programs(netlist, target,
                                 static_cast<int>(std::min<std::int64_t>(call.entries, 1 << 24)))) {
    for (const auto& [name, text] : files_of(programs_)) write_file(file(name), text);
    ArenaImage constants = image_of(programs_, tables::kConstants, call, 0, monitor);
    for (const auto& [bytes, address] : programs_.own_constants)
      std::ranges::copy(bytes, constants.at(address));
    write_file(file("constants.bin"), constants.bytes);
    write_file(file("runner.py"), embedded_text("runner.py"));
  }

  [[nodiscard]] int samples_at_once() const { return programs_.samples; }
  void reset() { calls_.reset(); }

  void run(const DeviceCall& call, const Monitor& monitor) {
    nlohmann::json request{
        {"program", call.program}, {"load_stores", !calls_}, {"time", call.parameters.empty()}};
    if (!calls_)
      write_file(file("stores.bin"), image_of(programs_, tables::kStores, call, 0, monitor).bytes);
    std::int64_t calls = calls_.value_or(0);
    const std::int64_t passes = ceil_div<std::int64_t>(call.entries, programs_.samples);
    for (std::int64_t pass = 0; pass < passes; ++pass) {
      write_file(
          file(fmt::format("inputs_{}.bin", pass)),
          image_of(programs_, tables::kInputs, call, pass * programs_.samples, monitor).bytes);
      request["passes"].push_back(programs_.dram.pointers().values(
          call.parameters.empty() ? Parameters() : call.parameters.at(pass), calls++));
    }
    calls_ = calls;
    monitor.progress(fmt::format("running on {}", options_.device));
    ask(request, monitor);
    images_.clear();
    if (!call.parameters.empty()) return;
    // The device will be closed before the host reads.
    for (const auto& [name, home] : programs_.dram.homes()) {
      if (home.arena == tables::kOnDemand) image("on_demand", home.arena);
    }
  }

  /// Returns the seconds that it measured.
  std::optional<double> close(const Monitor& monitor) {
    if (child_) child_->finish(monitor);
    return verdict_in(folder_.path(), options_);
  }

  void read(const Queue& queue, std::int64_t entry, TileIndex at, TileValues values) {
    const QueueHome& home = programs_.dram.home(queue);
    const int at_once = programs_.samples;
    std::int64_t slot = entry % at_once % home.entries;
    std::string name = home.arena == tables::kStores ? "stores" : "on_demand";
    if (home.arena == tables::kOutputs) {
      name = fmt::format("outputs_{}", entry / at_once);
    } else if (home.arena == tables::kStores) {
      // Entries take turns, and the next call would read this one.
      slot = calls_.value_or(0) % home.queue->entries;
    } else {
      ensure(home.arena == tables::kOnDemand, "an output is also read on the chip");
    }
    decode_tile(image(name, home.arena).at(address_of(home, slot, at)), queue.format, values);
  }

 private:
  [[nodiscard]] std::string file(const std::string& name) const {
    return join_path(folder_.path().string(), name);
  }

  void ask(const nlohmann::json& request, const Monitor& monitor) {
    if (!child_) {
      child_ = std::make_unique<ChildProcess>(ToolCommand{
          .words = {from_anywhere(options_.python, options_.python.find('/') != std::string::npos),
                    "runner.py", from_anywhere(options_.device, names_library(options_)),
                    std::to_string(options_.timeout_seconds)},
          .folder = folder_.path(),
          .log = file("log"),
          .missing_rule = "device-missing"});
    }
    if (child_->ask(request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                    monitor))
      return;
    static_cast<void>(verdict_in(folder_.path(), options_));
    fail_internally("the device was closed with a request unanswered");
  }

  /// The outputs come with each pass. Any other arena is fetched when it is first read.
  ArenaImage& image(const std::string& name, tables::Arena arena) {
    const std::scoped_lock lock(reading_);
    if (const auto known = images_.find(name); known != images_.end()) return known->second;
    if (arena != tables::kOutputs) ask({{"fetch", name}}, {});
    ArenaImage image(programs_.dram, arena);
    const auto size = std::ssize(image.bytes);
    image.bytes = read_file(file(name + ".bin"), size);
    ensure(std::ssize(image.bytes) == size, "the device's outputs are cut short");
    return images_.emplace(name, std::move(image)).first->second;
  }

  DeviceOptions options_;
  Programs programs_;
  TemporaryFolder folder_;
  std::unique_ptr<ChildProcess> child_;
  std::optional<std::int64_t> calls_;  // Since the stores were loaded.
  std::mutex reading_;
  std::map<std::string, ArenaImage> images_;
};

Device::Device(const Netlist& netlist, const Target& target, DeviceOptions options)
    : netlist_(netlist), target_(target), options_(std::move(options)) {
  check_options(options_);
}

Device::~Device() {
  try {
    if (session_) session_->close({});
  } catch (const std::exception&) {
    session_.reset();  // Every call has had its answer, so there is no one to tell.
  }
}

DeviceResult Device::run(const DeviceCall& call, const Monitor& monitor) {
  if (lost_stores_) {
    throw Refusal(
        Problem{.rule = "device-failed",
                .subject = options_.device,
                .message = "an earlier call did not finish, and the state was lost with it",
                .remedy = "call reset(), and start again"});
  }
  // If this call fails, the session ends with it.
  std::shared_ptr<Session> session = std::move(session_);
  lost_stores_ = session != nullptr;
  if (!session) session = std::make_shared<Session>(netlist_, target_, options_, call, monitor);
  session->run(call, monitor);
  lost_stores_ = false;
  DeviceResult result{.outputs = std::bind_front(&Session::read, session),
                      .samples_at_once = session->samples_at_once()};
  if (call.parameters.empty()) {
    result.seconds = session->close(monitor);
  } else {
    session_ = std::move(session);
  }
  return result;
}

void Device::reset() {
  lost_stores_ = false;
  if (session_) session_->reset();
}

}  // namespace tw::metalium
