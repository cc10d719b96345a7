// Only the t-slice that a tile comes from matters here, so whole boxes of tiles are traced back
// through the TMs. That is many times quicker than a tile map, and can only widen an answer.
#include "cost/stalls/page_reads.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace tw {
namespace {

struct Range {
  int first = 0;
  int last = 0;
};

struct Box {
  Range t;
  Range rows;
  Range cols;
};

Range quotient(Range range, int size) { return {range.first / size, range.last / size}; }

Range remainder(Range range, int size) {
  if (range.first / size != range.last / size) return {0, size - 1};
  return {range.first % size, range.last % size};
}

Range combined(Range outer, int size, Range inner) {
  return {(outer.first * size) + inner.first, (outer.last * size) + inner.last};
}

/// A box before `tm` that holds the origin of every tile of `box`; nothing if all are padding.
std::optional<Box> before(const Tm& tm, TileShape shape, Box box) {
  const auto [t, rows, cols] = box;
  const int n = tm.factor;
  switch (tm.kind) {
    case TmKind::broadcast:
      return Box{remainder(t, shape.t), remainder(rows, shape.rows), remainder(cols, shape.cols)};
    case TmKind::hslice:
      return Box{quotient(t, n), rows, combined(remainder(t, n), shape.cols / n, cols)};
    case TmKind::vslice:
      return Box{quotient(t, n), combined(remainder(t, n), shape.rows / n, rows), cols};
    case TmKind::hstack:
      return Box{combined(t, n, quotient(cols, shape.cols)), rows, remainder(cols, shape.cols)};
    case TmKind::vstack:
      return Box{combined(t, n, quotient(rows, shape.rows)), remainder(rows, shape.rows), cols};
    case TmKind::transpose:
      return Box{t, cols, rows};
    case TmKind::pad:
      if (rows.first >= shape.rows || cols.first >= shape.cols) return std::nullopt;
      return Box{t,
                 {rows.first, std::min(rows.last, shape.rows - 1)},
                 {cols.first, std::min(cols.last, shape.cols - 1)}};
    case TmKind::unpad:
    case TmKind::tile_broadcast:
      break;
  }
  return box;
}

Box box_of(int t, int row, int col, Extent size) {
  return {{t, t}, {row, row + size.rows - 1}, {col, col + size.cols - 1}};
}

class PageTracer {
 public:
  PageTracer(TileShape source, int page_slices, std::span<const Tm> tms, const Blocking& scan)
      : tms_(tms), scan_(scan), page_slices_(page_slices), pages_(source.t / page_slices) {
    for (const Tm& tm : tms) {
      shapes_.push_back(source);
      source = shape_after(source, tm).value();
    }
  }

  std::vector<PageRead> trace() {
    // Where each slice comes from one page, all cores see the same sequence of pages.
    const Extent slice = scan_.shape().slice();
    std::vector<PageRead> reads(pages_);
    bool cores_agree = true;
    for (int t = 0; t < scan_.t && cores_agree; ++t) {
      cores_agree = note_if_one_page(reads, box_of(t, 0, 0, slice), t);
    }
    if (cores_agree) return reads;

    reads.assign(pages_, {});
    for (int row = 0; row < slice.rows; row += scan_.block().rows) {
      for (int col = 0; col < slice.cols; col += scan_.block().cols) {
        add_core(reads, trace_core(row, col));
      }
    }
    return reads;
  }

 private:
  [[nodiscard]] std::optional<Range> pages_of(Box box) const {
    for (std::size_t step = tms_.size(); step-- > 0;) {
      const std::optional<Box> origin = before(tms_[step], shapes_[step], box);
      if (!origin) return std::nullopt;
      box = *origin;
    }
    return quotient(box.t, page_slices_);
  }

  static void note(std::vector<PageRead>& reads, std::optional<Range> pages, std::int64_t position,
                   std::int64_t tiles) {
    if (!pages) return;
    for (int page = pages->first; page <= pages->last; ++page) {
      PageRead& read = reads[page];
      if (read.most_tiles == 0) read.begin = position;
      read.end = position + tiles;
      read.most_tiles += std::max<std::int64_t>(1, tiles / (pages->last - pages->first + 1));
    }
  }

  bool note_if_one_page(std::vector<PageRead>& reads, const Box& box, int t) const {
    const std::optional<Range> pages = pages_of(box);
    if (pages && pages->first != pages->last) return false;
    note(reads, pages, t * scan_.block().area(), scan_.block().area());
    return true;
  }

  [[nodiscard]] std::vector<PageRead> trace_core(int row, int col) const {
    const Extent mblock = scan_.mblock;
    const Extent ublock = scan_.ublock;
    const bool by_rows = scan_.order == UblockOrder::r;
    std::vector<PageRead> reads(pages_);
    for (int t = 0; t < scan_.t; ++t) {
      if (note_if_one_page(reads, box_of(t, row, col, scan_.block()), t)) continue;
      for (int index = 0; index < mblock.area(); ++index) {
        const int down = by_rows ? index / mblock.cols : index % mblock.rows;
        const int across = by_rows ? index % mblock.cols : index / mblock.rows;
        const Box box = box_of(t, row + (down * ublock.rows), col + (across * ublock.cols), ublock);
        note(reads, pages_of(box), ((t * mblock.area()) + index) * ublock.area(), ublock.area());
      }
    }
    return reads;
  }

  static void add_core(std::vector<PageRead>& reads, const std::vector<PageRead>& core) {
    for (std::size_t page = 0; page < reads.size(); ++page) {
      if (core[page].most_tiles == 0) continue;
      PageRead& read = reads[page];
      read = {read.most_tiles == 0 ? core[page].begin : std::min(read.begin, core[page].begin),
              std::max(read.end, core[page].end), std::max(read.most_tiles, core[page].most_tiles)};
    }
  }

  std::span<const Tm> tms_;
  std::vector<TileShape> shapes_;  // Before each TM.
  Blocking scan_;
  int page_slices_;
  int pages_;
};

}  // namespace

std::vector<PageRead> page_reads(TileShape source, int page_slices, std::span<const Tm> tms,
                                 const Blocking& scan) {
  return PageTracer(source, page_slices, tms, scan).trace();
}

}  // namespace tw
