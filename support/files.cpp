#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>
#include <utility>

#include "support/error.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_read(const std::string& path, std::string message) {
  throw BadInput(Problem{.rule = "unreadable", .message = std::move(message), .file = path});
}

std::string reason(int error) { return std::generic_category().message(error); }

std::string temporary_prefix(const std::string& path) {
  // Leaves room for the rest within a file name's 255 bytes.
  constexpr std::size_t kLongestStem = 200;
  return fmt::format(".{}.tilewright-", fs::path(path).filename().string().substr(0, kLongestStem));
}

/// `bytes` begins with a byte-order mark.
std::string from_utf16(std::string bytes, const std::string& file) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  if (unread != 0) fail_to_read(file, "it begins as UTF-16 text, but is not that");
  text.resize(text.size() - room);
  return text;
}

bool is_binary_byte(char byte) {
  return static_cast<unsigned char>(byte) < ' ' && byte != '\t' && byte != '\n' && byte != '\f';
}

}  // namespace

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string join_path(std::string_view folder, std::string_view name) {
  return (fs::path(folder) / name).string();
}

std::string folder_of(const std::string& path) {
  const fs::path parent = fs::path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

std::string path_inside(const std::string& folder, const std::string& relative) {
  std::error_code error;
  const fs::path root = fs::canonical(folder, error);
  const fs::path resolved = error ? fs::path() : fs::weakly_canonical(root / relative, error);
  const fs::path way = resolved.lexically_relative(root);
  if (error || fs::path(relative).is_absolute() || relative.find('\0') != std::string::npos ||
      way.empty() || *way.begin() == "..") {
    throw BadInput(
        Problem{.rule = "path-escapes",
                .message = fmt::format("the path '{}' leads out of this folder", relative),
                .remedy = "put the file in the folder, and name it relative to it",
                .file = folder});
  }
  return join_path(folder, relative);
}

std::string read_file(const std::string& path, std::int64_t max_bytes) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) fail_to_read(path, reason(errno));
  const auto check_size = [&](std::int64_t size) {
    if (size <= max_bytes) return;
    throw BadInput(
        Problem{.rule = "too-large",
                .message = fmt::format("the file is larger than the limit of {} bytes", max_bytes),
                .file = path});
  };
  std::string bytes;
  struct stat status{};
  if (fstat(fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode)) {
    check_size(status.st_size);
    bytes.reserve(status.st_size);
  }
  std::array<char, 1 << 16> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    check_size(static_cast<std::int64_t>(bytes.size() + count));
    bytes.append(chunk.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail_to_read(path, reason(errno));
  return bytes;
}

std::string plain_text(std::string_view bytes, const std::string& file) {
  std::string decoded;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    decoded = from_utf16(std::string(bytes), file);
    bytes = decoded;
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());

  std::string text;
  text.reserve(bytes.size());
  char previous = 0;
  for (const char byte : bytes) {
    if (byte != '\n' || previous != '\r') text += byte == '\r' ? '\n' : byte;
    previous = byte;
  }
  if (const auto bad = std::ranges::find_if(text, is_binary_byte); bad != text.end()) {
    throw BadInput(Problem{
        .rule = "unreadable",
        .message = fmt::format("this is no text file: it holds the byte {:#04x}", int{*bad}),
        .file = file,
        .line = 1 + static_cast<int>(std::count(text.begin(), bad, '\n'))});
  }
  return text;
}

FileWriter::FileWriter(std::string path) : path_(std::move(path)) {
  struct stat earlier{};
  const bool exists = stat(path_.c_str(), &earlier) == 0;
  if (exists && !S_ISREG(earlier.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    std::error_code error;
    destination_ = fs::weakly_canonical(path_, error).string();
    if (error) fail_to_write(path_, error.value());
    temporary_ = temporary_beside(destination_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       exists ? earlier.st_mode & 0777 : 0666);
  }
  if (descriptor_ < 0) fail_to_write(path_, errno);
}

FileWriter::~FileWriter() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void FileWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_to_write(path_, errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void FileWriter::commit() {
  // Some file systems tell of a full disk only when the data is flushed.
  if (!temporary_.empty() && fsync(descriptor_) != 0 && errno != EINVAL) {
    fail_to_write(path_, errno);
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to_write(path_, errno);
  if (temporary_.empty()) return;
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail_to_write(path_, errno);
  temporary_.clear();
}

void write_file(const std::string& path, std::string_view bytes) {
  FileWriter writer(path);
  writer.write(bytes);
  writer.commit();
}

std::string temporary_beside(const std::string& path) {
  std::random_device entropy;
  return join_path(folder_of(path),
                   fmt::format("{}{:08x}{:08x}", temporary_prefix(path), entropy(), entropy()));
}

bool is_temporary_of(const std::string& entry, const std::string& path) {
  return fs::path(entry).filename().string().starts_with(temporary_prefix(path));
}

void fail_to_write(const std::string& path, int error) {
  throw BadInput(Problem{.rule = "write-failed", .message = reason(error), .file = path});
}

}  // namespace tw
