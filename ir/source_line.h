#pragma once

namespace tw {

/// Where a value was read from. It is no part of the value, so all lines compare equal.
struct SourceLine {
  int number = 0;  ///< From 1; 0 for a value that was built, not read.

  constexpr bool operator==(const SourceLine& /*other*/) const { return true; }
};

}  // namespace tw
