#include "compiler/driver/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

constexpr int kMaxThreads = 256;

std::optional<DataFormat> parse_float_format(std::string_view name) {
  const std::optional<DataFormat> format = parse_data_format(chip_format_name(name));
  return format && *format <= DataFormat::Bfp2_b && *format != DataFormat::Tf32 ? format
                                                                                : std::nullopt;
}

std::optional<Policy> parse_policy(std::string_view name) {
  for (const Policy policy : {Policy::optimal, Policy::ribbon}) {
    if (equal_ignoring_case(name, name_of(policy))) return policy;
  }
  return std::nullopt;
}

std::optional<Memory> parse_memory(std::string_view name) {
  if (equal_ignoring_case(name, "dram")) return Memory::dram;
  return equal_ignoring_case(name, "host") ? std::optional(Memory::host) : std::nullopt;
}

}  // namespace

bool is_builtin_target(const std::string& spec) {
  return std::ranges::any_of(builtin_target_names(), [&](const std::string& name) {
    return equal_ignoring_case(name, spec);
  });
}

std::string chip_format_name(std::string_view name) {
  for (const auto& [alias, format] : {std::pair{"float32", DataFormat::Float32},
                                      {"float16", DataFormat::Float16},
                                      {"bfloat16", DataFormat::Float16_b},
                                      {"bfloat8_b", DataFormat::Bfp8_b},
                                      {"bfloat4_b", DataFormat::Bfp4_b}}) {
    if (equal_ignoring_case(name, alias)) return std::string(name_of(format));
  }
  return std::string(name);
}

std::string_view name_of(Policy policy) { return policy == Policy::optimal ? "optimal" : "ribbon"; }

std::optional<ErrorBudget> error_budget(std::optional<double> max_error,
                                        std::optional<Arrays> calibration) {
  if (!max_error && !calibration) return std::nullopt;
  if (!max_error || !calibration) {
    throw BadInput({.rule = "bad-argument",
                    .message = "a maximum error and calibration samples go together",
                    .remedy = "give both, as in --max-error 0.05 --calibration samples.npz"});
  }
  if (!std::isfinite(*max_error) || *max_error <= 0) {
    throw BadInput({.rule = "bad-argument",
                    .message = fmt::format("the maximum error must be a positive fraction, such as "
                                           "0.05, not {}",
                                           *max_error)});
  }
  return ErrorBudget{*max_error, std::make_shared<const Arrays>(std::move(*calibration))};
}

CompileOptions parse_options(const OptionWords& words) {
  Problems problems;
  const auto reject = [&problems](const char* option, const std::string& given,
                                  const std::string& expected) {
    problems.push_back(
        {.rule = "bad-argument",
         .message = fmt::format("the {} must be {}, not '{}'", option, expected, given)});
  };
  const auto read_word = [&](const char* option, const std::string& word, const auto& parse,
                             const char* expected, auto& into) {
    if (word.empty()) return;
    if (const auto value = parse(word)) {
      into = *value;  // NOLINT(bugprone-optional-value-conversion): only some are optional.
    } else {
      reject(option, word, expected);
    }
  };
  const auto read_count = [&](const char* option, std::optional<std::int64_t> count, int most,
                              auto& into) {
    if (!count) return;
    if (*count >= 1 && *count <= most) {
      into = static_cast<int>(*count);
    } else {
      reject(option, std::to_string(*count), fmt::format("from 1 to {}", most));
    }
  };

  constexpr const char* kFormats =
      "one of Float32, Float16, Float16_b, Bfp8, Bfp8_b, Bfp4, Bfp4_b, Bfp2 and Bfp2_b, "
      "or bfloat16, bfloat8_b or bfloat4_b";
  CompileOptions options;
  options.precision.approximate = words.approximate;
  read_word("format", words.format, parse_float_format, kFormats, options.precision.format);
  read_word("weight format", words.weight_format, parse_float_format, kFormats,
            options.precision.weight_format);
  read_word("fidelity", words.fidelity, parse_fidelity, "one of LoFi, HiFi2, HiFi3 and HiFi4",
            options.precision.fidelity);
  read_word("policy", words.policy, parse_policy, "optimal or ribbon", options.policy);
  read_word("input memory", words.input_memory, parse_memory, "dram or host",
            options.memories.inputs);
  read_word("output memory", words.output_memory, parse_memory, "dram or host",
            options.memories.outputs);
  read_count("microbatch", words.microbatch, kMaxMicrobatch, options.microbatch);
  read_count("number of threads", words.threads, kMaxThreads, options.threads);
  if (!problems.empty()) throw BadInput(std::move(problems));
  return options;
}

}  // namespace tw
