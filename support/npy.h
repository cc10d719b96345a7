#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "support/array.h"

// numpy's format for one array.

namespace tw {

/// How one element is stored.
struct Dtype {
  char kind = 'f';  ///< `f`, `i`, `u` or `b`.
  int bytes = 4;

  [[nodiscard]] std::string name() const;
};

/// False for a name that is not numpy's for a float, an integer or `bool`.
[[nodiscard]] bool is_dtype(std::string_view name);
[[nodiscard]] bool is_float_dtype(std::string_view name);

/// Decodes an array from pieces of any size, so that its bytes are never held beside its values.
/// Throws BadInput, naming `subject` and `file`.
class NpyDecoder {
 public:
  /// `size` is the length of all the pieces together.
  NpyDecoder(std::uint64_t size, std::string subject, std::string file);

  void feed(std::string_view piece);
  [[nodiscard]] Array finish();

 private:
  /// Returns the header's length, or 0 when `bytes` does not hold all of it yet.
  std::size_t read_header(std::string_view bytes);
  void read_dictionary(std::string_view text);
  void read_elements(std::string_view bytes);
  [[noreturn]] void fail(std::string message) const;

  std::uint64_t size_;
  std::string subject_;
  std::string file_;
  std::string pending_;  // An unfinished header or element.
  bool has_header_ = false;
  bool big_endian_ = false;
  bool column_major_ = false;
  Dtype dtype_;
  Array array_;
};

/// What precedes the elements of a little-endian, row-major array.
[[nodiscard]] std::string npy_header(std::string_view dtype, std::span<const std::int64_t> shape);
/// The elements of `array`, as its dtype stores them.
[[nodiscard]] std::string npy_elements(const Array& array);

}  // namespace tw
