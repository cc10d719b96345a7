#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

// As much of the ZIP format as numpy uses: stored and deflated members, of any size.

namespace tw {

struct ZipMember {
  std::string name;
  std::string_view data;  ///< Within the archive, compressed if `deflated`.
  bool deflated = false;
  std::uint64_t size = 0;  ///< Once inflated.
  std::uint32_t crc = 0;
};

/// Throws BadInput, naming `file`.
[[nodiscard]] std::vector<ZipMember> zip_members(std::string_view archive, const std::string& file);

/// Hands the member's bytes to `consume`, a piece at a time. Throws BadInput when they are damaged.
void extract(const ZipMember& member, const std::string& file,
             const std::function<void(std::string_view)>& consume);

/// Writes members uncompressed and undated, so that equal contents give equal files.
class ZipWriter {
 public:
  explicit ZipWriter(std::string path) : file_(std::move(path)) {}

  void add(std::string_view name, std::initializer_list<std::string_view> pieces);
  /// The file appears only now.
  void commit();

 private:
  void write(std::string_view bytes);

  FileWriter file_;
  std::string directory_;
  std::uint64_t members_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace tw
