#include "support/yaml.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "support/text.h"

namespace tw::yaml {
namespace {

constexpr std::array<std::string_view, 4> kTrueWords{"true", "yes", "on", "y"};
constexpr std::array<std::string_view, 4> kFalseWords{"false", "no", "off", "n"};

bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](auto known) { return equal_ignoring_case(word, known); });
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::string shortened(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  return text.size() <= kLongest ? std::string(text)
                                 : std::string(text.substr(0, kLongest)) + "...";
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  const std::vector<std::string> words(known.begin(), known.end());
  if (const std::string nearest = nearest_word(word, words); !nearest.empty()) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  std::string list;
  for (const std::string& each : words) list += (list.empty() ? "use one of: " : ", ") + each;
  return list;
}

bool needs_quotes(std::string_view text) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
  };
  const auto is_plain = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '.' || c == '/' || c == '-';
  };
  return text.empty() || !is_letter(text.front()) || !std::ranges::all_of(text, is_plain) ||
         equal_ignoring_case(text, "null") || is_one_of(text, kTrueWords) ||
         is_one_of(text, kFalseWords);
}

}  // namespace

const std::string& Node::as_string() const {
  if (!is_scalar()) fail_expecting("a word");
  return text_;
}

bool Node::as_bool() const {
  const std::string_view word = trimmed(text_);
  if (word == "1" || is_one_of(word, kTrueWords)) return true;
  if (word == "0" || is_one_of(word, kFalseWords)) return false;
  fail_expecting("true or false");
}

double Node::as_double() const {
  if (const auto integer = parse_integer(text_)) return static_cast<double>(*integer);
  std::string_view digits = trimmed(text_);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end() || !std::isfinite(value)) {
    fail_expecting("a finite number");
  }
  return value;
}

int Node::as_int(int min, int max) const { return static_cast<int>(as_int64(min, max)); }

std::int64_t Node::as_int64(std::int64_t min, std::int64_t max) const {
  const std::optional<std::int64_t> value = parse_integer(text_);
  if (!value) fail_expecting("an integer");
  if (*value < min || *value > max) {
    fail_expecting(fmt::format("an integer from {} to {}", min, max));
  }
  return *value;
}

std::size_t Node::as_choice(std::span<const std::string_view> words) const {
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (equal_ignoring_case(trimmed(as_string()), words[index])) return index;
  }
  throw BadInput(problem(fmt::format("'{}' is not a known value", shortened(text_)),
                         suggestion(text_, words), "unknown-value"));
}

std::size_t Node::as_choice(std::initializer_list<std::string_view> words) const {
  return as_choice(std::span(words.begin(), words.size()));
}

std::span<const Node> Node::items() const {
  if (!is_list() && !is_null()) fail_expecting("a list");
  return children_;
}

std::span<const Node> Node::items(std::size_t exactly) const {
  if (!is_list() || children_.size() != exactly) {
    fail_expecting(fmt::format("a list of {}", exactly));
  }
  return children_;
}

std::span<const Node> Node::entries() const {
  if (!is_map() && !is_null()) fail_expecting("a map of keys and values");
  return children_;
}

const Node* Node::find(std::string_view key) const {
  const std::span<const Node> all = entries();
  const auto found = std::ranges::find(all.rbegin(), all.rend(), key, &Node::key_);
  return found == all.rend() ? nullptr : &*found;
}

const Node& Node::at(std::string_view key) const {
  const Node* entry = find(key);
  if (entry != nullptr) return *entry;
  throw BadInput(problem(fmt::format("the key '{}' is missing", key), {}, "missing-key"));
}

void Node::allow_keys(std::initializer_list<std::string_view> known) const {
  constexpr std::size_t kMostReported = 100;
  Problems problems;
  std::set<std::string_view> seen;
  for (const Node& entry : entries()) {
    if (std::ranges::find(known, entry.key_) == known.end()) {
      problems.push_back(entry.unknown_key({known.begin(), known.size()}));
    } else if (!seen.insert(entry.key_).second) {
      problems.push_back(entry.problem("this key is given twice", "keep one of the two"));
    }
    if (problems.size() == kMostReported) break;
  }
  if (!problems.empty()) throw BadInput(std::move(problems));
}

Problem Node::problem(std::string message, std::string remedy, std::string rule) const {
  std::string path;
  const Node* node = this;
  for (; node->parent_->kind_ != Kind::file; node = node->parent_) {
    const Node& parent = *node->parent_;
    path.insert(0, parent.is_map() ? '.' + shortened(node->key_)
                                   : fmt::format("[{}]", node - parent.children_.data()));
  }
  if (path.starts_with('.')) path.erase(0, 1);
  return {.rule = std::move(rule),
          .subject = std::move(path),
          .message = std::move(message),
          .remedy = std::move(remedy),
          .file = node->parent_->text_,
          .line = line_};
}

Problem Node::unknown_key(std::span<const std::string_view> known) const {
  return problem(fmt::format("'{}' is not a known key", shortened(key_)), suggestion(key_, known),
                 "unknown-key");
}

void Node::fail(std::string message, std::string remedy) const {
  throw Malformed(problem(std::move(message), std::move(remedy)));
}

void Node::fail_expecting(std::string_view what, std::string remedy) const {
  std::string found = "nothing";
  if (is_scalar()) found = fmt::format("'{}'", shortened(text_));
  if (is_list()) found = fmt::format("a list of {}", children_.size());
  if (is_map()) found = "a map";
  fail(fmt::format("expected {}, found {}", what, found), std::move(remedy));
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  text = trimmed(text);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.end() || text.starts_with('-')) return std::nullopt;
  return negative ? -value : value;
}

std::string scalar(std::string_view text) {
  if (!needs_quotes(text)) return std::string(text);
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 0x7F) {
      quoted += fmt::format("\\x{:02x}", byte);
      continue;
    }
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace tw::yaml
