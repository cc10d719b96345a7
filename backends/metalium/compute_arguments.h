#pragma once

#include <array>
#include <bit>
#include <vector>

#include "backends/metalium/core_layout.h"

namespace tw::metalium {

/// A tables::Compute with its operands and steps, as words.
[[nodiscard]] std::vector<tables::Word> compute_arguments(const EpochOp& op,
                                                          const CoreLayout& layout, int inputs);

template <class Table>
void append_words(std::vector<tables::Word>& words, const Table& table) {
  const auto own =
      std::bit_cast<std::array<tables::Word, sizeof(Table) / sizeof(tables::Word)>>(table);
  words.insert(words.end(), own.begin(), own.end());
}

}  // namespace tw::metalium
