#include <cstddef>
#include <cstdint>

#include "fuzz_target.h"
#include "support/error.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    tw::test::read_fuzzed({reinterpret_cast<const char*>(data), size});
  } catch (const tw::Error& error) {
    tw::ensure(!error.problems().empty(), "a refusal names no problem");
  }
  return 0;
}
