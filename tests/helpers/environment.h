#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tw::test {

/// The folder of Tenstorrent's files, from TILEWRIGHT_VENDOR_DIR.
[[nodiscard]] std::optional<std::string> vendor_dir();
inline constexpr const char* kNoVendorDir = "TILEWRIGHT_VENDOR_DIR is not set";

/// The architectures to test: both, unless TILEWRIGHT_TEST_ARCH names one.
[[nodiscard]] std::vector<std::string> tested_archs();

}  // namespace tw::test
