#include "ir/ops/sparse_index.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <tuple>
#include <utility>

#include "support/arithmetic.h"

namespace tw {
namespace {

// Everything is made of 16-bit fields. A record's header is the strip number, low half first, with
// two flags on top, and then its count of ublocks.
constexpr int kFieldBits = 16;
constexpr int kHeaderFields = 3;
constexpr int kTileFields = 2 * kIndexTileWords;
constexpr unsigned kEndsSlice = 1U << 14U;
constexpr unsigned kEndsTile = 1U << 15U;
constexpr int kStripLimit = 1 << 30;

int low_bits(int field, int bits) { return field & ((1 << bits) - 1); }

using Products = std::span<const SparseProduct>;

/// Removes and returns the leading products that agree on `key`.
template <class Key>
Products take_run(Products& products, Key key) {
  const auto end = std::ranges::find_if(
      products, [&](const SparseProduct& product) { return key(product) != key(products[0]); });
  const Products run(products.begin(), end);
  products = products.subspan(run.size());
  return run;
}

class IndexWriter {
 public:
  explicit IndexWriter(const IndexFormat& format) : format_(format) {}

  /// `products` are in record order. An empty slice still needs a record, to end it.
  bool add_slice(Products products) {
    do {
      if (!add_record(take_run(products, [&](auto& p) { return strip_of(p); }))) return false;
    } while (!products.empty());
    fields_[flags_] |= kEndsSlice;
    return true;
  }

  std::vector<std::uint32_t> finish() {
    fields_[flags_] |= kEndsTile;
    std::vector<std::uint32_t> words(fields_.size() / 2);
    for (std::size_t word = 0; word < words.size(); ++word) {
      words[word] = fields_[2 * word] | (std::uint32_t{fields_[(2 * word) + 1]} << kFieldBits);
    }
    return words;
  }

  [[nodiscard]] int strip_of(const SparseProduct& product) const {
    return product.activation_row / format_.u_kt;
  }

 private:
  bool add_record(Products products) {
    const int strip = products.empty() ? strip_ : strip_of(products[0]);
    if (strip < strip_ || strip >= kStripLimit) return false;
    strip_ = strip;

    const auto count = std::ssize(products);
    std::vector<std::uint16_t> body;
    int ublocks = 0;
    for (; !products.empty(); ++ublocks) {
      const int rows = format_.output.ublock.rows;
      if (!add_ublock(take_run(products, [&](auto& p) { return p.row / rows; }), body)) {
        return false;
      }
    }
    const std::optional<std::int64_t> start = cursor_.place(ublocks, count);
    if (!start) return false;
    if (*start > 0 && *start % kTileFields == 0) fields_[flags_] |= kEndsTile;
    fields_.resize(static_cast<std::size_t>(cursor_.tiles()) * kTileFields);
    flags_ = *start + 1;
    fields_[*start] = low_bits(strip, kFieldBits);
    fields_[flags_] = strip >> kFieldBits;
    fields_[*start + 2] = ublocks;
    std::ranges::copy(body, fields_.begin() + *start + kHeaderFields);
    return true;
  }

  bool add_ublock(Products products, std::vector<std::uint16_t>& body) const {
    const int rows = format_.output.ublock.rows;
    if (std::cmp_greater(products.size(), format_.max_products_per_ublock())) return false;
    // The largest count overflows to 0, which is how the kernel expects it.
    body.push_back((products.size() << format_.ublock_bits) | (products[0].row / rows));
    for (const SparseProduct& product : products) {
      if (product.tile >= 1 << format_.pointer_bits) return false;
      body.push_back((product.tile << (kFieldBits - format_.pointer_bits)) |
                     (product.row % rows << field_bits_for(format_.u_kt)) |
                     (product.activation_row % format_.u_kt));
    }
    return true;
  }

  IndexFormat format_;
  IndexCursor cursor_;
  std::vector<std::uint16_t> fields_;
  std::int64_t flags_ = 0;  // Of the latest record.
  int strip_ = 0;
};

class IndexReader {
 public:
  IndexReader(std::span<const std::uint32_t> words, const IndexFormat& format)
      : words_(words), format_(format) {}

  std::optional<DecodedIndex> read() {
    std::int64_t latest_strip = 0;
    std::vector<int>& last_strips = decoded_.load.last_strips.emplace_back();
    while (std::ssize(last_strips) < format_.output.t) {
      const auto slice = static_cast<int>(last_strips.size());
      const int low = next();
      const int high = next();
      const int ublocks = next();
      const std::int64_t strip = low | (high << kFieldBits & (kStripLimit - 1));
      if (overrun_ || strip < latest_strip) return std::nullopt;
      if ((strip + 1) * format_.u_kt > std::numeric_limits<int>::max()) return std::nullopt;
      latest_strip = strip;
      for (int ublock = 0; ublock < ublocks; ++ublock) {
        if (!read_ublock(slice, static_cast<int>(strip))) return std::nullopt;
      }
      ++decoded_.load.strips;
      decoded_.load.ublocks += ublocks;
      if ((high & kEndsSlice) != 0) last_strips.push_back(static_cast<int>(strip));
      if ((high & kEndsTile) != 0) position_ = std::exchange(tile_end_, tile_end_ + kTileFields);
    }
    decoded_.load.tiles = std::ssize(decoded_.products);
    return std::move(decoded_);
  }

 private:
  bool read_ublock(int slice, int strip) {
    const int header = next();
    const int ublock = low_bits(header, format_.ublock_bits);
    const int count = header >> format_.ublock_bits;
    const int position_bits = kFieldBits - format_.pointer_bits;
    const int k_bits = field_bits_for(format_.u_kt);
    if (ublock >= format_.output.mblock.rows) return false;
    for (int left = count > 0 ? count : format_.max_products_per_ublock(); left > 0; --left) {
      const int field = next();
      const int row = low_bits(field, position_bits) >> k_bits;
      const int k = low_bits(field, k_bits);
      if (overrun_ || row >= format_.output.ublock.rows || k >= format_.u_kt) return false;
      decoded_.products.push_back({.slice = slice,
                                   .row = (ublock * format_.output.ublock.rows) + row,
                                   .activation_row = (strip * format_.u_kt) + k,
                                   .tile = field >> position_bits});
    }
    return true;
  }

  int next() {
    overrun_ = overrun_ || position_ >= std::min(tile_end_, 2 * words_.size());
    if (overrun_) return 0;
    const std::uint32_t word = words_[position_ / 2];
    return static_cast<std::uint16_t>(position_++ % 2 == 0 ? word : word >> kFieldBits);
  }

  std::span<const std::uint32_t> words_;
  IndexFormat format_;
  std::size_t position_ = 0;
  std::size_t tile_end_ = kTileFields;
  bool overrun_ = false;
  DecodedIndex decoded_;
};

}  // namespace

void add_core_row(SparseLoad& load, const SparseLoad& row) {
  load.last_strips.insert(load.last_strips.end(), row.last_strips.begin(), row.last_strips.end());
  if (load.strips + load.ublocks + load.tiles >= row.strips + row.ublocks + row.tiles) return;
  load = {row.strips, row.ublocks, row.tiles, std::move(load.last_strips)};
}

int bits_for(int count) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(count - 1)));
}

int field_bits_for(int count) { return std::max(1, bits_for(count)); }

IndexFormat IndexFormat::of(const SparseAttributes& attributes, int u_kt, const Blocking& output) {
  const int pointer_bits = attributes.sparse_tile_ptr_bits;
  const int ublock_bits = attributes.sparse_ublock_idx_bits;
  return {pointer_bits, ublock_bits > 0 ? ublock_bits : pointer_bits, u_kt, output};
}

IndexFormat IndexFormat::narrowest(int tiles, int u_kt, const Blocking& output) {
  return {field_bits_for(tiles), field_bits_for(output.mblock.rows), u_kt, output};
}

bool IndexFormat::addresses_block() const {
  if (std::min({pointer_bits, ublock_bits, u_kt}) < 1) return false;
  if (std::max(pointer_bits, ublock_bits) >= kFieldBits) return false;
  return pointer_bits + bits_for(output.ublock.rows) + field_bits_for(u_kt) <= kFieldBits &&
         bits_for(output.mblock.rows) <= ublock_bits;
}

int IndexFormat::max_products_per_ublock() const { return 1 << (kFieldBits - ublock_bits); }

std::optional<std::int64_t> IndexCursor::place(std::int64_t ublocks, std::int64_t products) {
  const std::int64_t size = kHeaderFields + ublocks + products;
  if (size > kTileFields) return std::nullopt;
  if ((end_ % kTileFields) + size > kTileFields) end_ = round_up(end_, kTileFields);
  return std::exchange(end_, end_ + size);
}

int IndexCursor::tiles() const { return static_cast<int>(ceil_div(end_, kTileFields)); }

std::optional<std::vector<std::uint32_t>> encode_index(std::vector<SparseProduct> products,
                                                       const IndexFormat& format) {
  if (!format.addresses_block()) return std::nullopt;
  IndexWriter writer(format);
  std::ranges::sort(products, {}, [&](const SparseProduct& product) {
    return std::tuple(product.slice, writer.strip_of(product), product.row, product.activation_row);
  });
  for (int slice = 0; slice < format.output.t; ++slice) {
    if (!writer.add_slice(std::ranges::equal_range(products, slice, {}, &SparseProduct::slice))) {
      return std::nullopt;
    }
  }
  return writer.finish();
}

std::optional<DecodedIndex> decode_index(std::span<const std::uint32_t> words,
                                         const IndexFormat& format) {
  if (!format.addresses_block()) return std::nullopt;
  return IndexReader(words, format).read();
}

}  // namespace tw
