#include "analysis/simulator/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "analysis/simulator/describe.h"
#include "support/files.h"

namespace tw {
namespace {

/// Names come from the user's files, and need not be UTF-8.
std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class TraceWriter {
 public:
  TraceWriter(const std::string& path, double clock_hz)
      : file_(path), nanoseconds_per_cycle_(1e9 / clock_hz) {}

  void add(const SimulatedEpoch& epoch) {
    // Processes and threads share one space of ids, as on Linux.
    process_ = ++track_;
    name_track("process", epoch.name, process_);
    next_track("epoch");
    span("epoch switch", start_, start_ + epoch.switch_time.real());
    start_ += epoch.switch_time.real();
    span("prologue", start_, start_ + epoch.prologue.real());
    start_ += epoch.prologue.real();
    if (epoch.skipped.count > 0) {
      const double at = start_ + epoch.skipped.at;
      span(fmt::format("steady state: {} inputs not simulated", epoch.skipped.count), at,
           at + epoch.skipped.cycles);
    }
    for (const SimulatedOp& op : epoch.ops) add(op, epoch.skipped);
    start_ += epoch.pipeline.real();
    file_.write(std::exchange(text_, {}));
  }

  void finish() {
    file_.write(text_ + "\n]}\n");
    file_.commit();
  }

 private:
  void add(const SimulatedOp& op, const SkippedInputs& skipped) {
    next_track(op.name);
    for (const Span& stretch : op.spans) {
      const auto part = [&](double begin, double end, bool after_skip) {
        std::string args =
            fmt::format(R"("input":{})", stretch.input + (after_skip ? skipped.count : 0));
        if (stretch.operand >= 0)
          args += R"(,"waits_for":)" + json_string(op.operands[stretch.operand]);
        const double offset = start_ + (after_skip ? skipped.cycles : 0);
        span(name_of(stretch.activity), offset + begin, offset + end, args);
      };
      part(stretch.begin, std::min(stretch.end, skipped.at), false);
      part(std::max(stretch.begin, skipped.at), stretch.end, true);
    }
  }

  void next_track(const std::string& name) {
    ++track_;
    name_track("thread", name, track_);
  }

  /// `kind` is `process` or `thread`.
  void name_track(std::string_view kind, const std::string& name, int position) {
    event(
        fmt::format(R"("ph":"M","name":"{}_name","args":{{"name":{}}})", kind, json_string(name)));
    event(fmt::format(R"("ph":"M","name":"{}_sort_index","args":{{"sort_index":{}}})", kind,
                      position));
  }

  /// Both ends are rounded to nanoseconds, since Perfetto drops spans that overlap.
  void span(std::string_view name, double begin, double end, std::string_view args = {}) {
    const double from = std::round(begin * nanoseconds_per_cycle_);
    const double to = std::round(end * nanoseconds_per_cycle_);
    if (to <= from) return;
    event(fmt::format(R"("ph":"X","name":"{}","ts":{:.3f},"dur":{:.3f},"args":{{{}}})", name,
                      from / 1e3, (to - from) / 1e3, args));
  }

  void event(const std::string& fields) {
    text_ += fmt::format(R"({}{{"pid":{},"tid":{},{}}})", std::exchange(separator_, ",\n"),
                         process_, track_, fields);
  }

  FileWriter file_;
  double nanoseconds_per_cycle_;
  std::string text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
  std::string_view separator_ = "\n";
  double start_ = 0;
  int process_ = 0;
  int track_ = 0;
};

}  // namespace

void write_trace(const Simulation& simulation, const std::string& path) {
  TraceWriter writer(path, simulation.clock_hz);
  for (const SimulatedEpoch& epoch : simulation.epochs) writer.add(epoch);
  writer.finish();
}

}  // namespace tw
