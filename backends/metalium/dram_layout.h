#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "arch/target.h"
#include "backends/metalium/kernels/tables.h"
#include "backends/metalium/store_pointers.h"
#include "ir/epoch.h"
#include "netlist/netlist.h"

namespace tw::metalium {

/// How the programs treat one queue.
struct QueueHome {
  const Queue* queue = nullptr;
  tables::Arena arena = tables::kScratch;
  bool constant = false;  ///< Every input reads its first entry.
  std::int64_t entries = 1;
  std::vector<tables::Address> buffers;  ///< For each cell.
  tables::Word pointer = 0;              ///< Of a view of a store: see tables::Peer.
  std::string program;                   ///< The first that uses it.
};

/// Gives every queue buffer a bank of the channel that the placer chose, and an address.
class DramLayout {
 public:
  /// Queues have room for at most `samples` entries.
  DramLayout(const Netlist& netlist, std::span<const Epoch> epochs, const Target& target,
             int samples);

  [[nodiscard]] const QueueHome& home(const Queue& queue) const { return homes_.at(queue.name); }
  [[nodiscard]] const std::map<std::string, QueueHome>& homes() const { return homes_; }
  /// True for an epoch that runs ahead of the samples.
  [[nodiscard]] bool runs_once(const Epoch& epoch) const;

  /// The first program that runs it.
  [[nodiscard]] std::string program_of(const Epoch& epoch) const;
  [[nodiscard]] const StorePointers& pointers() const { return pointers_; }

  /// Room among the constants, in the emptiest bank.
  tables::Address add_constant(Bytes size);

  [[nodiscard]] int banks() const { return static_cast<int>(banks_[0].size()); }
  /// What the arena takes of each bank.
  [[nodiscard]] Bytes size(tables::Arena arena) const;

 private:
  /// Bytes that are in use up to an epoch.
  struct Stretch {
    AddressRange range;
    std::size_t last_epoch = 0;
  };
  struct Bank {
    std::vector<Stretch> reusable;
    Bytes top;
  };

  void add_stores(const Netlist& netlist, int per_channel);
  tables::Address allocate(tables::Arena arena, int first_bank, int choices, Bytes size,
                           std::size_t first_epoch, std::size_t last_epoch);

  StorePointers pointers_;
  std::map<std::string, std::string> programs_;  // By graph.
  std::vector<std::string> once_graphs_;
  std::map<std::string, QueueHome> homes_;
  std::array<std::vector<Bank>, tables::kArenas> banks_;
};

}  // namespace tw::metalium
