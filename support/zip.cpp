#include "support/zip.h"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "support/error.h"

namespace tw {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kWideEnd = "PK\6\6";
constexpr std::string_view kWideEndLocator = "PK\6\7";
constexpr std::size_t kWideEndLocatorBytes = 20;
constexpr std::uint64_t kWideFieldsTag = 1;
constexpr std::uint64_t kSeeWideField = 0xFFFFFFFF;
constexpr std::uint64_t kWideVersion = 45;
constexpr std::uint64_t kEncrypted = 1;
constexpr std::uint64_t kUtf8Names = 1U << 11U;
constexpr std::uint64_t kFirstDay = 0x21;  // 1 January 1980.
constexpr std::size_t kPieceBytes = std::size_t{1} << 18U;

[[noreturn]] void fail(const std::string& file, std::string message) {
  throw BadInput({.rule = "bad-npz", .message = std::move(message), .file = file});
}

/// Reads little-endian fields, and fails at the end of its bytes.
class Fields {
 public:
  Fields(std::string_view bytes, const std::string& file) : bytes_(bytes), file_(&file) {}

  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size()) fail(*file_, "the archive is cut short or damaged");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }
  std::uint64_t number(int width) {
    const std::string_view bytes = take(width);
    std::uint64_t value = 0;
    while (width-- > 0) value = (value << 8U) | static_cast<unsigned char>(bytes[width]);
    return value;
  }
  Fields& skip(std::uint64_t count) {
    take(count);
    return *this;
  }
  Fields& expect(std::string_view signature) {
    if (take(signature.size()) != signature) fail(*file_, "the archive is damaged");
    return *this;
  }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }

 private:
  std::string_view bytes_;
  const std::string* file_;
};

/// The entries of the central directory.
std::string_view directory_of(std::string_view archive, const std::string& file) {
  const std::size_t end = archive.rfind(kEnd);
  if (end == std::string_view::npos) {
    fail(file, "it is not an .npz archive, or is cut short; numpy.savez writes one");
  }
  const auto at = [&](std::uint64_t offset) { return Fields(archive, file).skip(offset); };
  const bool wide = end >= kWideEndLocatorBytes &&
                    archive.substr(end - kWideEndLocatorBytes).starts_with(kWideEndLocator);
  Fields record = wide ? at(at(end - kWideEndLocatorBytes + 8).number(8)).expect(kWideEnd).skip(36)
                       : at(end + 12);
  const std::uint64_t size = record.number(wide ? 8 : 4);
  return at(record.number(wide ? 8 : 4)).take(size);
}

ZipMember next_member(Fields& entry, std::string_view archive, const std::string& file) {
  const std::uint64_t flags = entry.expect(kDirectoryEntry).skip(4).number(2);
  const std::uint64_t method = entry.number(2);
  ZipMember member{.deflated = method == Z_DEFLATED};
  member.crc = entry.skip(4).number(4);
  std::uint64_t stored_size = entry.number(4);
  member.size = entry.number(4);
  const std::uint64_t name_bytes = entry.number(2);
  const std::uint64_t extra_bytes = entry.number(2);
  const std::uint64_t comment_bytes = entry.number(2);
  std::uint64_t offset = entry.skip(8).number(4);
  member.name = entry.take(name_bytes);
  for (Fields extras(entry.take(extra_bytes), file); !extras.empty();) {
    const std::uint64_t tag = extras.number(2);
    Fields extra(extras.take(extras.number(2)), file);
    for (std::uint64_t* field : {&member.size, &stored_size, &offset}) {
      if (tag == kWideFieldsTag && *field == kSeeWideField) *field = extra.number(8);
    }
  }
  entry.skip(comment_bytes);
  if ((flags & kEncrypted) != 0 || (method != 0 && !member.deflated)) {
    fail(file, fmt::format("{} is encrypted, or compressed other than by deflate", member.name));
  }

  Fields local = Fields(archive, file).skip(offset).expect(kLocalHeader).skip(22);
  const std::uint64_t local_name_bytes = local.number(2);
  const std::uint64_t local_extra_bytes = local.number(2);
  member.data = local.skip(local_name_bytes + local_extra_bytes).take(stored_size);
  return member;
}

std::uint32_t crc_after(std::uint32_t crc, std::string_view bytes) {
  return bytes.empty() ? crc
                       : crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// False when `data` is no whole deflate stream.
bool inflate_pieces(std::string_view data, const std::function<void(std::string_view)>& consume) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> closer(&stream, inflateEnd);
  std::string piece(kPieceBytes, '\0');
  int status = Z_OK;
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<const Bytef*>(data.data());
      stream.avail_in = std::min(data.size(), kPieceBytes);
      data.remove_prefix(stream.avail_in);
    }
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    consume({piece.data(), piece.size() - stream.avail_out});
  }
  return status == Z_STREAM_END;
}

/// Little-endian fields, each given as a value and its width in bytes.
std::string packed(std::initializer_list<std::pair<std::uint64_t, int>> fields) {
  std::string bytes;
  for (auto [value, width] : fields) {
    for (; width > 0; --width, value >>= 8U) bytes += static_cast<char>(value);
  }
  return bytes;
}

}  // namespace

std::vector<ZipMember> zip_members(std::string_view archive, const std::string& file) {
  std::vector<ZipMember> members;
  for (Fields entries(directory_of(archive, file), file); !entries.empty();) {
    members.push_back(next_member(entries, archive, file));
  }
  return members;
}

void extract(const ZipMember& member, const std::string& file,
             const std::function<void(std::string_view)>& consume) {
  const auto damaged = [&] { fail(file, fmt::format("{} is damaged", member.name)); };
  std::uint32_t crc = 0;
  std::uint64_t size = 0;
  const auto pass_on = [&](std::string_view piece) {
    size += piece.size();
    if (size > member.size) damaged();
    crc = crc_after(crc, piece);
    consume(piece);
  };
  if (member.deflated) {
    if (!inflate_pieces(member.data, pass_on)) damaged();
  } else {
    while (size < member.data.size()) pass_on(member.data.substr(size, kPieceBytes));
  }
  if (size != member.size || crc != member.crc) damaged();
}

void ZipWriter::add(std::string_view name, std::initializer_list<std::string_view> pieces) {
  if (name.size() > UINT16_MAX) {
    throw BadInput({.rule = "bad-npz",
                    .subject = std::string(name.substr(0, 80)),
                    .message = "an .npz archive cannot hold a name of more than 65535 bytes"});
  }
  std::uint32_t crc = 0;
  std::uint64_t size = 0;
  for (const std::string_view piece : pieces) {
    crc = crc_after(crc, piece);
    size += piece.size();
  }
  const std::string common = packed({{kWideVersion, 2}, {kUtf8Names, 2}, {0, 4}, {kFirstDay, 2}}) +
                             packed({{crc, 4}, {kSeeWideField, 4}, {kSeeWideField, 4}}) +
                             packed({{name.size(), 2}});
  directory_ +=
      fmt::format("{}{}{}{}{}{}", kDirectoryEntry, packed({{kWideVersion, 2}}), common,
                  packed({{28, 2}, {0, 10}, {kSeeWideField, 4}}), name,
                  packed({{kWideFieldsTag, 2}, {24, 2}, {size, 8}, {size, 8}, {written_, 8}}));
  ++members_;
  write(fmt::format("{}{}{}{}{}", kLocalHeader, common, packed({{20, 2}}), name,
                    packed({{kWideFieldsTag, 2}, {16, 2}, {size, 8}, {size, 8}})));
  for (const std::string_view piece : pieces) write(piece);
}

void ZipWriter::commit() {
  const std::uint64_t start = written_;
  const std::uint64_t size = directory_.size();
  write(directory_);
  // numpy knows an empty archive only by its beginning with the narrow end record.
  if (members_ > 0) {
    write(fmt::format("{}{}{}{}{}", kWideEnd,
                      packed({{44, 8}, {kWideVersion, 2}, {kWideVersion, 2}, {0, 8}}),
                      packed({{members_, 8}, {members_, 8}, {size, 8}, {start, 8}}),
                      kWideEndLocator, packed({{0, 4}, {start + size, 8}, {1, 4}})));
  }
  const std::uint64_t count = std::min<std::uint64_t>(members_, UINT16_MAX);
  write(fmt::format("{}{}{}", kEnd, packed({{0, 4}, {count, 2}, {count, 2}}),
                    packed({{size, 4}, {std::min(start, kSeeWideField), 4}, {0, 2}})));
  file_.commit();
}

void ZipWriter::write(std::string_view bytes) {
  file_.write(bytes);
  written_ += bytes.size();
}

}  // namespace tw
