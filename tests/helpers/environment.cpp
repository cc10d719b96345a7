#include "helpers/environment.h"

#include <cstdlib>

namespace tw::test {
namespace {

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace

std::optional<std::string> vendor_dir() { return variable("TILEWRIGHT_VENDOR_DIR"); }

std::vector<std::string> tested_archs() {
  if (const std::optional<std::string> arch = variable("TILEWRIGHT_TEST_ARCH")) return {*arch};
  return {"grayskull", "wormhole_b0"};
}

}  // namespace tw::test
