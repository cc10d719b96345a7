#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace tw::yaml {

inline constexpr int kMaxDepth = 64;
/// Scalars, lists and maps, counting each copy that an alias makes.
inline constexpr std::int64_t kMaxNodes = 3'000'000;

/// A value is of the wrong form or size, where a plain BadInput has an unknown or missing word.
class Malformed : public BadInput {
  using BadInput::BadInput;
};

/// A value in a YAML file. A map keeps its entries in order, repeated keys included, and each
/// entry is a Node that knows its key. A getter that finds something else throws BadInput, with
/// the file, the line and the keys that lead here.
class Node {
 public:
  [[nodiscard]] bool is_null() const { return kind_ == Kind::null; }
  [[nodiscard]] bool is_scalar() const { return kind_ == Kind::scalar; }
  [[nodiscard]] bool is_list() const { return kind_ == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind_ == Kind::map; }

  /// Of a map's entry; otherwise empty.
  [[nodiscard]] const std::string& key() const { return key_; }
  /// From 1. For a map's entry, the line of its key.
  [[nodiscard]] int line() const { return line_; }

  // Scalars, quoted or not. Integers may be hexadecimal.
  [[nodiscard]] const std::string& as_string() const;
  [[nodiscard]] bool as_bool() const;
  /// Refuses NaN and the infinities.
  [[nodiscard]] double as_double() const;
  [[nodiscard]] int as_int(int min = std::numeric_limits<int>::min(),
                           int max = std::numeric_limits<int>::max()) const;
  [[nodiscard]] std::int64_t as_int64(
      std::int64_t min = std::numeric_limits<std::int64_t>::min(),
      std::int64_t max = std::numeric_limits<std::int64_t>::max()) const;
  /// The index in `words` of this scalar, in any letter case.
  [[nodiscard]] std::size_t as_choice(std::span<const std::string_view> words) const;
  [[nodiscard]] std::size_t as_choice(std::initializer_list<std::string_view> words) const;

  // Null counts as an empty list and as an empty map.
  [[nodiscard]] std::span<const Node> items() const;
  [[nodiscard]] std::span<const Node> items(std::size_t exactly) const;
  [[nodiscard]] std::span<const Node> entries() const;
  /// The last entry under `key`, or null.
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] const Node& at(std::string_view key) const;
  /// Refuses every key that is repeated or not in `known`, and suggests the nearest.
  void allow_keys(std::initializer_list<std::string_view> known) const;

  /// A problem with this value, located and named by its keys.
  [[nodiscard]] Problem problem(std::string message, std::string remedy = {},
                                std::string rule = "bad-value") const;
  /// The problem that this entry's key is none of `known`.
  [[nodiscard]] Problem unknown_key(std::span<const std::string_view> known) const;
  [[noreturn]] void fail(std::string message, std::string remedy = {}) const;
  /// Fails with "expected `what`, found ...".
  [[noreturn]] void fail_expecting(std::string_view what, std::string remedy = {}) const;

 private:
  friend class Document;
  friend class TreeBuilder;
  enum class Kind : std::uint8_t { null, scalar, list, map, file };

  Kind kind_ = Kind::null;
  int line_ = 0;
  const Node* parent_ = nullptr;  // The root's parent stands for the file, and holds its name.
  std::string key_;
  std::string text_;
  std::vector<Node> children_;
};

/// Owns the nodes of one file.
class Document {
 public:
  /// Throws BadInput for text that is no YAML or is beyond the limits. `file` is for messages.
  Document(std::string_view text, const std::string& file);

  /// Null for an empty file.
  [[nodiscard]] const Node& root() const& { return file_->children_.front(); }
  const Node& root() const&& = delete;

 private:
  std::unique_ptr<Node> file_;
};

[[nodiscard]] Document read_document(const std::string& path);

/// `text` as a decimal or hexadecimal integer.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

/// `text` as a scalar that reads back as that string anywhere, in quotes only if it needs them.
[[nodiscard]] std::string scalar(std::string_view text);

}  // namespace tw::yaml
