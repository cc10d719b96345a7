#pragma once

#include <vector>

#include "backends/metalium/constant_pool.h"
#include "backends/metalium/core_layout.h"

namespace tw::metalium {

/// The tables of one core's reader and writer.
struct CoreTables {
  CoreIndex at;
  std::vector<tables::Word> reader;
  std::vector<tables::Word> writer;
};

/// For each op of `epoch`, and each of its cells. It resolves every TM, reblocking and fork into
/// runs, and joins each core to its peers by counters. Throws Refusal.
[[nodiscard]] std::vector<std::vector<CoreTables>> wire(const Epoch& epoch,
                                                        std::span<const CoreLayout> layouts,
                                                        int inputs, const DramLayout& dram,
                                                        ConstantPool& pool);

}  // namespace tw::metalium
