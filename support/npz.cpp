#include "support/npz.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"
#include "support/npy.h"

namespace tw {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::int64_t kMaxPipedBytes = std::int64_t{1} << 30;
/// What an archive may hold beyond its own size. Deflate shrinks zeros a thousandfold, and members
/// may overlap, so a small file could otherwise ask for any amount of memory.
constexpr std::uint64_t kMaxGrowthBytes = std::uint64_t{1} << 30U;

/// A regular file, mapped rather than copied: weights run to gigabytes. Empty for anything else.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return;
    if (fstat(descriptor, &status) == 0) {
      size_ = status.st_size;
      start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    close(descriptor);
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (start_ != MAP_FAILED) munmap(start_, size_);
  }

  [[nodiscard]] std::string_view bytes() const {
    return start_ == MAP_FAILED ? "" : std::string_view(static_cast<const char*>(start_), size_);
  }

 private:
  void* start_ = MAP_FAILED;
  std::size_t size_ = 0;
};

}  // namespace

Arrays parse_npz(std::string_view bytes, const std::string& file, const ArrayFilter& wanted) {
  const ZipReader archive(bytes, file);
  const auto members = archive.members();
  std::uint64_t allowance = bytes.size() + kMaxGrowthBytes;
  for (const auto& member : members) {
    if (member.size > allowance) {
      throw BadInput({.rule = "bad-npz",
                      .subject = member.name,
                      .message = fmt::format("the archive grows by more than {} MiB when unpacked",
                                             kMaxGrowthBytes >> 20U),
                      .remedy = "write it with numpy.savez, which does not compress",
                      .file = file});
    }
    allowance -= member.size;
  }

  Arrays arrays;
  for (const auto& member : members) {
    std::string name = member.name;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    if (wanted && !wanted(name)) continue;
    NpyDecoder decoder(member.size, name, file);
    archive.extract(member, [&](std::string_view piece) { decoder.feed(piece); });
    arrays.insert_or_assign(std::move(name), decoder.finish());
  }
  return arrays;
}

Arrays read_npz(const std::string& path, const ArrayFilter& wanted) {
  const MappedFile mapped(path);
  if (!mapped.bytes().empty()) return parse_npz(mapped.bytes(), path, wanted);
  return parse_npz(read_file(path, kMaxPipedBytes), path, wanted);
}

void NpzWriter::add(const std::string& name, const Array& array) {
  if (array.dtype == "float32") {
    add(name, array.shape, std::get<Array::Floats>(array.values));
  } else {
    members_.push_back(
        {name + std::string(kSuffix), npy_header(array.dtype, array.shape) + npy_elements(array)});
  }
}

void NpzWriter::add(const std::string& name, std::span<const std::int64_t> shape,
                    std::span<const float> values) {
  members_.push_back({name + std::string(kSuffix),
                      npy_header("float32", shape),
                      {reinterpret_cast<const char*>(values.data()), values.size_bytes()}});
}

void write_npz(const std::string& path, const Arrays& arrays) {
  NpzWriter writer(path);
  for (const auto& [name, array] : arrays) writer.add(name, array);
  writer.commit();
}

}  // namespace tw
