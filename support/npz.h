#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "support/array.h"
#include "support/zip.h"

namespace tw {

using Arrays = std::map<std::string, Array, std::less<>>;

/// Chooses arrays by name. An empty one takes them all.
using ArrayFilter = std::function<bool(const std::string&)>;

/// What `numpy.savez` or `numpy.savez_compressed` wrote: any real, integer or boolean dtype, in
/// either byte order and either memory order. Both throw BadInput.
[[nodiscard]] Arrays parse_npz(std::string_view bytes, const std::string& file = "<npz>",
                               const ArrayFilter& wanted = {});
[[nodiscard]] Arrays read_npz(const std::string& path, const ArrayFilter& wanted = {});

/// The file appears whole, at `commit`. Float32 values are not copied, and must last until then.
class NpzWriter {
 public:
  explicit NpzWriter(std::string path) : path_(std::move(path)) {}

  void add(const std::string& name, const Array& array);

  void add(const std::string& name, std::span<const std::int64_t> shape,
           std::span<const float> values);
  void commit() { write_zip(path_, members_); }

 private:
  std::string path_;
  std::vector<NewMember> members_;
};

void write_npz(const std::string& path, const Arrays& arrays);

}  // namespace tw
