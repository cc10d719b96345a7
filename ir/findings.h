#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "ir/epoch.h"
#include "support/error.h"

namespace tw {

// How a value reads in a message.
template <class Value>
const Value& shown(const Value& value) {
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is formatted at once.
}
inline std::string_view shown(DataFormat format) { return name_of(format); }
inline std::string_view shown(OpKind kind) { return name_of(kind); }
inline std::string_view shown(const ChipOp& kind) { return name_of(kind.type()); }
[[nodiscard]] std::string shown(Extent extent);
[[nodiscard]] std::string shown(TileShape shape);
[[nodiscard]] std::string shown(Register reg);
[[nodiscard]] std::string shown(const Tm& tm);

/// Whether a rule held. A broken one can be given a remedy.
class Verdict {
 public:
  explicit Verdict(Problem* broken) : broken_(broken) {}

  Verdict help(std::string_view remedy) const {
    if (broken_ != nullptr) broken_->remedy = remedy;
    return *this;
  }
  explicit operator bool() const { return broken_ == nullptr; }

 private:
  Problem* broken_;
};

/// Judges one op, queue or instruction. It builds a message only for a rule that is broken.
class Findings {
 public:
  Findings(Problems& problems, std::string_view subject, SourceLine line)
      : problems_(&problems), subject_(subject), line_(line), earlier_(problems.size()) {}
  template <class Named>
  Findings(Problems& problems, const Named& subject)
      : Findings(problems, subject.name, subject.line) {}

  template <class... Values>
  Verdict require(bool holds, std::string_view rule,
                  fmt::format_string<decltype(shown(std::declval<const Values&>()))...> message,
                  const Values&... values) {
    if (holds) return Verdict(nullptr);
    return add(rule, fmt::format(message, shown(values)...));
  }

  /// For a part of the subject that has its own line.
  [[nodiscard]] Findings at(SourceLine line) const {
    return {*problems_, subject_, line.number > 0 ? line : line_};
  }
  /// True while nothing has been found since this was made.
  [[nodiscard]] bool clean() const { return problems_->size() == earlier_; }

 private:
  Verdict add(std::string_view rule, std::string message);

  Problems* problems_;
  std::string_view subject_;
  SourceLine line_;
  std::size_t earlier_;
};

/// Requires every size of `blocking` to be positive.
bool require_positive(Findings& findings, const Blocking& blocking);

}  // namespace tw
