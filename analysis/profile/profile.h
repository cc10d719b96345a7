#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "analysis/profile/model_notes.h"
#include "netlist/timing/estimate.h"

namespace tw {

/// Where the estimated time and the memory of a netlist go, in the model's terms. Every list has
/// its largest entry first, and every share is a fraction of the whole time.
struct Profile {
  struct Part {
    std::string name;
    double share = 0;
    std::string mostly;  ///< The chip op that takes over half of a kind's time, if it is another.
  };
  /// Epochs that have the same kind of limiter, and spend most on the same op of some layer.
  struct LikeEpochs {
    std::vector<int> epochs;  ///< Among those of the netlist, the longest first.
    double share = 0;
    std::string heaviest;
    std::string limiter;  ///< Of the longest.
  };
  /// Tensors of one size that play the same part in several layers.
  struct LikeTensors {
    std::string name;
    int count = 0;
    double bytes = 0;    ///< Of each; of a result, for one sample.
    double traffic = 0;  ///< The bytes of them all that are read and written for one sample.
    std::optional<double> padding;
  };

  std::vector<std::string> findings;  ///< The main causes, a sentence each.
  std::vector<Part> kinds;
  std::vector<Part> modules;
  std::vector<LikeEpochs> epochs;
  std::vector<LikeTensors> tensors;
  double dram_traffic = 0;             ///< In bytes, for one sample.
  std::vector<std::int64_t> channels;  ///< The bytes taken of each DRAM channel, chip by chip.
  std::int64_t channel_size = 0;
  std::string program;  ///< The one that was counted, or empty for all.
};

/// `estimate` is that of `netlist`. With a `program`, only its epochs and their tensors count.
[[nodiscard]] Profile profile(const Netlist& netlist, const Estimate& estimate,
                              const Target& target, const ModelNotes& notes,
                              const std::string& program, RouteCache& cache);

/// Long lists are cut to their largest entries, but every epoch is there.
[[nodiscard]] nlohmann::ordered_json profile_json(const Profile& profile);
/// The same, shorter still, for a terminal.
[[nodiscard]] std::string profile_text(const Profile& profile);

}  // namespace tw
