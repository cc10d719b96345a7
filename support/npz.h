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

/// Writes arrays one at a time. The file appears whole, at `commit`.
class NpzWriter {
 public:
  explicit NpzWriter(std::string path) : zip_(std::move(path)) {}

  void add(const std::string& name, const Array& array);
  /// A float32 array, without copying it.
  void add(const std::string& name, std::span<const std::int64_t> shape,
           std::span<const float> values);
  void commit() { zip_.commit(); }

 private:
  ZipWriter zip_;
};

void write_npz(const std::string& path, const Arrays& arrays);

}  // namespace tw
