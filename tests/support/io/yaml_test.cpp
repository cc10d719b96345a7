#include "support/yaml.h"

#include <gtest/gtest.h>

#include <string>

#include "helpers/thrown.h"

namespace tw::yaml {
namespace {

using test::thrown_by;

Problem refusal_of(const std::string& text) {
  return thrown_by([&] { const Document document(text, "f.yaml"); }).front();
}

TEST(Yaml, KeepsOrderRepeatedKeysAndLines) {
  const Document document("b: 1\n# note\na: 2\nb: 3\n", "f.yaml");
  const auto entries = document.root().entries();
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[1].key(), "a");
  EXPECT_EQ(entries[1].line(), 3);
  EXPECT_EQ(document.root().at("b").as_int(), 3);
}

TEST(Yaml, ReadsNumbersHoweverTheyAreWritten) {
  const Document document("[0x20, '7', +3, -4, 010, 1e-3, False]", "f.yaml");
  const auto items = document.root().items(7);
  EXPECT_EQ(items[0].as_int(), 32);
  EXPECT_EQ(items[1].as_int(), 7);
  EXPECT_EQ(items[2].as_int(), 3);
  EXPECT_EQ(items[3].as_int(), -4);
  EXPECT_EQ(items[4].as_int(), 10);
  EXPECT_EQ(items[5].as_double(), 1e-3);
  EXPECT_FALSE(items[6].as_bool());
  for (const char* text : {"", "-", "0x", "--1", "1.5", "9223372036854775808"}) {
    EXPECT_EQ(parse_integer(text), std::nullopt) << text;
  }
}

TEST(Yaml, ErrorsGiveFileLineAndKeys) {
  const Document document("a:\n  b:\n    - 1\n    - two\n", "f.yaml");
  const Node& item = document.root().at("a").at("b").items()[1];
  EXPECT_EQ(describe(thrown_by([&] { return item.as_int(); }).front()),
            "f.yaml:4: error[bad-value]: a.b[1]\n  expected an integer, found 'two'");
}

TEST(Yaml, ListsEveryUnknownKeyWithTheNearest) {
  const Document document("gird: 1\nformat: 2\nformat: 3\n", "f.yaml");
  const Problems problems = thrown_by([&] { document.root().allow_keys({"grid", "format"}); });
  ASSERT_EQ(problems.size(), 2);
  EXPECT_EQ(problems[0].remedy, "did you mean 'grid'?");
  EXPECT_EQ(problems[1].message, "this key is given twice");
}

TEST(Yaml, CopiesAliases) {
  const Document document("a: &pair [1, 2]\nb: *pair\n", "f.yaml");
  EXPECT_EQ(document.root().at("b").items(2)[1].as_int(), 2);
}

TEST(Yaml, RefusesAnAliasBlowUp) {
  std::string text = "k0: &k0 [" + std::string(1000, 'x') + "]\n";
  for (int level = 1; level < 30; ++level) {
    const std::string name = "k" + std::to_string(level);
    const std::string below = "*k" + std::to_string(level - 1);
    text += name + ": &" + name + " [" + below + ", " + below + ", " + below + "]\n";
  }
  EXPECT_EQ(refusal_of(text).rule, "too-large");
  EXPECT_EQ(refusal_of("a: &a [*a]").rule, "bad-yaml");
}

TEST(Yaml, RefusesDeepNesting) {
  EXPECT_EQ(refusal_of(std::string(1'000'000, '[')).rule, "too-large");
  EXPECT_EQ(refusal_of(std::string(100, '[') + std::string(100, ']')).rule, "too-large");
  std::string dashes;
  for (int level = 0; level < 100'000; ++level) dashes += "- ";
  EXPECT_EQ(refusal_of(dashes).rule, "too-large");
}

TEST(Yaml, RefusesWhatIsNotOneDocument) {
  EXPECT_EQ(refusal_of("a: [1, 2\n").rule, "bad-yaml");
  EXPECT_EQ(refusal_of("a: 1\n---\nb: 2\n").line, 3);
  EXPECT_EQ(refusal_of(std::string("a: \0", 4)).rule, "unreadable");
}

TEST(Yaml, NamesWhatOnlyLooksLikeSpaces) {
  const auto says = [](const std::string& text, const char* cause) {
    return refusal_of(text).message.find(cause) != std::string::npos;
  };
  EXPECT_TRUE(says("a:\n\tb: 1\n\tc: 2\n", "a tab cannot indent"));
  EXPECT_TRUE(says("a:\u00a01\nb: 2\n", "no-break space"));
  EXPECT_FALSE(says("a: [1,\t2\n", "tab"));
}

TEST(Yaml, AnyStringReadsBackFromItsScalar) {
  for (const std::string text : {"plain_name.0", "", "null", "~", "No", "12", "a: b", "#x", "*x",
                                 "\"q\\", "line\nbreak", "\x01", " edge ", "-", "[", "слой/層"}) {
    const Document document("{" + scalar(text) + ": " + scalar(text) + "}", "f.yaml");
    EXPECT_EQ(document.root().at(text).as_string(), text);
  }
  EXPECT_EQ(scalar("layer.0/dense"), "layer.0/dense");
}

}  // namespace
}  // namespace tw::yaml
