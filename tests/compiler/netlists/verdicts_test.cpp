// Holds `check` to what Tenstorrent's own tools say of their netlists and of ours.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "compiler/check_files.h"
#include "helpers/environment.h"
#include "support/files.h"

namespace tw {
namespace {

using Row = std::map<std::string, std::string>;

/// The rows of a table of verdicts that are for the architectures being tested.
std::vector<Row> read_verdicts(const std::string& path) {
  std::vector<std::string> header;
  std::vector<Row> rows;
  std::istringstream lines(read_file(path));
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells;
    std::istringstream stream(line);
    for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
    if (header.empty()) {
      header = cells;
      continue;
    }
    Row row;
    for (std::size_t index = 0; index < cells.size(); ++index) row[header[index]] = cells[index];
    if (std::ranges::count(test::tested_archs(), row["arch"]) > 0) rows.push_back(row);
  }
  return rows;
}

std::string first_problem(const CheckedFile& checked) {
  return checked.problems.empty() ? checked.file + " passes" : describe(checked.problems.front());
}

TEST(Verdicts, EveryMutantBreaksARuleAndNoBaseDoes) {
  const auto vendor = test::vendor_dir();
  if (!vendor) GTEST_SKIP() << test::kNoVendorDir;
  const std::vector<Row> rows = read_verdicts(*vendor + "/mutants/verdicts.tsv");
  ASSERT_FALSE(rows.empty());
  for (const Row& row : rows) {
    const CheckedFile checked =
        check_file(*vendor + "/mutants/" + row.at("file"), {row.at("arch")});
    EXPECT_TRUE(checked.readable) << first_problem(checked);
    EXPECT_EQ(checked.problems.empty(), row.at("kind") != "mutant") << first_problem(checked);
  }
}

TEST(Verdicts, AgreeWithTheBackendOnItsOwnNetlists) {
  const auto vendor = test::vendor_dir();
  if (!vendor) GTEST_SKIP() << test::kNoVendorDir;
  // What the backend's tools accept and we do not, with our reason. docs/rules.md explains each.
  const std::map<std::string, std::string> exceptions{
      {"dbd/test/netlists/netlist_fork_join_hang.yaml", "deadlock"},
  };
  const std::vector<Row> rows = read_verdicts(*vendor + "/verdicts.tsv");
  ASSERT_FALSE(rows.empty());
  for (const Row& row : rows) {
    if (row.at("verdict") == "not run") continue;
    const CheckedFile checked =
        check_file(*vendor + "/netlists/" + row.at("path"), {row.at("arch")});
    if (const auto exception = exceptions.find(row.at("path")); exception != exceptions.end()) {
      EXPECT_EQ(checked.problems.at(0).rule, exception->second);
      continue;
    }
    const bool overflows_unnoticed = row.at("note").find("L1 overflow") != std::string::npos;
    const bool legal = row.at("verdict") == "accept" && !overflows_unnoticed;
    EXPECT_EQ(checked.problems.empty(), legal) << first_problem(checked);
  }
}

}  // namespace
}  // namespace tw
