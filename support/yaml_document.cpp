// Builds the tree of support/yaml.h from yaml-cpp's events. yaml-cpp's own tree is several times
// larger and slower, and shares aliased nodes, so that a walk over it has no bound.

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "support/files.h"
#include "support/yaml.h"

namespace tw::yaml {
namespace {

[[noreturn]] void refuse(const char* rule, std::string message, const std::string& file, int line) {
  throw BadInput(Problem{.rule = rule, .message = std::move(message), .file = file, .line = line});
}

/// Names what looks like spaces and is not, on the line of an error or on the one before.
std::string_view unseen_cause(std::string_view text, int line) {
  std::istringstream lines{std::string(text)};
  std::string row;
  for (int number = 1; number <= line && std::getline(lines, row); ++number) {
    if (number + 1 < line) continue;
    if (row.find('\t') < row.find_first_not_of(" \t"))
      return "; a tab cannot indent, so use spaces";
    if (row.find("\u00a0") != std::string::npos)
      return "; a no-break space stands here, so use a plain one";
  }
  return {};
}

/// yaml-cpp holds all the tokens of a bracketed collection before its first event, some hundred
/// bytes for each, so they have to be bounded before it sees them. This counts marks without
/// parsing; the bound on the whole file covers brackets that quotes or comments hide.
void bound_tokens(std::string_view text, const std::string& file) {
  constexpr std::int64_t kMaxUnclosedBrackets = 10'000;
  constexpr std::int64_t kMaxMarksInBrackets = 1'000'000;
  constexpr std::int64_t kMaxMarks = 2 * kMaxNodes;
  std::int64_t unclosed = 0;
  std::int64_t marks = 0;
  std::int64_t marks_before_brackets = 0;
  int line = 1;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (std::string_view("[]{},:?&*!\"'").find(letter) == std::string_view::npos) continue;
    if (unclosed == 0) marks_before_brackets = marks;
    ++marks;
    if (letter == '[' || letter == '{') ++unclosed;
    if ((letter == ']' || letter == '}') && unclosed > 0) --unclosed;
    if (unclosed > kMaxUnclosedBrackets) {
      refuse("too-large", fmt::format("values nest more than {} deep", kMaxDepth), file, line);
    }
    if (marks - marks_before_brackets > kMaxMarksInBrackets) {
      refuse("too-large",
             fmt::format("one pair of brackets holds more than {} punctuation marks",
                         kMaxMarksInBrackets),
             file, line);
    }
    if (marks > kMaxMarks) {
      refuse("too-large", fmt::format("the file has more than {} punctuation marks", kMaxMarks),
             file, line);
    }
  }
}

}  // namespace

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Node& file) : file_(file) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(Node::Kind::null, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    open(Node::Kind::scalar, mark, anchor);
    open_.back().node.text_ = value;
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::list, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Node::Kind::map, mark, anchor);
  }
  void OnMapEnd() override { close(); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    line_ = mark.line + 1;
    const auto anchored = anchors_.find(anchor);
    if (anchored == anchors_.end()) fail("bad-yaml", "an alias stands inside the value it names");
    charge_tree(anchored->second, open_.size());
    attach(anchored->second);
  }

  static void link_parents(Node& node) {
    for (Node& child : node.children_) {
      child.parent_ = &node;
      link_parents(child);
    }
  }

 private:
  struct Unfinished {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Node> key;  // Of a map, between a key and its value.
  };

  [[noreturn]] void fail(const char* rule, std::string message) const {
    refuse(rule, std::move(message), file_.text_, line_);
  }

  void charge(std::size_t depth, std::size_t copied_bytes) {
    copied_bytes_ += static_cast<std::int64_t>(copied_bytes);
    if (depth >= kMaxDepth) {
      fail("too-large", fmt::format("values nest more than {} deep", kMaxDepth));
    }
    if (++nodes_ > kMaxNodes || copied_bytes_ > kMaxTextBytes) {
      fail("too-large", fmt::format("with its aliases expanded, the file has more than {} values "
                                    "or {} bytes",
                                    kMaxNodes, kMaxTextBytes));
    }
  }

  void charge_tree(const Node& node, std::size_t depth) {
    charge(depth, node.key_.size() + node.text_.size());
    for (const Node& child : node.children_) charge_tree(child, depth + 1);
  }

  void open(Node::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    line_ = mark.line + 1;
    charge(open_.size(), 0);
    open_.push_back({.anchor = anchor});
    open_.back().node.kind_ = kind;
    open_.back().node.line_ = line_;
  }

  void close() {
    Node node = std::move(open_.back().node);
    const YAML::anchor_t anchor = open_.back().anchor;
    open_.pop_back();
    node.children_.shrink_to_fit();
    if (anchor != YAML::NullAnchor) {
      charge_tree(node, 0);
      anchors_.insert_or_assign(anchor, node);
    }
    attach(std::move(node));
  }

  void attach(Node node) {
    if (open_.empty()) {
      file_.children_.push_back(std::move(node));
      return;
    }
    Unfinished& parent = open_.back();
    if (parent.node.is_map() && !parent.key) {
      if (node.is_list() || node.is_map()) fail("bad-yaml", "a key must be a plain word");
      parent.key = std::move(node);
      return;
    }
    if (parent.key) {
      node.key_ = std::move(parent.key->text_);
      node.line_ = parent.key->line_;
      const bool stray_comma = parent.key->is_null() && node.is_null();
      parent.key.reset();
      if (stray_comma) return;
    }
    parent.node.children_.push_back(std::move(node));
  }

  Node& file_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::int64_t nodes_ = 0;
  std::int64_t copied_bytes_ = 0;
  int line_ = 0;
};

Document::Document(std::string_view text, const std::string& file)
    : file_(std::make_unique<Node>()) {
  file_->kind_ = Node::Kind::file;
  file_->text_ = file;
  std::istringstream stream(plain_text(text, file));
  bound_tokens(stream.view(), file);
  try {
    YAML::Parser parser(stream);
    TreeBuilder builder(*file_);
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    const int line = std::max(error.mark.line + 1, 0);
    refuse("bad-yaml",
           fmt::format("this is not YAML: {}{}", error.msg, unseen_cause(stream.view(), line)),
           file, line);
  }
  std::vector<Node>& documents = file_->children_;
  if (documents.size() > 1 && !documents.back().is_null()) {
    refuse("bad-yaml", "a second document starts here, or a line is indented less than the first",
           file, documents.back().line_);
  }
  documents.resize(1);
  TreeBuilder::link_parents(*file_);
}

Document read_document(const std::string& path) { return {read_file(path), path}; }

}  // namespace tw::yaml
