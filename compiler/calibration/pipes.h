#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arch/target.h"
#include "netlist/netlist.h"
#include "support/words.h"

namespace tw {

enum class PipeKind : std::uint8_t { in_order, reordered, dram_read, gather, fork };
constexpr auto words_of(PipeKind) {
  return word_list("in_order", "reordered", "dram_read", "gather", "fork");
}

/// The measured rate into one reader, with one slice for each input.
struct PipeRate {
  PipeKind kind = PipeKind::in_order;
  DataFormat format = DataFormat::Float16_b;
  int tiles = 1;  ///< Into the reader, for each input.
  int run_tiles = 1;
  int cores = 1;  ///< That are gathered from, or forked to.
  double bytes_per_cycle = 0;

  [[nodiscard]] double bytes() const { return (tile_bytes(format) * tiles).real(); }
};

/// Throws BadInput.
[[nodiscard]] std::vector<PipeRate> read_pipe_rates(const std::string& path);

/// One epoch that does nothing but move such a pipe's tiles.
[[nodiscard]] Netlist pipe_netlist(const PipeRate& pipe, const Target& target);

}  // namespace tw
