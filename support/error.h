#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tw {

/// One thing that is wrong, in the user's terms.
struct Problem {
  std::string rule;     ///< A stable id, such as `l1-overflow`.
  std::string subject;  ///< The op, queue or key, as the user wrote it.
  std::string message;  ///< The cause, in numbers.
  std::string remedy;   ///< Something known to work, or empty.
  std::string file;
  int line = 0;  ///< From 1; 0 when unknown.

  bool operator==(const Problem&) const = default;
};
using Problems = std::vector<Problem>;

/// Renders `problem` for a terminal, under a label such as "error" or "warning".
[[nodiscard]] std::string describe(const Problem& problem, std::string_view label = "error");

/// A failure that the user can act on. It lists every problem found, not just the first.
class Error : public std::runtime_error {
 public:
  explicit Error(Problems problems);
  explicit Error(Problem problem);
  [[nodiscard]] const Problems& problems() const { return problems_; }

 private:
  Problems problems_;
};

/// The input was understood and the answer is no. The command exits with 1.
class Refusal : public Error {
  using Error::Error;
};

/// The input is unreadable or the call is wrong. The command exits with 2.
class BadInput : public Error {
  using Error::Error;
};

/// A fault in tilewright itself.
class InternalError : public std::logic_error {
  using std::logic_error::logic_error;
};

[[noreturn]] void fail_internally(std::string_view what,
                                  std::source_location where = std::source_location::current());

/// Guards an invariant that no input should be able to break.
inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) fail_internally(what, where);
}

}  // namespace tw
