#include "support/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <vector>

#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr std::size_t kMaxProblems = 20;
constexpr int kMaxCount = 1 << 20;

using Cells = std::vector<std::string_view>;

std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

Cells split(std::string_view line, char separator) {
  Cells cells;
  bool quoted = false;
  std::size_t begin = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') quoted = !quoted;
    if (at < line.size() && (quoted || line[at] != separator)) continue;
    cells.push_back(trimmed(line.substr(begin, at - begin), " \t\"'"));
    begin = at + 1;
  }
  return cells;
}

[[noreturn]] void reject(std::string message, std::string remedy = {}) {
  throw BadInput(Problem{
      .rule = "bad-measurement", .message = std::move(message), .remedy = std::move(remedy)});
}

class Header {
 public:
  Header(std::string_view line, const TableColumns& columns)
      : separator_(std::ranges::max(std::string_view(",;\t"), {},
                                    [line](char mark) { return std::ranges::count(line, mark); })),
        names_(split(line, separator_)) {
    std::vector<std::string> missing;
    for (const std::string_view name : columns.required) {
      if (!claim(name)) missing.emplace_back(name);
    }
    const bool complete = missing.empty();
    std::vector<std::string> absent = missing;
    for (const std::string_view name : columns.optional) {
      if (!claim(name)) absent.emplace_back(name);
    }
    // Other columns are the user's own, unless one looks like a slip of the pen.
    for (const std::string_view name : names_) {
      const std::string meant = find(name) || name.size() < 4 ? "" : nearest_word(name, absent);
      if (meant.empty()) continue;
      reject(fmt::format("there is a column '{}', but none named {}", name, meant),
             fmt::format("did you mean {}?", meant));
    }
    if (!complete)
      reject(fmt::format("the first row lacks the columns {}", fmt::join(missing, ", ")));
  }

  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] TableRow row_of(std::string_view line) const {
    const Cells cells = split(line, separator_);
    if (cells.size() != names_.size()) {
      reject(
          fmt::format("this row has {} cells, and the first has {}", cells.size(), names_.size()));
    }
    TableRow row;
    for (const auto& [name, index] : known_) row.cells.emplace(name, cells[index]);
    return row;
  }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const {
    for (const auto& [known, index] : known_) {
      if (equal_ignoring_case(known, name)) return index;
    }
    return std::nullopt;
  }

 private:
  bool claim(std::string_view name) {
    for (std::size_t index = 0; index < names_.size(); ++index) {
      if (!equal_ignoring_case(names_[index], name)) continue;
      if (find(name)) reject(fmt::format("two columns are named {}", name));
      known_.emplace_back(name, index);
    }
    return find(name).has_value();
  }

  char separator_;
  Cells names_;
  std::vector<std::pair<std::string_view, std::size_t>> known_;
};

/// Where decimals follow a comma, spreadsheets part cells by semicolons and thousands by points.
/// There, `3.258` is a fraction only if another number of the table, such as `12.5`, shows it.
class PointMeaning {
 public:
  void observe(const TableRow& row, const TableColumns& columns, int line) {
    for (const std::string_view column : columns.required) observe(column, row.text(column), line);
    for (const std::string_view column : columns.optional) observe(column, row.text(column), line);
  }
  [[nodiscard]] std::optional<Problem> ambiguity() const {
    return is_decimal_ ? std::nullopt : first_doubt_;
  }

 private:
  void observe(std::string_view column, std::string_view cell, int line) {
    const std::size_t point = cell.find('.');
    if (point == std::string_view::npos) return;
    const bool may_part_thousands = point >= 1 && point <= 3 && cell.size() == point + 4 &&
                                    cell.front() != '0' &&
                                    cell.find_first_not_of("0123456789.") == std::string_view::npos;
    is_decimal_ |= !may_part_thousands;
    if (!may_part_thousands || first_doubt_) return;
    const std::string whole = fmt::format("{}{}", cell.substr(0, point), cell.substr(point + 1));
    first_doubt_ = Problem{
        .rule = "bad-measurement",
        .message = fmt::format("{} '{}' is ambiguous: its point may be a thousands mark, for {}, "
                               "or a decimal point",
                               column, cell, whole),
        .remedy = fmt::format("write every number with no thousands mark, as {}; or, if it is a "
                              "fraction, write {}0",
                              whole, cell),
        .line = line};
  }

  bool is_decimal_ = false;
  std::optional<Problem> first_doubt_;
};

}  // namespace

std::string_view TableRow::text(std::string_view column) const {
  const auto cell = cells.find(column);
  return cell != cells.end() ? cell->second : "";
}

double TableRow::number(std::string_view column, double least, double most) const {
  const std::string_view cell = text(column);
  double value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  const bool read = cell.empty() || (error == std::errc() && end == cell.end());
  if (!read || std::isnan(value) || value < least || value > most) {
    fail(column, fmt::format("a number from {} to {}, with no thousands mark", least, most));
  }
  return value;
}

int TableRow::count(std::string_view column, int least) const {
  const double value = number(column, least, kMaxCount);
  if (value != std::floor(value)) fail(column, "a whole number");
  return static_cast<int>(value);
}

bool TableRow::flag(std::string_view column) const {
  if (equal_ignoring_case(text(column), "true")) return true;
  return !equal_ignoring_case(text(column), "false") && number(column, 0, 1) != 0;
}

void TableRow::fail(std::string_view column, std::string_view expected) const {
  reject(fmt::format("{} must be {}, not '{:.40}'", column, expected, text(column)));
}

void read_table(std::string_view bytes, const std::string& file, const TableColumns& columns,
                const std::function<void(const TableRow&)>& take) {
  const std::string text = plain_text(bytes, file);
  std::optional<Header> header;
  bool has_rows = false;
  Problems problems;
  PointMeaning points;
  int number = 0;
  for (std::size_t begin = 0; begin < text.size() && problems.size() < kMaxProblems;) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    const std::string_view line = std::string_view(text).substr(begin, end - begin);
    begin = end + 1;
    ++number;
    // A spreadsheet may name its separator on the first line, and pads with empty rows.
    const std::string_view content = trimmed(line, " \t,;");
    if (content.empty() || content.starts_with('#') || content == "sep=") continue;
    try {
      if (header) {
        const TableRow row = header->row_of(line);
        take(row);
        has_rows = true;
        if (header->separator() != ',') points.observe(row, columns, number);
      } else {
        header.emplace(line, columns);
      }
    } catch (const BadInput& error) {
      problems.push_back(error.problems().front());
      problems.back().file = file;
      problems.back().line = number;
      if (!header) break;
    }
  }
  if (const std::optional<Problem> ambiguity = points.ambiguity()) {
    problems.emplace_back(*ambiguity).file = file;
  }
  if (problems.empty() && !has_rows) {
    problems.push_back(
        {.rule = "bad-measurement", .message = "the file holds no measurements", .file = file});
  }
  if (!problems.empty()) throw BadInput(std::move(problems));
}

}  // namespace tw
