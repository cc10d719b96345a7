#include "cli/output.h"

#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

namespace tw {
namespace {

// Not fmt::print: that throws on a closed pipe, and these run while a failure is being handled.
void write_line(std::FILE* stream, std::string text) {
  text += '\n';
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stream));
}

}  // namespace

void print_json(const nlohmann::ordered_json& value) {
  // Names come from the user's files, and need not be UTF-8.
  write_line(stdout, value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_failure(const Problems& problems, bool json) {
  for (const Problem& problem : problems) write_line(stderr, describe(problem));
  if (json) print_json({{"problems", problems_json(problems)}});
}

void print_warnings(const Problems& problems, std::string_view label) {
  for (const Problem& problem : problems) write_line(stderr, describe(problem, label));
}

}  // namespace tw
