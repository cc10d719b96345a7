#pragma once

#include <string_view>

namespace tw::test {

/// Gives `bytes` to one reader. It may throw Refusal or BadInput; anything else is a fault.
void read_fuzzed(std::string_view bytes);

}  // namespace tw::test
