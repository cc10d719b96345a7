#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tw {

// Every function here reports a failure as BadInput, with the path and the system's reason.

/// The largest text file that a reader takes.
inline constexpr std::int64_t kMaxTextBytes = std::int64_t{32} << 20;

[[nodiscard]] bool path_exists(const std::string& path);
[[nodiscard]] bool is_folder(const std::string& path);
[[nodiscard]] std::string join_path(std::string_view folder, std::string_view name);
/// The folder that holds `path`: "." for a bare name.
[[nodiscard]] std::string folder_of(const std::string& path);

/// Joins a path that a file gave to that file's folder. Refuses one that leaves the folder, by
/// being absolute, by `..` or by a link.
[[nodiscard]] std::string path_inside(const std::string& folder, const std::string& relative);

/// The bytes of a file or a pipe. Refuses more than `max_bytes` without holding them.
[[nodiscard]] std::string read_file(const std::string& path,
                                    std::int64_t max_bytes = kMaxTextBytes);

/// `bytes` as UTF-8 with `\n` line ends and no byte-order mark, also from UTF-16. Refuses binary
/// data, naming `file`.
[[nodiscard]] std::string plain_text(std::string_view bytes, const std::string& file);

/// Writes a file piece by piece. It appears at `commit`, whole; until then an earlier file of that
/// name stays as it was. A device or a pipe is written directly.
class FileWriter {
 public:
  explicit FileWriter(std::string path);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();

  void write(std::string_view bytes);
  void commit();

 private:
  std::string path_;         // As the user gave it.
  std::string destination_;  // With links followed.
  std::string temporary_;    // Empty when writing directly, and after `commit`.
  int descriptor_ = -1;
};

/// Writes the whole of `bytes` or nothing.
void write_file(const std::string& path, std::string_view bytes);

/// A hidden name beside `path` that no other thread or process is given.
[[nodiscard]] std::string temporary_beside(const std::string& path);
/// True when `entry` is a name that `temporary_beside(path)` gives.
[[nodiscard]] bool is_temporary_of(const std::string& entry, const std::string& path);

/// Throws BadInput for a system call on `path` that failed with `error`, an `errno`.
[[noreturn]] void fail_to_write(const std::string& path, int error);

}  // namespace tw
