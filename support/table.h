#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace tw {

struct TableColumns {
  std::span<const std::string_view> required;
  std::span<const std::string_view> optional;
};

/// One row of measurements. A getter throws BadInput for a cell that is not what it wants.
struct TableRow {
  std::map<std::string_view, std::string_view> cells;  ///< By column.

  /// Empty for a column that the table lacks.
  [[nodiscard]] std::string_view text(std::string_view column) const;
  template <class Parse>
  auto word(std::string_view column, const Parse& parse, std::string_view expected) const {
    const auto value = parse(text(column));
    if (!value) fail(column, expected);
    return *value;
  }
  /// An empty cell is 0.
  [[nodiscard]] double number(std::string_view column, double least, double most) const;
  [[nodiscard]] int count(std::string_view column, int least) const;
  [[nodiscard]] bool flag(std::string_view column) const;
  [[noreturn]] void fail(std::string_view column, std::string_view expected) const;
};

/// Calls `take` on each row of a table whose cells are parted by commas, semicolons or tabs. Throws
/// BadInput, listing the rows that are wrong. `file` is for messages.
void read_table(std::string_view bytes, const std::string& file, const TableColumns& columns,
                const std::function<void(const TableRow&)>& take);

}  // namespace tw
