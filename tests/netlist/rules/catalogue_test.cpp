#include "netlist/rules/catalogue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <regex>
#include <set>
#include <sstream>

#include "support/files.h"

namespace tw {
namespace {

/// The first group of each match, line by line.
std::set<std::string> matches(const std::string& path, const std::regex& pattern) {
  std::set<std::string> found;
  std::istringstream lines(read_file(path));
  for (std::string line; std::getline(lines, line);) {
    for (std::sregex_iterator match(line.begin(), line.end(), pattern), end; match != end;
         ++match) {
      found.insert((*match)[1]);
    }
  }
  return found;
}

TEST(Catalogue, TheDocsHaveARowForEachRuleAndNoOther) {
  constexpr std::array kStops{"all", "timing", "check"};
  std::set<std::string> rows;
  for (const auto& [id, harm] : rule_catalogue()) {
    rows.insert("`" + std::string(id) + "` | " + kStops[static_cast<std::size_t>(harm)]);
  }
  EXPECT_EQ(rows.size(), rule_catalogue().size());
  EXPECT_EQ(matches("docs/rules.md", std::regex(R"(^\| (`[a-z0-9-]+` \| (all|timing|check)) \|)")),
            rows);
}

TEST(Catalogue, ListsEveryIdThatTheRulesReport) {
  const std::regex id(R"re("([a-z0-9]+(-[a-z0-9]+)+)",)re");
  for (const char* folder : {"netlist/rules", "ir/ops", "cost/traffic", "backends/buda/streams"}) {
    for (const auto& source : std::filesystem::directory_iterator(folder)) {
      for (const std::string& rule : matches(source.path(), id)) {
        EXPECT_EQ(std::ranges::count(rule_catalogue(), rule, &RuleInfo::id), 1)
            << rule << " in " << source;
      }
    }
  }
}

}  // namespace
}  // namespace tw
