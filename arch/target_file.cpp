#include "arch/target_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "arch/harvesting.h"
#include "arch/layered_map.h"
#include "support/embedded_file.h"
#include "support/text.h"

namespace tw {

std::span<const EmbeddedFile> builtin_target_files();
std::span<const EmbeddedFile> firmware_files();

namespace {

using yaml::Node;

constexpr int kVersion = 1;
constexpr int kMaxNocSide = 64;
constexpr int kMaxChannels = 64;
constexpr int kMaxStreams = 1024;
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 40;
constexpr std::int64_t kMaxCycles = 1'000'000'000;
constexpr double kMinRate = 1e-3;
constexpr double kMaxRate = 1e6;

constexpr auto kFeatures = std::to_array<std::pair<std::string_view, bool Features::*>>({
    {"wide_accumulation", &Features::wide_accumulation},
    {"l1_accumulation", &Features::l1_accumulation},
    {"stochastic_rounding", &Features::stochastic_rounding},
    {"small_tiles", &Features::small_tiles},
    {"dram_ports", &Features::dram_ports},
    {"pack_thread_sfpu", &Features::pack_thread_sfpu},
    {"binary_transpose", &Features::binary_transpose},
    {"dest_as_second_operand", &Features::dest_as_second_operand},
    {"mixed_exponent_spills", &Features::mixed_exponent_spills},
    {"gradient_on_any_op", &Features::gradient_on_any_op},
    {"aligned_kernel_broadcast", &Features::aligned_kernel_broadcast},
    {"direct_multicast", &Features::direct_multicast},
    {"ethernet", &Features::ethernet},
});

std::string_view stem_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.rfind('.'));
}

double number_in(const Node& node, double low, double high) {
  const double value = node.as_double();
  if (value < low || value > high) {
    node.fail_expecting(fmt::format("a number from {} to {}", low, high));
  }
  return value;
}

// Each of these makes the function that reads one key into `field`.
auto bytes(Bytes& field, std::int64_t least = 0) {
  return [&field, least](const Node& node) { field = {node.as_int64(least, kMaxBytes)}; };
}
auto cycles(Cycles& field, std::int64_t least = 0) {
  return [&field, least](const Node& node) { field = {node.as_int64(least, kMaxCycles)}; };
}
auto cycles(double& field) {
  return [&field](const Node& node) { field = number_in(node, 0, kMaxCycles); };
}
auto count(int& field, int least, int most) {
  return [&field, least, most](const Node& node) { field = node.as_int(least, most); };
}
auto share(double& field) {
  return [&field](const Node& node) { field = number_in(node, kMinRate, 1); };
}
auto rate(Bandwidth& field, double to_bytes_per_cycle = 1) {
  return [&field, to_bytes_per_cycle](const Node& node) {
    field = {number_in(node, kMinRate, kMaxRate) * to_bytes_per_cycle};
  };
}
auto coordinates(std::vector<int>& field, int size) {
  return [&field, size](const Node& node) {
    std::set<int> seen;
    for (const Node& item : node.items()) {
      if (!seen.insert(item.as_int(0, size - 1)).second) item.fail("this number is listed twice");
    }
    if (seen.empty()) node.fail("the list is empty, which leaves no worker cores");
    field.assign(seen.begin(), seen.end());
  };
}

class TargetReader {
 public:
  TargetReader(LayeredMap root, TargetFile& file)
      : root_(std::move(root)), file_(file), target_(file.target) {}

  void read() {
    root_.read("arch", [&](const Node& node) {
      constexpr auto kNames = word_list(kArchNames[0], kArchNames[1], "blackhole");
      target_.arch = kNames[node.as_choice(kNames)];
      target_.has_buda = target_.arch != kNames.back();
    });
    target_.clock_hz = kGiga;
    root_.read("clock_ghz", [&](const Node& node) {
      target_.clock_hz = number_in(node, kMinRate, 100) * kGiga;
    });
    root_.read("epoch_switch_cycles", cycles(target_.epoch_switch));
    root_.read("features", [&](const Node& node) { read_features(node); });
    read_core();
    read_kernels();
    if (root_.find("metalium") != nullptr) read_metalium();
    if (!read_noc()) return;  // Every coordinate below would be judged against a wrong NoC.
    read_firmware();
    read_dram();
    read_host();
    read_ethernet();
    root_.read("chips", [&](const Node& node) { read_chips(node); });
    root_.read_if_given("grid", [&](const Node& node) { read_grid(node); });
    if (!target_.chips.empty()) root_.read("links", [&](const Node& node) { read_links(node); });
  }

 private:
  static constexpr double kGiga = 1e9;

  [[nodiscard]] double per_gb_per_s() const { return kGiga / target_.clock_hz; }

  void read_features(const Node& list) {
    std::array<std::string_view, kFeatures.size()> names;
    std::ranges::transform(kFeatures, names.begin(), [](const auto& entry) { return entry.first; });
    for (const Node& item : list.items()) {
      root_.attempt([&] { target_.features.*kFeatures[item.as_choice(names)].second = true; });
    }
  }

  void read_core() {
    const LayeredMap map = root_.section(
        "core", {"l1_bytes", "l1_reserved_bytes", "overlay_bytes", "tile_product_cycles",
                 "dest_tiles", "multicast_streams", "extra_streams", "dram_read_streams",
                 "dram_write_streams", "fork_streams"});
    CoreSpec& core = target_.core;
    Bytes reserved;
    map.read("l1_reserved_bytes", bytes(reserved));
    map.read("l1_bytes", [&](const Node& node) {
      bytes(core.l1_total, 1)(node);
      if (core.l1_total <= reserved) {
        node.fail(
            fmt::format("{} bytes leave nothing for buffers above the {} of l1_reserved_bytes",
                        core.l1_total.count, reserved.count));
      }
    });
    core.l1_usable = core.l1_total - reserved;
    map.read("overlay_bytes", bytes(core.overlay_bytes, 1));
    map.read("tile_product_cycles", cycles(core.tile_product, 1));
    map.read("dest_tiles", count(core.dest_tiles, 2, 64));
    map.read("multicast_streams", count(core.multicast_streams, 1, kMaxStreams));
    map.read("extra_streams", count(core.extra_streams, 1, kMaxStreams));
    map.read("dram_read_streams", count(core.dram_read_streams, 1, kMaxStreams));
    map.read("dram_write_streams", count(core.dram_write_streams, 1, kMaxStreams));
    map.read("fork_streams", count(core.fork_streams, 1, kMaxStreams));
  }

  void read_kernels() {
    const LayeredMap map =
        root_.section("kernels", {"like", "fused_dest_once", "fused_dest_twice"});
    map.read("like", [&](const Node& node) {
      file_.kernels_like = kArchNames[node.as_choice(kArchNames)];
    });
    if (const Node* own = root_.find("fitted_kernels")) {
      root_.attempt([&] { file_.own_formulas = read_kernel_formulas(*own); });
    }
    map.read("fused_dest_once", share(target_.dest_discounts.once));
    map.read("fused_dest_twice", share(target_.dest_discounts.twice));
  }

  void read_metalium() {
    const LayeredMap map =
        root_.section("metalium", {"dispatch_rows", "dispatch_columns", "l1_reserved_bytes",
                                   "banks_per_channel", "bytes_per_cycle", "issue_cycles"});
    MetaliumSpec& spec = target_.metalium.emplace();
    map.read("dispatch_rows", count(spec.dispatch.rows, 0, kMaxNocSide));
    map.read("dispatch_columns", count(spec.dispatch.cols, 0, kMaxNocSide));
    map.read("l1_reserved_bytes", bytes(spec.l1_reserved));
    map.read("banks_per_channel", count(spec.banks_per_channel, 1, 4));
    map.read("bytes_per_cycle", rate(spec.transfer));
    map.read("issue_cycles", cycles(spec.issue));
  }

  /// False when the routers and workers could not be read.
  bool read_noc() {
    const LayeredMap map =
        root_.section("noc", {"columns", "rows", "worker_columns", "worker_rows",
                              "harvested_columns", "link_bytes_per_cycle", "stream_bytes_per_cycle",
                              "gather_bytes_per_cycle", "run_setup_cycles", "hop_cycles"});
    NocSpec& noc = target_.noc;
    map.read("link_bytes_per_cycle", rate(noc.link));
    map.read("stream_bytes_per_cycle", rate(noc.stream));
    map.read("gather_bytes_per_cycle", rate(noc.gather));
    // A stream crosses links, and a gather is a stream.
    noc.stream.bytes_per_cycle = std::min(noc.stream.bytes_per_cycle, noc.link.bytes_per_cycle);
    noc.gather.bytes_per_cycle = std::min(noc.gather.bytes_per_cycle, noc.stream.bytes_per_cycle);
    map.read("run_setup_cycles", cycles(noc.run_setup));
    map.read("hop_cycles", cycles(noc.hop));
    noc.size = {0, 0};
    map.read("columns", count(noc.size.cols, 1, kMaxNocSide));
    map.read("rows", count(noc.size.rows, 1, kMaxNocSide));
    if (noc.size.area() == 0) return false;
    map.read("worker_columns", coordinates(noc.worker_xs, noc.size.cols));
    map.read("worker_rows", coordinates(noc.worker_ys, noc.size.rows));
    map.read_if_given("harvested_columns", [&](const Node& node) {
      for (const Node& column : node.items()) {
        if (std::erase(noc.worker_xs, column.as_int()) == 0)
          column.fail("this is not one of worker_columns, or is listed twice");
      }
      if (noc.worker_xs.empty()) node.fail("that leaves no worker cores");
    });
    return !noc.worker_xs.empty() && !noc.worker_ys.empty();
  }

  void read_firmware() {
    const LayeredMap map =
        root_.section("firmware", {"reorder_bytes_per_cycle", "window_cycles", "fork_cycles",
                                   "gather_source_cycles", "resend_cycles", "dram_entry_cycles",
                                   "dram_request_cycles", "row_cycles", "untilize_bytes_per_cycle",
                                   "fused_ublock_cycles", "fused_tile_cycles", "fused_kib_cycles"});
    FirmwareSpec& firmware = target_.firmware;
    map.read("reorder_bytes_per_cycle", rate(firmware.reorder));
    firmware.reorder.bytes_per_cycle =
        std::min(firmware.reorder.bytes_per_cycle, target_.noc.stream.bytes_per_cycle);
    map.read("window_cycles", cycles(firmware.window));
    map.read("fork_cycles", cycles(firmware.fork));
    map.read("gather_source_cycles", cycles(firmware.gather_source));
    map.read("resend_cycles", cycles(firmware.resend));
    map.read("dram_entry_cycles", cycles(firmware.dram_entry));
    map.read("dram_request_cycles", cycles(firmware.dram_request));
    map.read("row_cycles", cycles(firmware.row));
    map.read("untilize_bytes_per_cycle", rate(firmware.untilize));
    FusedStepSpec& step = target_.fused_step.emplace();
    map.read("fused_ublock_cycles", cycles(step.ublock));
    map.read("fused_tile_cycles", cycles(step.tile));
    map.read("fused_kib_cycles", cycles(step.kib));
  }

  /// A router that holds no worker and has no other job yet.
  NocNode claim_router(const Node& node) {
    const NocSpec& noc = target_.noc;
    const auto pair = node.items(2);
    const NocNode router{pair[0].as_int(0, noc.size.cols - 1),
                         pair[1].as_int(0, noc.size.rows - 1)};
    const bool worker = std::ranges::binary_search(noc.worker_xs, router.x) &&
                        std::ranges::binary_search(noc.worker_ys, router.y);
    if (worker || !claimed_.insert(router).second) {
      node.fail(fmt::format("the router at x {}, y {} already holds {}", router.x, router.y,
                            worker ? "a worker core" : "DRAM, PCIe or Ethernet"));
    }
    return router;
  }

  void read_dram_channels(const Node& list) {
    if (list.items().empty() || list.items().size() > kMaxChannels) {
      list.fail_expecting(fmt::format("1 to {} channels", kMaxChannels));
    }
    for (const Node& channel : list.items()) {
      if (channel.items().empty()) channel.fail("a channel needs a port, such as [[0, 5]]");
      auto& ports = target_.dram.channels.emplace_back();
      for (const Node& port : channel.items()) ports.push_back(claim_router(port));
    }
  }

  void read_dram() {
    const LayeredMap map = root_.section(
        "dram", {"channels", "channel_bytes", "banks_per_channel", "channel_gb_per_s",
                 "write_link_share", "latency_cycles", "reserved_bytes",
                 "reserved_bytes_per_worker", "reserved_bytes_per_ethernet_core", "peer_window"});
    DramSpec& dram = target_.dram;
    map.read("channels", [&](const Node& node) { read_dram_channels(node); });
    map.read("channel_bytes", bytes(dram.channel_size, 1));
    map.read("channel_gb_per_s", rate(dram.channel_bandwidth, per_gb_per_s()));
    map.read_if_given("banks_per_channel", [&](const Node& node) {
      dram.banks_per_channel =
          node.as_int(1, std::clamp<std::int64_t>(dram.channel_size.count, 1, 4));
    });
    map.read_if_given("write_link_share", share(dram.write_link_share));
    map.read("latency_cycles", cycles(dram.latency));
    map.read("reserved_bytes", bytes(file_.reservation.fixed));
    map.read("reserved_bytes_per_worker", bytes(file_.reservation.per_worker));
    map.read("reserved_bytes_per_ethernet_core", bytes(file_.reservation.per_ethernet_core));
    map.read("peer_window", [&](const Node& node) {
      const auto ends = node.items(2);
      bytes(dram.peer_window.begin)(ends[0]);
      bytes(dram.peer_window.end, dram.peer_window.begin.count)(ends[1]);
    });
  }

  void read_host() {
    const LayeredMap map = root_.section(
        "host", {"pcie", "gb_per_s", "copy_share", "channels", "channel_bytes", "reserved_bytes"});
    HostSpec& host = target_.host;
    map.read("pcie", [&](const Node& node) { host.pcie = claim_router(node); });
    map.read("gb_per_s", rate(host.bandwidth, per_gb_per_s()));
    map.read_if_given("copy_share", share(host.copy_share));
    map.read("channels", count(host.channels, 1, kMaxChannels));
    map.read("reserved_bytes", bytes(host.reserved));
    map.read("channel_bytes", bytes(host.channel_size, host.reserved.count + 1));
  }

  void read_ethernet() {
    const LayeredMap map =
        root_.section("ethernet", {"cores", "link_gb_per_s", "l1_bytes", "streams"});
    EthernetSpec& ethernet = target_.ethernet;
    map.read("cores", [&](const Node& node) {
      for (const Node& core : node.items()) ethernet.cores.push_back(claim_router(core));
    });
    map.read("link_gb_per_s", rate(ethernet.link, per_gb_per_s()));
    map.read("l1_bytes", bytes(ethernet.l1));
    map.read("streams", count(ethernet.streams, 0, kMaxStreams));
  }

  [[nodiscard]] Chip read_chip(const Node& node) const {
    node.allow_keys({"harvested_rows", "harvest_mask", "pcie"});
    const Node* listed = node.find("harvested_rows");
    const Node* mask = node.find("harvest_mask");
    if (listed != nullptr && mask != nullptr)
      node.fail("give harvested_rows or harvest_mask, not both");
    std::vector<int> rows;
    if (listed != nullptr) {
      for (const Node& row : listed->items()) rows.push_back(row.as_int());
    }
    const std::int64_t bits = mask != nullptr ? mask->as_int64(0) : 0;
    for (int row = 0; (bits >> row) != 0; ++row) {
      if ((bits >> row) % 2 == 1) rows.push_back(row);
    }
    if (const auto fault = harvest_fault(target_.noc, rows)) node.fail(*fault);
    const Node* pcie = node.find("pcie");
    return {.worker_ys = surviving_rows(target_.noc, rows),
            .has_pcie = pcie == nullptr || pcie->as_bool()};
  }

  void read_chips(const Node& list) {
    if (list.items().empty() || list.items().size() > kMaxChips) {
      list.fail_expecting(fmt::format("1 to {} chips", kMaxChips));
    }
    for (const Node& node : list.items()) {
      Chip& chip = target_.chips.emplace_back();
      root_.attempt([&] { chip = read_chip(node); });
    }
  }

  void read_grid(const Node& node) {
    const auto sides = node.items(2);
    file_.grid = {sides[0].as_int(1, kMaxNocSide), sides[1].as_int(1, kMaxNocSide)};
  }

  void read_links(const Node& list) {
    const int last_chip = static_cast<int>(target_.chips.size()) - 1;
    const int last_channel = static_cast<int>(target_.ethernet.cores.size()) - 1;
    if (!list.items().empty() && (last_channel < 0 || !target_.features.ethernet)) {
      list.fail("this chip has no Ethernet to link", "leave the links out: such chips share PCIe");
    }
    std::set<std::pair<int, int>> taken;
    for (const Node& node : list.items()) {
      root_.attempt([&] {
        node.allow_keys({"chips", "channels"});
        const auto chips = node.at("chips").items(2);
        const auto channels = node.at("channels").items(2);
        const EthernetLink link{chips[0].as_int(0, last_chip), channels[0].as_int(0, last_channel),
                                chips[1].as_int(0, last_chip), channels[1].as_int(0, last_channel)};
        if (link.chip_a == link.chip_b) node.fail("a link must join two different chips");
        for (const auto& end :
             {std::pair{link.chip_a, link.channel_a}, std::pair{link.chip_b, link.channel_b}}) {
          if (taken.insert(end).second) continue;
          node.fail(fmt::format("channel {} of chip {} already has a link", end.second, end.first));
        }
        target_.links.push_back(link);
      });
    }
  }

  LayeredMap root_;
  TargetFile& file_;
  Target& target_;
  std::set<NocNode> claimed_;
};

void check_version(const Node& root) {
  const Node* version = root.find("version");
  if (version != nullptr && version->as_int(1) > kVersion) {
    version->fail(fmt::format("this file has version {}, and this tilewright reads up to {}",
                              version->as_int(), kVersion),
                  "upgrade tilewright");
  }
}

std::string_view base_text(const Node& base) {
  const std::vector<std::string> names = builtin_target_names();
  const std::vector<std::string_view> words(names.begin(), names.end());
  return *builtin_target_text(words[base.as_choice(words)]);
}

}  // namespace

std::vector<std::string> builtin_target_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : builtin_target_files()) names.emplace_back(stem_of(file.path));
  return names;
}

std::optional<std::string_view> builtin_target_text(std::string_view name) {
  for (const EmbeddedFile& file : builtin_target_files()) {
    if (equal_ignoring_case(stem_of(file.path), name)) return file.text;
  }
  return std::nullopt;
}

TargetFile read_target_file(std::string_view text, const std::string& file) {
  std::deque<yaml::Document> documents;
  std::vector<const Node*> layers{&documents.emplace_back(text, file).root()};
  const Node& own = *layers.front();
  if (!own.is_map() || (own.find("base") == nullptr && own.find("noc") == nullptr)) {
    own.fail("this is no target: it has neither a `base` nor a `noc` of its own",
             "start from a board with a line such as `base: n150`");
  }
  check_version(own);
  while (const Node* base = layers.back()->find("base")) {
    layers.push_back(&documents.emplace_back(base_text(*base), base->as_string()).root());
  }

  for (const EmbeddedFile& last : firmware_files())
    layers.push_back(&documents.emplace_back(last.text, std::string(last.path)).root());

  Problems problems;
  const LayeredMap root(layers, problems);
  TargetFile result;
  result.target.name = stem_of(file);
  root.attempt([&] {
    own.allow_keys({"version", "name", "base", "arch", "clock_ghz", "epoch_switch_cycles", "grid",
                    "chips", "links", "features", "core", "noc", "dram", "host", "ethernet",
                    "firmware", "kernels", "metalium", "fitted_kernels"});
  });
  root.attempt([&] {
    if (const Node* name = own.find("name")) result.target.name = name->as_string();
  });
  TargetReader(root, result).read();
  if (!problems.empty()) throw BadInput(std::move(problems));
  // A file that gives discounts of its own asks for fused steps to be priced by them.
  if (const Node* kernels = own.find("kernels");
      kernels != nullptr &&
      (kernels->find("fused_dest_once") != nullptr || kernels->find("fused_dest_twice") != nullptr))
    result.target.fused_step.reset();
  return result;
}

}  // namespace tw
