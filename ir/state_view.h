#pragma once

#include <cstdint>
#include <string>

#include "support/words.h"

namespace tw {

/// One way to read or write a store: DRAM whose contents last from one call to the next.
///
/// A plain store is replaced whole. It has room for two values, which swap after each call, so
/// reads and writes need no order. A cache is a row of blocks, of which a call writes one in place.
struct StateView {
  enum class Part : std::uint8_t {
    previous,  ///< Of a plain store: what the last call wrote.
    next,      ///< Of a plain store: what the next call will read.
    block,     ///< Of a cache: the block that `parameter` chooses, read before it is written.
    whole,     ///< Of a cache: every block, as t-slices, read after the write.
  };
  std::string store;  ///< The name of the view that is `previous` or `whole`.
  Part part = Part::previous;
  int blocks = 1;
  std::string parameter;  ///< A program's, with its `$`.

  /// True for the view that owns the bytes. The others are its aliases.
  [[nodiscard]] bool is_owner() const { return part == Part::previous || part == Part::whole; }
  bool operator==(const StateView&) const = default;
};

constexpr auto words_of(StateView::Part) { return word_list("previous", "next", "block", "whole"); }

}  // namespace tw
