#include "analysis/report/report.h"

#include <nlohmann/json.hpp>
#include <string_view>

#include "analysis/report/report_data.h"
#include "support/embedded_file.h"

namespace tw {

std::span<const EmbeddedFile> report_page_files();

namespace {

std::string page_files_ending_in(std::string_view suffix) {
  std::string text;
  for (const EmbeddedFile& file : report_page_files()) {
    if (file.path.ends_with(suffix)) text += file.text;
  }
  return text;
}

/// With no `<` in it, no name can close the script element that holds it.
std::string script_safe(const nlohmann::json& data) {
  std::string text;
  for (const char letter : data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

void fill_in(std::string& page, std::string_view marker, const std::string& text) {
  page.replace(page.find(marker), marker.size(), text);
}

}  // namespace

std::string render_report(std::span<const ReportSubject> subjects, const Monitor& monitor) {
  nlohmann::json data = nlohmann::json::array();
  for (const ReportSubject& subject : subjects) data.push_back(report_data(subject, monitor));
  std::string page = page_files_ending_in(".html");
  fill_in(page, "/* style */", page_files_ending_in(".css"));
  fill_in(page, "/* script */", page_files_ending_in(".js"));
  // Last, since a name may look like a marker.
  fill_in(page, "/* data */", script_safe(data));
  return page;
}

}  // namespace tw
