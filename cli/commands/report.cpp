#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/output.h"
#include "compiler/report_files.h"
#include "support/files.h"

namespace tw {
namespace {

struct ReportArguments {
  std::vector<std::string> netlists;
  std::string output;
};

int run_report(const ReportArguments& arguments, const Invocation& invocation) {
  FileWriter file(arguments.output);
  const FileReport report = report_files(arguments.netlists, invocation.target,
                                         invocation.target_options, invocation.monitor);
  print_warnings(report.warnings);
  file.write(report.html);
  file.commit();
  if (invocation.json) {
    print_json({{"report", arguments.output}, {"deadlocks", report.deadlocks}});
  } else {
    const char* note = report.deadlocks ? "; it shows a deadlock" : "";
    static_cast<void>(std::fprintf(stderr, "wrote %s%s\n", arguments.output.c_str(), note));
  }
  return 0;
}

}  // namespace

void add_report_command(const AddCommand& add) {
  const auto arguments = std::make_shared<ReportArguments>();
  add("report", "Write a page that explains a mapping, or sets two side by side")
      .positional("NETLIST", arguments->netlists, "One or two netlists or compiled folders")
      .required("-o,--output", arguments->output, "The HTML file to write")
      .files([arguments] {
        return OwnFiles{.inputs = arguments->netlists, .output_files = {arguments->output}};
      })
      .run(
          [arguments](const Invocation& invocation) { return run_report(*arguments, invocation); });
}

}  // namespace tw
