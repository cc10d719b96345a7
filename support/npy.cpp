#include "support/npy.h"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "support/error.h"

namespace tw {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 1U << 16U;
constexpr std::size_t kMaxRank = 64;
constexpr std::size_t kHeaderAlignment = 64;

constexpr auto kDtypes = std::to_array<Dtype>({{'f', 2},
                                               {'f', 4},
                                               {'f', 8},
                                               {'f', sizeof(long double)},
                                               {'i', 1},
                                               {'i', 2},
                                               {'i', 4},
                                               {'i', 8},
                                               {'u', 1},
                                               {'u', 2},
                                               {'u', 4},
                                               {'u', 8},
                                               {'b', 1}});

std::string code_of(Dtype dtype) { return fmt::format("{}{}", dtype.kind, dtype.bytes); }

std::optional<Dtype> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kDtypes, name, &Dtype::name);
  return found != kDtypes.end() ? std::optional(*found) : std::nullopt;
}

template <class... Types, class Visitor>
void visit_type_of_size(int bytes, Visitor visitor) {
  (void)((sizeof(Types) == static_cast<std::size_t>(bytes) && (visitor(Types{}), true)) || ...);
}

/// Calls `visitor` with a value of the C++ type that stores `dtype`.
template <class Visitor>
void visit_type(Dtype dtype, Visitor visitor) {
  if (dtype.kind == 'f') {
    visit_type_of_size<Eigen::half, float, double, long double>(dtype.bytes, visitor);
  } else if (dtype.kind == 'i') {
    visit_type_of_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(dtype.bytes, visitor);
  } else {
    visit_type_of_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(dtype.bytes,
                                                                                  visitor);
  }
}

/// The vector of an Array that holds elements stored as `Stored`.
template <class Stored>
using Held = std::conditional_t<std::is_integral_v<Stored>, Array::Integers, Array::Floats>;

/// What follows `'key':` in the header's Python dictionary.
std::string_view value_of(std::string_view text, std::string_view key) {
  const std::size_t start = text.find_first_not_of("'\": ", text.find(':', text.find(key)));
  return start == std::string_view::npos ? std::string_view() : text.substr(start);
}

std::optional<std::vector<std::int64_t>> parse_tuple(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) return std::nullopt;
  std::vector<std::int64_t> sizes;
  for (const char* next = text.data() + 1; *next != ')';) {
    if (*next == ',' || *next == ' ' || *next == 'L') {
      ++next;
      continue;
    }
    const auto [end, error] =
        std::from_chars(next, text.data() + text.size(), sizes.emplace_back());
    if (error != std::errc() || sizes.size() > kMaxRank) return std::nullopt;
    next = end;
  }
  return sizes;
}

}  // namespace

std::string Dtype::name() const {
  if (kind == 'b') return "bool";
  if (kind == 'f') return fmt::format("float{}", 8 * bytes);
  return fmt::format("{}int{}", kind == 'u' ? "u" : "", 8 * bytes);
}

bool is_dtype(std::string_view name) { return dtype_named(name).has_value(); }

bool is_float_dtype(std::string_view name) { return name.starts_with("float"); }

NpyDecoder::NpyDecoder(std::uint64_t size, std::string subject, std::string file)
    : size_(size), subject_(std::move(subject)), file_(std::move(file)) {}

void NpyDecoder::feed(std::string_view piece) {
  std::string joined;
  if (!pending_.empty()) piece = joined = std::move(pending_).append(piece);
  if (!has_header_) piece.remove_prefix(read_header(piece));
  const std::size_t whole = has_header_ ? piece.size() - (piece.size() % dtype_.bytes) : 0;
  if (whole > 0) read_elements(piece.substr(0, whole));
  pending_ = piece.substr(whole);
}

Array NpyDecoder::finish() {
  if (!has_header_) fail("it is too short to be a numpy array");
  if (column_major_) {
    const std::vector<std::int64_t> stored_shape(array_.shape.rbegin(), array_.shape.rend());
    std::vector<std::int64_t> order(stored_shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    std::visit([&](auto& values) { values = permuted(values, stored_shape, order); },
               array_.values);
  }
  return std::move(array_);
}

std::size_t NpyDecoder::read_header(std::string_view bytes) {
  constexpr std::size_t kLengthAt = kMagic.size() + 2;
  if (bytes.size() < kLengthAt + sizeof(std::uint32_t)) return 0;
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (!bytes.starts_with(kMagic)) fail("it is not a numpy array");
  if (version < 1 || version > 3) fail(fmt::format("it has .npy version {}, not 1 to 3", version));
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[kLengthAt], length_bytes);
  if (length > kMaxHeaderBytes) fail("its header is damaged");
  const std::size_t end = kLengthAt + length_bytes + length;
  if (bytes.size() < end) return 0;

  read_dictionary(bytes.substr(end - length, length));
  const std::int64_t count = element_count(array_.shape);
  if (count < 0) {
    fail(fmt::format("its shape {} is negative or has more than {} elements",
                     shape_text(array_.shape), kMaxArrayElements));
  }
  if (size_ - end != static_cast<std::uint64_t>(count) * dtype_.bytes) {
    fail(fmt::format("{} of {} takes {} bytes, but it has {}", shape_text(array_.shape),
                     array_.dtype, count * dtype_.bytes, size_ - end));
  }
  if (dtype_.kind != 'f') array_.values = Array::Integers();
  std::visit([&](auto& values) { values.reserve(count); }, array_.values);
  has_header_ = true;
  return end;
}

void NpyDecoder::read_dictionary(std::string_view text) {
  std::string_view type = value_of(text, "descr");
  type = type.substr(0, type.find_first_of("'\""));
  const auto shape = parse_tuple(value_of(text, "shape"));
  if (type.empty() || !shape) fail("its header is damaged");
  const auto* dtype = std::ranges::find(kDtypes, type.substr(1), code_of);
  if (dtype == kDtypes.end()) {
    fail(fmt::format("its dtype {} is not a real number, an integer or bool", type));
  }
  dtype_ = *dtype;
  big_endian_ = type[0] == '>';
  column_major_ = value_of(text, "fortran_order").starts_with("True");
  array_.shape = *shape;
  array_.dtype = dtype_.name();
}

void NpyDecoder::read_elements(std::string_view bytes) {
  visit_type(dtype_, [&]<class Stored>(Stored) {
    auto& values = std::get<Held<Stored>>(array_.values);
    const std::size_t start = values.size();
    values.resize(start + (bytes.size() / sizeof(Stored)));
    if (std::is_same_v<Stored, float> && !big_endian_) {
      std::memcpy(&values[start], bytes.data(), bytes.size());
      return;
    }
    for (std::size_t index = start; index < values.size(); ++index) {
      std::array<char, sizeof(Stored)> element{};
      std::memcpy(element.data(), &bytes[(index - start) * sizeof(Stored)], sizeof(Stored));
      if (big_endian_) std::ranges::reverse(element);
      using Number = std::conditional_t<std::is_integral_v<Stored>, std::int64_t, double>;
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number.
      values[index] = static_cast<Number>(std::bit_cast<Stored>(element));
    }
  });
}

void NpyDecoder::fail(std::string message) const {
  throw BadInput(
      {.rule = "bad-npz", .subject = subject_, .message = std::move(message), .file = file_});
}

std::string npy_header(std::string_view dtype, std::span<const std::int64_t> shape) {
  const Dtype type = dtype_named(dtype).value();
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 type.bytes == 1 ? '|' : '<', code_of(type), shape_text(shape));
  constexpr std::size_t kPreamble = kMagic.size() + 4;
  text.append(kHeaderAlignment - 1 - ((kPreamble + text.size()) % kHeaderAlignment), ' ') += '\n';
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(text.size()) +
         static_cast<char>(text.size() >> 8U) + text;
}

std::string npy_elements(const Array& array) {
  std::string bytes;
  visit_type(dtype_named(array.dtype).value(), [&]<class Stored>(Stored) {
    for (const auto value : std::get<Held<Stored>>(array.values)) {
      const auto stored = static_cast<Stored>(value);
      bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
    }
  });
  return bytes;
}

}  // namespace tw
