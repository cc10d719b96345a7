#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/source_line.h"
#include "support/words.h"

namespace tw {

/// A literal, or a variable with its `$`. Booleans are 0 and 1.
struct ProgramValue {
  std::string variable;  ///< Empty for a literal.
  std::int64_t literal = 0;

  bool operator==(const ProgramValue&) const = default;
};

/// How one run of a graph treats one queue. Absent keys stay absent, because rules tell them
/// from zeros.
struct QueueSetting {
  std::string queue;
  std::optional<ProgramValue> prologue;
  std::optional<ProgramValue> epilogue;
  std::optional<ProgramValue> zero;
  std::optional<ProgramValue> read_only;
  std::optional<ProgramValue> rd_ptr_local;
  std::optional<ProgramValue> rd_ptr_global;
  std::optional<ProgramValue> wr_ptr_global;
  std::optional<ProgramValue> rd_ptr_autoinc;
  std::optional<ProgramValue> global_rdptr_autoinc;
  std::optional<ProgramValue> global_wrptr_autoinc;
  SourceLine line;

  bool operator==(const QueueSetting&) const = default;
};

using SettingField = std::optional<ProgramValue> QueueSetting::*;
inline constexpr auto kSettingKeys = std::to_array<std::pair<std::string_view, SettingField>>({
    {"prologue", &QueueSetting::prologue},
    {"epilogue", &QueueSetting::epilogue},
    {"zero", &QueueSetting::zero},
    {"read_only", &QueueSetting::read_only},
    {"rd_ptr_local", &QueueSetting::rd_ptr_local},
    {"rd_ptr_global", &QueueSetting::rd_ptr_global},
    {"wr_ptr_global", &QueueSetting::wr_ptr_global},
    {"rd_ptr_autoinc", &QueueSetting::rd_ptr_autoinc},
    {"global_rdptr_autoinc", &QueueSetting::global_rdptr_autoinc},
    {"global_wrptr_autoinc", &QueueSetting::global_wrptr_autoinc},
});

/// `param`, `var` or `staticvar`.
struct Declare {
  enum class Scope : std::uint8_t { param, local, persistent };
  struct Variable {
    std::string name;
    std::int64_t initial = 0;

    bool operator==(const Variable&) const = default;
  };
  Scope scope = Scope::local;
  std::vector<Variable> variables;

  bool operator==(const Declare&) const = default;
};

constexpr auto words_of(Declare::Scope) { return word_list("param", "var", "staticvar"); }

/// `varinst`.
struct Assign {
  enum class Operation : std::uint8_t { set, add, mul, inc, incwrap };
  std::string variable;
  Operation operation = Operation::set;
  std::vector<ProgramValue> arguments;

  bool operator==(const Assign&) const = default;
};

constexpr auto words_of(Assign::Operation) {
  return word_list("set", "add", "mul", "inc", "incwrap");
}

struct Loop {
  ProgramValue count;

  bool operator==(const Loop&) const = default;
};

struct EndLoop {
  bool operator==(const EndLoop&) const = default;
};

struct AllocateQueues {
  std::vector<std::string> queues;

  bool operator==(const AllocateQueues&) const = default;
};

struct DeallocateQueues {
  std::vector<std::string> queues;

  bool operator==(const DeallocateQueues&) const = default;
};

struct Execute {
  std::string graph;
  std::vector<QueueSetting> settings;

  bool operator==(const Execute&) const = default;
};

struct Instruction {
  std::variant<Declare, Assign, Loop, EndLoop, AllocateQueues, DeallocateQueues, Execute> action;
  SourceLine line;

  bool operator==(const Instruction&) const = default;
};

struct Program {
  std::string name;
  std::vector<Instruction> instructions;
  SourceLine line;

  bool operator==(const Program&) const = default;
};

}  // namespace tw
