// Stands in for libFuzzer with any compiler. Every seed in a folder must be accepted, and a fixed
// series of cuts and changes to each must be accepted or refused cleanly.

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <string>

#include "fuzz_target.h"
#include "support/error.h"
#include "support/files.h"
#include "support/rng.h"

namespace {

constexpr int kChangesPerSeed = 300;

std::string damaged(std::string bytes, tw::Rng& rng) {
  const std::size_t at = rng.below(static_cast<int>(bytes.size()));
  switch (rng.below(4)) {
    case 0:
      return bytes.substr(0, at);
    case 1:
      return bytes.erase(at, rng.below(16));
    case 2:
      return bytes.replace(at, 1, 1, rng.pick(bytes));
    default:
      const std::size_t digit = bytes.find_first_of("0123456789", at);
      if (digit == std::string::npos) return bytes;
      constexpr std::array kNumbers{"0", "-1", "3", "65536", "2147483647", "99999999999999999999"};
      return bytes.replace(digit, 1, rng.pick(kNumbers));
  }
}

}  // namespace

int main(int argc, char** argv) {
  tw::ensure(argc == 2, "the one argument is a folder of seeds");
  int refused = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    const std::string seed = tw::read_file(entry.path());
    tw::test::read_fuzzed(seed);
    tw::Rng rng(seed.size());
    for (int change = 0; change < kChangesPerSeed; ++change) {
      try {
        tw::test::read_fuzzed(damaged(seed, rng));
      } catch (const tw::Error&) {
        ++refused;
      }
    }
  }
  fmt::print("{} damaged inputs were refused\n", refused);
  return refused > 0 ? 0 : 1;
}
