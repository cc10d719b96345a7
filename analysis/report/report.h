#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/profile/model_notes.h"
#include "analysis/simulator/simulation.h"
#include "arch/target.h"
#include "cost/runtime.h"
#include "ir/ops/sparse_encoding.h"
#include "netlist/netlist.h"
#include "netlist/timing/estimate.h"
#include "support/error.h"
#include "support/monitor.h"

namespace tw {

/// What a netlist does not say of itself. Any of it may be left out.
struct ReportNotes {
  struct Buffer {
    std::string to;  ///< The op that reads it.
    std::string why;
  };
  /// The program of a decoder that makes one token for each sequence. The page opens on it.
  struct Step {
    std::string program;
    std::int64_t batch = 1;
    double seconds = 0;
    double dram_limit_seconds = 0;
  };
  // Lower bounds, in cycles for each sample; 0 when unknown.
  double work_bound = 0;
  double search_bound = 0;
  std::vector<std::string> cut_reasons;  ///< By epoch.
  ModelNotes model;
  std::optional<Step> step;
  std::string advice;  ///< The JSON of `advise`, or empty.
  std::vector<Buffer> buffers;
  Problems warnings;
};

/// One netlist of a report. Its edges must be free of routing problems.
struct ReportSubject {
  std::string title;
  const Netlist* netlist = nullptr;
  const Platform* target = nullptr;
  ReportNotes notes;
  const Simulation* simulation = nullptr;  ///< Adds stalls and any deadlock; may be null.
  const Estimate* estimate = nullptr;      ///< Of the netlist, if it is known already.
};

/// One HTML file that needs no network, with `subjects` side by side.
[[nodiscard]] std::string render_report(std::span<const ReportSubject> subjects,
                                        const Monitor& monitor = {});

}  // namespace tw
