#pragma once

#include <string>
#include <string_view>

#include "support/error.h"
#include "support/files.h"

namespace tw::test {

/// A legal netlist: `product` = a w, `sum` = product + b, `gate` (fused), then `copy` into `out`.
inline std::string small_netlist() { return read_file("tests/fuzz/seeds/netlist/small.yaml"); }

/// `text` with the first `from` changed into `to`.
inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  ensure(at != std::string::npos, "the text to replace is not there");
  return text.replace(at, from.size(), to);
}

}  // namespace tw::test
