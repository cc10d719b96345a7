#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/units.h"
#include "support/words.h"

namespace tw {

class KernelModel;

/// A router on the NoC.
struct NocNode {
  int x = 0;
  int y = 0;

  friend constexpr auto operator<=>(NocNode, NocNode) = default;
};

/// The addresses [begin, end).
struct AddressRange {
  Bytes begin;
  Bytes end;
};

/// What one architecture can do and the other cannot. Code asks these, never for a name.
struct Features {
  bool wide_accumulation = false;  ///< Float32 and Int32 `acc_df`, and integer math.
  bool l1_accumulation = false;    ///< `l1_acc`.
  bool stochastic_rounding = false;
  bool small_tiles = false;
  bool dram_ports = false;  ///< `read_ports` and `write_ports`.
  bool pack_thread_sfpu = false;
  bool binary_transpose = false;  ///< `transpose` on operand 0 of a binary op.
  bool dest_as_second_operand = false;
  bool mixed_exponent_spills = false;  ///< `out_df` and `intermed_df` of different exponent widths.
  bool gradient_on_any_op = false;
  bool aligned_kernel_broadcast = false;  ///< A matmul's period must cover whole ublock reads.
  bool direct_multicast = false;  ///< A packer can multicast straight into an adjacent matmul.
  bool ethernet = false;          ///< Ops on different chips can share a temporal epoch.
};

struct CoreSpec {
  Bytes l1_total;
  Bytes l1_usable;      ///< What the backend lets buffers take.
  Bytes overlay_bytes;  ///< The stream program's default allowance, outside `l1_usable`.
  Cycles tile_product;  ///< The math engine's peak: one tile by one tile, in one pass.
  int dest_tiles = 0;   ///< The largest ublock with 16-bit accumulation; half of it with 32-bit.
  int multicast_streams = 0;
  int extra_streams = 0;
  int dram_read_streams = 0;
  int dram_write_streams = 0;
  int fork_streams = 0;
};

struct NocSpec {
  Extent size;                 ///< Routers: rows are y, columns are x.
  std::vector<int> worker_xs;  ///< Ascending.
  std::vector<int> worker_ys;  ///< Ascending, before harvesting.
  Bandwidth link;
  Bandwidth stream;      ///< The most that one operand reaches on its way into a core.
  Bandwidth gather;      ///< The same for one that is gathered from several buffers.
  double run_setup = 0;  ///< The cycles that a stream loses on each run of tiles that lie together.
  Cycles hop;
};

struct DramSpec {
  std::vector<std::vector<NocNode>> channels;  ///< Each channel's ports.
  Bytes channel_size;
  /// Equal ranges of a channel's addresses that are separate memories, each with its own rate.
  int banks_per_channel = 1;
  Bandwidth channel_bandwidth;  ///< Of one bank.
  double write_link_share = 1;  ///< Of a link's rate, at which a write crosses it.
  Cycles latency;               ///< From a read's request to its first byte.
  /// The bottom of a channel holds the backend's own data. This much is enough in any channel of
  /// any card, whichever rows it has lost; Chip::dram_reserved has the exact amounts.
  Bytes reserved;
  AddressRange peer_window;  ///< The part of channel 0 that the host and other chips can address.

  [[nodiscard]] int banks() const { return static_cast<int>(channels.size()) * banks_per_channel; }
  [[nodiscard]] Bytes bank_size() const { return channel_size / banks_per_channel; }
  /// Of all banks together.
  [[nodiscard]] double bytes_per_cycle() const {
    return channel_bandwidth.bytes_per_cycle * banks();
  }
};

struct HostSpec {
  NocNode pcie;
  Bandwidth bandwidth;    ///< In each direction.
  double copy_share = 1;  ///< Of that, at which the host itself copies to and from DRAM.
  int channels = 1;
  Bytes channel_size;
  Bytes reserved;  ///< The top of channel 0.
};

struct EthernetSpec {
  std::vector<NocNode> cores;  ///< By channel.
  Bandwidth link;
  Bytes l1;
  int streams = 0;
};

struct EthernetLink {
  int chip_a = 0;
  int channel_a = 0;
  int chip_b = 0;
  int channel_b = 0;
};

struct Chip {
  std::vector<int> worker_ys;  ///< The NoC rows that survive harvesting, ascending.
  bool has_pcie = true;
  std::vector<Bytes> dram_reserved;  ///< The bottom of each channel that the backend keeps.
};

/// What the firmware that drives a core's streams takes, in cycles. A window is the half of an
/// output buffer that is sent at a time when any reader takes its tiles in another order.
struct FirmwareSpec {
  Bandwidth reorder;  ///< Out of such a buffer, for all its readers together.
  double window = 0;
  double fork = 0;           ///< For each window, for each stream out of a core but the first.
  double gather_source = 0;  ///< For each window, for each core that a stream reads but the first.
  double resend = 0;         ///< For each pass over resident weights that other cores hold.
  double dram_entry = 0;     ///< For each input that is read from a queue.
  double dram_request = 0;   ///< For each run of tiles that lie together in a queue.
  double row = 0;            ///< For each row that is read from a flat queue.
  Bandwidth untilize;        ///< Out of one core.
};

/// What an add, subtract or multiply takes as a step of a fused op, in cycles.
struct FusedStepSpec {
  double ublock = 0;
  double tile = 0;
  double kib = 0;  ///< Of its widest operand or result.
};

/// The share of its time that a fused add, subtract or multiply keeps by using the dest register.
struct DestDiscounts {
  double once = 1;   ///< It reads dest or writes dest.
  double twice = 1;  ///< It does both.
};

/// What TT-Metalium takes of a chip, and what a kernel's transfers cost.
struct MetaliumSpec {
  Extent dispatch{0, 0};  ///< The rows and columns of cores that run its dispatcher.
  Bytes l1_reserved;
  int banks_per_channel = 1;
  Bandwidth transfer;  ///< Between two cores, in long transfers.
  Cycles issue;        ///< What a core takes to start one.
};

enum class RuntimeKind : std::uint8_t { buda, metalium };
constexpr auto words_of(RuntimeKind) { return word_list("buda", "metalium"); }

/// A board, as far as a mapping is concerned.
struct Target {
  std::string name;  ///< Such as `n150`.
  std::string arch;  ///< What a netlist calls it under `devices`.
  double clock_hz = 0;
  Extent grid;  ///< The worker cores that a mapping may use on each chip.
  std::vector<Chip> chips;
  std::vector<EthernetLink> links;
  Features features;
  CoreSpec core;
  NocSpec noc;
  DramSpec dram;
  HostSpec host;
  EthernetSpec ethernet;
  Cycles epoch_switch;
  FirmwareSpec firmware;
  /// Without it, a fused step takes the time of an op of its own, less `dest_discounts`.
  std::optional<FusedStepSpec> fused_step;
  DestDiscounts dest_discounts;
  std::shared_ptr<const KernelModel> kernels;
  bool has_buda = true;
  std::optional<MetaliumSpec> metalium;

  [[nodiscard]] NocNode node_of(int chip, CoreIndex index) const {
    return {noc.worker_xs.at(index.col), chips.at(chip).worker_ys.at(index.row)};
  }
};

enum class KernelSource : std::uint8_t { fitted, vendor };

/// What the user may change about a board without writing a file.
struct TargetOptions {
  std::optional<Extent> grid;
  std::optional<int> chips;
  std::optional<std::vector<int>> harvested_rows;  ///< NoC rows, as a card reports them.
  std::optional<KernelSource> kernels;  ///< By default fitted, or what a folder remembers.
  std::optional<RuntimeKind> runtime;   ///< By default Buda, where the chip has it.
};

/// `spec` is a built-in name, in any letter case, or the path of a YAML file. Throws BadInput.
[[nodiscard]] Target load_target(std::string_view spec, const TargetOptions& options = {});
/// The same from the text of a YAML file. `file` is for messages, and names a target without a
/// name.
[[nodiscard]] Target parse_target(std::string_view text, const std::string& file,
                                  const TargetOptions& options = {});
[[nodiscard]] std::vector<std::string> builtin_target_names();

/// `target` with copies of its last chip added until it has `chips`, each joined to the one before.
/// It stands in for the unknown board of a netlist that names more chips than `target` has.
[[nodiscard]] Target with_at_least_chips(Target target, int chips);

inline constexpr int kMaxChips = 64;

}  // namespace tw
