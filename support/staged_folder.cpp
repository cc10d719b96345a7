#include "support/staged_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

/// Lists, one on each line, the entries of a folder that we wrote.
constexpr std::string_view kManifest = ".tilewright";

class FolderLock {
 public:
  FolderLock(const std::string& folder, int flags)
      : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
        held_(descriptor_ >= 0 && flock(descriptor_, LOCK_EX | flags) == 0) {}
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] bool held() const { return held_; }
  [[nodiscard]] int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
  bool held_;
};

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

/// Removes a folder that was replaced or abandoned. What the user had put in it goes to `heir`;
/// should that fail, the folder stays.
void retire(const std::string& folder, const std::string& heir) {
  std::error_code error;
  if (const std::string manifest = join_path(folder, kManifest); path_exists(manifest)) {
    const std::string written = '\n' + read_file(manifest);
    for (const std::string& name : entries_of(folder)) {
      if (name == kManifest || written.find('\n' + name + '\n') != std::string::npos) continue;
      std::string kept = join_path(heir, name);
      while (path_exists(kept)) kept += ".old";
      fs::rename(join_path(folder, name), kept, error);
      if (error) return;
    }
  }
  fs::remove_all(folder, error);
}

void retire_abandoned(const std::string& destination) {
  const std::string parent = folder_of(destination);
  for (const std::string& name : entries_of(parent)) {
    if (!is_temporary_of(name, destination)) continue;
    const std::string folder = join_path(parent, name);
    if (const FolderLock lock(folder, LOCK_NB); lock.held()) retire(folder, destination);
  }
}

/// Swaps two folders, in one step where the file system can. False, with `errno`, on failure.
bool swap_folders(const std::string& fresh, const std::string& earlier) {
#ifdef RENAME_EXCHANGE
  if (renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, earlier.c_str(), RENAME_EXCHANGE) == 0) {
    return true;
  }
  if (errno != EINVAL && errno != ENOSYS) return false;
#endif
  const std::string aside = temporary_beside(earlier);
  if (std::rename(earlier.c_str(), aside.c_str()) != 0) return false;
  const bool placed = std::rename(fresh.c_str(), earlier.c_str()) == 0;
  const int error = errno;
  static_cast<void>(std::rename(aside.c_str(), (placed ? fresh : earlier).c_str()));
  errno = error;
  return placed;
}

}  // namespace

std::vector<std::string> written_into(const std::string& folder) {
  const std::string manifest = join_path(folder, kManifest);
  if (!path_exists(manifest)) return {};
  std::istringstream lines(read_file(manifest));
  std::vector<std::string> names;
  for (std::string name; std::getline(lines, name);) names.push_back(name);
  return names;
}

void add_to_folder(const std::string& folder, std::string_view name, std::string_view bytes) {
  const std::string manifest = join_path(folder, kManifest);
  if (path_exists(manifest) && std::ranges::count(written_into(folder), name) == 0)
    write_file(manifest, read_file(manifest) + std::string(name) + '\n');
  write_file(join_path(folder, name), bytes);
}

StagedFolder::StagedFolder(std::string destination) : given_(std::move(destination)) {
  std::error_code error;
  fs::path resolved = fs::absolute(given_, error);
  if (!error) resolved = fs::weakly_canonical(resolved, error);
  if (error) fail_to_write(given_, error.value());
  if (!resolved.has_filename()) resolved = resolved.parent_path();
  destination_ = resolved.string();

  fs::create_directories(resolved.parent_path(), error);
  if (error) fail_to_write(given_, error.value());
  const FolderLock one_at_a_time(folder_of(destination_), 0);
  check_destination();
  retire_abandoned(destination_);
  staging_ = temporary_beside(destination_);
  if (mkdir(staging_.c_str(), 0777) != 0) fail_to_write(given_, errno);
  in_use_ = FolderLock(staging_, LOCK_NB).release();
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
  if (in_use_ >= 0) close(in_use_);
}

void StagedFolder::check_destination() const {
  const auto refuse = [this](std::string message) {
    throw BadInput(Problem{.rule = "output-in-the-way",
                           .message = std::move(message),
                           .remedy = "name a folder that does not exist yet",
                           .file = given_});
  };
  if (!path_exists(destination_)) return;
  if (!is_folder(destination_)) refuse("this is a file, and the output is a folder");
  std::error_code error;
  if (!path_exists(join_path(destination_, kManifest)) && !fs::is_empty(destination_, error)) {
    refuse("this folder holds files that tilewright did not write, so it is left as it is");
  }
  if (fs::equivalent(destination_, ".", error)) {
    refuse("the output replaces its folder whole, so it cannot be the current folder");
  }
}

void StagedFolder::commit() {
  std::string written;
  for (const std::string& name : entries_of(staging_)) written += name + '\n';
  write_file(join_path(staging_, kManifest), written);

  const FolderLock one_at_a_time(folder_of(destination_), 0);
  check_destination();
  const bool replaces = path_exists(join_path(destination_, kManifest));
  if (replaces ? !swap_folders(staging_, destination_)
               : std::rename(staging_.c_str(), destination_.c_str()) != 0) {
    fail_to_write(given_, errno);
  }
  const std::string earlier = std::exchange(staging_, {});
  if (replaces) retire(earlier, destination_);
}

}  // namespace tw
