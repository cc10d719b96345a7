#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tw {

/// An output folder that appears whole or not at all. Files are written into `path()`, a hidden
/// folder beside the destination, and `commit` swaps it into place. Without `commit` it is removed.
///
/// It replaces only an empty folder or one that it wrote, which it knows by a list of the files
/// written, kept inside. Files that the user added to such a folder move into the new one.
class StagedFolder {
 public:
  /// Throws BadInput if `destination` may not or cannot be replaced, so make it before long work.
  explicit StagedFolder(std::string destination);
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;
  ~StagedFolder();

  [[nodiscard]] const std::string& path() const { return staging_; }
  void commit();

 private:
  void check_destination() const;

  std::string given_;        // As the user wrote it.
  std::string destination_;  // Absolute, with links followed.
  std::string staging_;
  int in_use_ = -1;  // A lock on the staging folder, which tells it from one left by a killed run.
};

/// Writes one more file into a folder that a StagedFolder made, to be replaced with the rest.
void add_to_folder(const std::string& folder, std::string_view name, std::string_view bytes);

/// The names that a StagedFolder wrote into `folder`; none for any other folder.
[[nodiscard]] std::vector<std::string> written_into(const std::string& folder);

}  // namespace tw
