#include "support/error.h"

#include <fmt/core.h>

#include <utility>

namespace tw {
namespace {

std::string describe_all(const Problems& problems) {
  std::string text;
  for (const Problem& problem : problems) {
    if (!text.empty()) text += '\n';
    text += describe(problem);
  }
  return text;
}

}  // namespace

std::string describe(const Problem& problem, std::string_view label) {
  std::string text;
  if (!problem.file.empty()) {
    text = problem.line > 0 ? fmt::format("{}:{}: ", problem.file, problem.line)
                            : fmt::format("{}: ", problem.file);
  }
  text += fmt::format("{}[{}]: ", label, problem.rule);
  if (!problem.subject.empty()) text += problem.subject + "\n  ";
  text += problem.message;
  if (!problem.remedy.empty()) text += "\n  help: " + problem.remedy;
  return text;
}

Error::Error(Problems problems)
    : std::runtime_error(describe_all(problems)), problems_(std::move(problems)) {}

Error::Error(Problem problem) : Error(Problems{std::move(problem)}) {}

void fail_internally(std::string_view what, std::source_location where) {
  const std::string_view path = where.file_name();
  throw InternalError(fmt::format("internal error at {}:{}: {}",
                                  path.substr(path.find_last_of('/') + 1), where.line(), what));
}

}  // namespace tw
