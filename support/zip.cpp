#include "support/zip.h"

#include <fmt/core.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 18U;

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

[[noreturn]] void fail_to_unpack(const std::string& file, std::string message) {
  throw BadInput({.rule = "bad-npz", .message = std::move(message), .file = file});
}

/// Null if `source` holds no archive. The caller keeps its own reference to the source.
std::shared_ptr<zip_t> open_archive(const Source& source, int flags) {
  zip_t* archive = source ? zip_open_from_source(source.get(), flags, nullptr) : nullptr;
  if (archive == nullptr) return nullptr;
  zip_source_keep(source.get());
  return {archive, zip_discard};
}

bool add_member(zip_t* archive, const NewMember& member) {
  const auto fragment = [](std::string_view bytes) {
    return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())),
                                 bytes.size()};
  };
  const std::array pieces{fragment(member.owned), fragment(member.borrowed)};
  zip_source_t* source = zip_source_buffer_fragment(archive, pieces.data(), pieces.size(), 0);
  const zip_int64_t index = zip_file_add(archive, member.name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) zip_source_free(source);
  constexpr zip_uint16_t kFirstDay = 0x21;  // 1 January 1980.
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFirstDay, 0) == 0;
}

void write_members(const Source& sink, std::span<const NewMember> members,
                   const std::string& path) {
  zip_t* archive = zip_open_from_source(sink.get(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  if (archive == nullptr) fail_to_write(path, zip_error_code_system(zip_source_error(sink.get())));
  zip_source_keep(sink.get());
  const auto add = [&](const NewMember& member) { return add_member(archive, member); };
  if (std::ranges::all_of(members, add) && zip_close(archive) == 0) return;
  Problem problem{.rule = "write-failed", .message = zip_strerror(archive), .file = path};
  zip_discard(archive);
  throw BadInput(std::move(problem));
}

}  // namespace

ZipReader::ZipReader(std::string_view bytes, std::string file) : file_(std::move(file)) {
  const Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                      zip_source_free);
  if (!bytes.empty()) archive_ = open_archive(source, ZIP_RDONLY);
  if (!archive_) {
    fail_to_unpack(file_,
                   "it is not an .npz archive, or is cut short or damaged; numpy.savez writes one");
  }
}

std::vector<ZipReader::Member> ZipReader::members() const {
  std::vector<Member> members;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive_.get(), index, 0, &status) != 0) {
      fail_to_unpack(file_, "the archive is damaged");
    }
    members.push_back({status.name, status.size, status.index});
  }
  return members;
}

void ZipReader::extract(const Member& member,
                        const std::function<void(std::string_view)>& consume) const {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> stream(
      zip_fopen_index(archive_.get(), member.index, 0), zip_fclose);
  if (!stream) {
    fail_to_unpack(file_, fmt::format("{}: {}", member.name, zip_strerror(archive_.get())));
  }
  std::string piece(kPieceBytes, '\0');
  std::uint64_t left = member.size;
  zip_int64_t count = 0;
  while ((count = zip_fread(stream.get(), piece.data(), piece.size())) > 0 &&
         std::cmp_less_equal(count, left)) {
    left -= count;
    consume({piece.data(), static_cast<std::size_t>(count)});
  }
  if (count != 0 || left != 0) fail_to_unpack(file_, fmt::format("{} is damaged", member.name));
}

void write_zip(const std::string& path, std::span<const NewMember> members) {
  // libzip writes no file for an empty archive, which is only its end record.
  if (members.empty()) return write_file(path, std::string("PK\5\6").append(18, '\0'));
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error) && path_exists(path)) {
    // libzip seeks, which a pipe cannot.
    const Source buffer(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
    write_members(buffer, members, path);
    FileWriter file(path);
    std::string piece(kPieceBytes, '\0');
    zip_source_open(buffer.get());
    for (zip_int64_t count = 0;
         (count = zip_source_read(buffer.get(), piece.data(), piece.size())) > 0;) {
      file.write({piece.data(), static_cast<std::size_t>(count)});
    }
    return file.commit();
  }
  const std::string destination = std::filesystem::weakly_canonical(path, error).string();
  if (error) fail_to_write(path, error.value());
  write_members({zip_source_file_create(destination.c_str(), 0, -1, nullptr), zip_source_free},
                members, path);
}

}  // namespace tw
