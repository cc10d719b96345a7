#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tw {

inline constexpr std::string_view kAdviceFile = "advice.json";

/// The modelled pace of one mapping, and how far rounding moves its outputs.
struct Outcome {
  double rate = 0;     ///< In samples a second; for a decoder, in tokens.
  double latency = 0;  ///< In seconds, of a microbatch; for a decoder, of a step.
  std::optional<double> error;
};

/// The options that a change sets, as they are typed.
struct ChangedOptions {
  std::string target;
  std::optional<std::int64_t> microbatch;
  std::optional<std::int64_t> batch;  ///< Of a decoder.
  std::string format;
  std::string weight_format;
  std::string fidelity;
  bool approximate = false;

  /// Takes over whatever `other` sets.
  void join(const ChangedOptions& other);
  /// True when the outputs' values depend on it.
  [[nodiscard]] bool rounds() const;
};

/// Changes to the way in which a folder was compiled, each of which was compiled to find its gain.
struct Advice {
  struct Trial {
    ChangedOptions options;
    Outcome outcome;
    std::string refusal;      ///< Why it could not be compiled; then it has no outcome.
    bool inaccurate = false;  ///< It makes the error both large and much larger.
  };

  std::string model;
  std::string target;
  bool of_decoder = false;
  /// The model could not be read, so the folder's netlist was rebalanced in its place.
  bool rebalanced = false;
  Outcome baseline;
  std::int64_t samples = 0;    ///< On which errors were measured.
  std::vector<Trial> changes;  ///< Those that gain, in the order in which to consider them.
  std::vector<Trial> in_vain;  ///< The others.
  std::vector<std::string> notes;

  [[nodiscard]] double gain(const Trial& trial) const { return trial.outcome.rate / baseline.rate; }
};

/// What to add to the command that compiled the folder or, if `rebalanced`, to `rebalance`.
[[nodiscard]] std::string flags_of(const ChangedOptions& options, bool rebalanced);
/// The text of the overrides file with which `rebalance` changes precision, or empty.
[[nodiscard]] std::string overrides_for_rebalance(const ChangedOptions& options);

[[nodiscard]] nlohmann::ordered_json advice_json(const Advice& advice);
[[nodiscard]] std::string advice_text(const Advice& advice);

}  // namespace tw
