#pragma once

#include <string>
#include <vector>

#include "arch/data_format.h"
#include "ir/blocking.h"
#include "ir/source_line.h"
#include "ir/tm.h"
#include "support/words.h"

namespace tw {

enum class QueueKind : std::uint8_t { queue, ram };
constexpr auto words_of(QueueKind) { return word_list("queue", "ram"); }
enum class Memory : std::uint8_t { dram, host };
constexpr auto words_of(Memory) { return word_list("dram", "host"); }
enum class QueueLayout : std::uint8_t { tilized, flat };
constexpr auto words_of(QueueLayout) { return word_list("tilized", "flat"); }

/// Where one cell of a queue's grid is stored.
struct Allocation {
  int channel = 0;
  Bytes address;

  bool operator==(const Allocation&) const = default;
};

struct Queue {
  std::string name;
  std::string input = "HOST";  ///< The op that writes it, or `HOST`.
  QueueKind kind = QueueKind::queue;
  int entries = 1;
  Blocking blocking;
  Extent tile = kFullTile;
  DataFormat format = DataFormat::Float16_b;
  QueueLayout layout = QueueLayout::tilized;
  int device = 0;
  Memory memory = Memory::dram;
  std::vector<Allocation> allocations;  ///< Row-major over the grid; empty until placed.
  Tms input_tms;
  std::string alias;
  std::vector<int> read_ports;
  std::vector<int> write_ports;
  SourceLine line;

  /// True when no op of this netlist writes it.
  [[nodiscard]] bool fed_by_host() const {
    return input == "HOST" || input.find("net2net") != std::string::npos;
  }
  bool operator==(const Queue&) const = default;
};

/// What one cell of `queue` takes in DRAM or host memory, with its header. An untilized output,
/// like a flat queue, has no tile headers.
[[nodiscard]] Bytes buffer_bytes(const Queue& queue, bool untilized);

}  // namespace tw
