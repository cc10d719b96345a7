#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/error.h"

namespace tw::test {

/// A temporary folder that is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() : root_(std::filesystem::temp_directory_path() / "tilewright-test-XXXXXX") {
    ensure(mkdtemp(root_.data()) != nullptr, "no temporary folder could be made");
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] const std::string& root() const { return root_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return root_ + '/' + name; }

 private:
  std::string root_;
};

}  // namespace tw::test
