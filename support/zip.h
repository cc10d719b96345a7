#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace tw {

/// An archive in memory. Every function throws BadInput, naming the file, if it is damaged.
class ZipReader {
 public:
  struct Member {
    std::string name;
    std::uint64_t size = 0;  ///< Once unpacked.
    std::uint64_t index = 0;
  };

  /// `bytes` must outlive the reader.
  ZipReader(std::string_view bytes, std::string file);

  [[nodiscard]] std::vector<Member> members() const;
  /// Hands the member's bytes to `consume`, a piece at a time.
  void extract(const Member& member, const std::function<void(std::string_view)>& consume) const;

 private:
  std::string file_;
  std::shared_ptr<zip> archive_;
};

/// A member to write: `owned`, and then `borrowed`.
struct NewMember {
  std::string name;
  std::string owned;
  std::string_view borrowed;
};

/// Uncompressed and undated, so that equal contents give equal files. The file appears whole.
void write_zip(const std::string& path, std::span<const NewMember> members);

}  // namespace tw
