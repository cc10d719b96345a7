#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/files.h"

namespace tw {

/// A folder for a program's files, which goes when this does.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::error_code error;
    std::string name = std::filesystem::temp_directory_path(error) / "tilewright-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail_to_write(name, errno);
    path_ = std::filesystem::absolute(name);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tw
