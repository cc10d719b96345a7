#include "backends/metalium/steps.h"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

namespace tw::metalium {
namespace {

using tables::Word;

tables::Part part_of(std::span<const Tm> tms) {
  const auto spread = std::ranges::find(tms, TmKind::tile_broadcast, &Tm::kind);
  if (spread == tms.end()) return tables::kWhole;
  return spread->axis == Axis::r ? tables::kRow : tables::kColumn;
}

tables::Step function_step(const chip::Function& own, VectorMode mode) {
  const tables::Operation operation = operation_of(own).value();
  const Word parameter =
      operation == tables::kPower ? static_cast<Word>(own.exp) : std::bit_cast<Word>(own.slope);
  const tables::Part narrow = mode == VectorMode::r ? tables::kRow : tables::kColumn;
  return {operation, mode == VectorMode::rc ? tables::kWhole : narrow, parameter};
}

void add_relu(std::vector<tables::Step>& steps, const Attributes& attributes) {
  if (!attributes.has_relu()) return;
  steps.push_back({attributes.relu_mode == ReluMode::min ? tables::kReluMin : tables::kReluMax,
                   tables::kWhole, std::bit_cast<Word>(attributes.relu_threshold)});
}

/// Groups steps by what stays in dest, and gives each group's result a buffer.
class StepWriter {
 public:
  explicit StepWriter(const Op& op) : op_(op), values_(op.operands.size()) {
    for (Word operand = 0; operand < values_.size(); ++operand) values_[operand].buffer = operand;
  }

  void add(const SubOp& step) {
    const bool narrow = step.mblock.cols * step.ublock.cols < op_.blocking.block().cols;
    const bool goes_on = is_sfpu(step.kind) &&
                         step.operands[0].source.kind == Register::Kind::dest &&
                         values_.back().narrow == narrow;
    if (!goes_on) begin_group(step, narrow);
    std::vector<tables::Step>& functions = groups_.back().functions;
    if (const auto* own = step.kind.as<chip::Function>())
      functions.push_back(function_step(*own, step.attributes.vector));
    add_relu(functions, step.attributes);
    held_[{step.output.kind, step.output.index}] = values_.size() - 1;
  }

  StepList finish(const Attributes& outer) && {
    add_relu(groups_.back().functions, outer);
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      Group& group = groups_[index];
      Value& result = values_[op_.operands.size() + index];
      result.buffer = index + 1 == groups_.size() ? tables::kOutput : claim(result, index);
      group.first.a = input(group.a, index, true);
      group.first.b = input(group.b, index, group.b != group.a);
      group.first.result = result.buffer;
      group.first.functions = group.functions.size();
      list_.steps.push_back(group.first);
      list_.steps.insert(list_.steps.end(), group.functions.begin(), group.functions.end());
    }
    return std::move(list_);
  }

 private:
  /// An operand, or the result of a group.
  struct Value {
    bool narrow = false;
    bool lasts_the_row = false;  ///< It is narrow, and a wide step reads it.
    std::size_t last_reader = 0;
    Word buffer = 0;
  };

  struct Group {
    tables::Step first;
    std::size_t a = 0;
    std::size_t b = 0;
    std::vector<tables::Step> functions;
  };

  std::size_t read(Register source, bool narrow) {
    const bool external = source.kind == Register::Kind::input;
    const std::size_t id = external ? source.index : held_.at({source.kind, source.index});
    Value& value = values_[id];
    if (external) value.narrow = narrow;
    // A narrow step runs only on a row's first ublock, so a wide reader outlasts it.
    if (!narrow || !value.lasts_the_row) value.last_reader = groups_.size();
    value.lasts_the_row |= value.narrow && !narrow;
    return id;
  }

  void begin_group(const SubOp& step, bool narrow) {
    const Register first = step.operands.front().source;
    const bool transposed =
        first.kind == Register::Kind::input && transposes(op_.operands[first.index].tms);
    const tables::Operation load = transposed ? tables::kTranspose : tables::kCopy;
    Group group{
        .first = {.operation = is_binary(step.kind) ? operation_of(step.kind).value() : load,
                  .part = part_of(step.operands.back().tms),
                  .narrow = narrow},
        .a = read(first, narrow),
        .b = read(step.operands.back().source, narrow)};
    groups_.push_back(std::move(group));
    values_.push_back({.narrow = narrow});
  }

  Word claim(const Value& value, std::size_t group) {
    const auto tiles =
        static_cast<int>(value.narrow ? op_.blocking.ublock.rows : op_.blocking.ublock.area());
    std::size_t slot = 0;
    // What lasts the row shares with nothing, since earlier steps run again meanwhile.
    while (slot < busy_until_.size() &&
           (value.lasts_the_row || busy_until_[slot] >= group || list_.temporaries[slot] != tiles))
      ++slot;
    if (slot == busy_until_.size()) {
      busy_until_.emplace_back();
      list_.temporaries.push_back(tiles);
    }
    busy_until_[slot] = value.lasts_the_row ? groups_.size() : value.last_reader;
    return tables::kFirstTemporary + slot;
  }

  [[nodiscard]] tables::StepInput input(std::size_t id, std::size_t group, bool may_free) const {
    const Value& value = values_[id];
    const tables::Freeing last = value.lasts_the_row ? tables::kFreeAfterRow : tables::kFreeNow;
    return {value.buffer, value.narrow,
            may_free && value.last_reader == group ? last : tables::kKeep};
  }

  const Op& op_;
  std::vector<Value> values_;
  std::vector<Group> groups_;
  std::map<std::pair<Register::Kind, int>, std::size_t> held_;
  std::vector<std::size_t> busy_until_;
  StepList list_;
};

}  // namespace

tables::Kernel kernel_for(const Op& op) {
  if (op.kind.is<chip::SparseMatmul>()) return tables::kSparse;
  if (op.kind.product() != nullptr) return tables::kProduct;
  if (op.kind.is<chip::Reduce>()) return tables::kReduce;
  if (op.kind.is<chip::Splice>()) return tables::kSplice;
  return op.kind.is<chip::Embedding>() ? tables::kEmbedding : tables::kTilewise;
}

std::optional<tables::Operation> operation_of(const ChipOp& kind) {
  using enum OpKind;
  using namespace tables;
  static const std::map<OpKind, Operation> kOperations{{nop, kCopy},
                                                       {datacopy, kCopy},
                                                       {buffer, kCopy},
                                                       {add, kAdd},
                                                       {subtract, kSubtract},
                                                       {multiply, kMultiply},
                                                       {maximum, kMaximum},
                                                       {exp, kExp},
                                                       {log, kLog},
                                                       {sqrt, kSqrt},
                                                       {reciprocal, kReciprocal},
                                                       {sigmoid, kSigmoid},
                                                       {tanh, kTanh},
                                                       {square, kSquare},
                                                       {sine, kSine},
                                                       {cosine, kCosine},
                                                       {abs, kAbs},
                                                       {gelu, kGelu},
                                                       {gelu_derivative, kGeluDerivative},
                                                       {lrelu, kLeakyRelu},
                                                       {power, kPower}};
  const auto found = kOperations.find(kind.type());
  return found != kOperations.end() ? std::optional(found->second) : std::nullopt;
}

StepList steps_of(const EpochOp& whole) {
  const Op& op = *whole.op;
  if (kernel_for(op) != tables::kTilewise) {
    StepList list;
    if (const chip::Product* own = op.kind.product(); own != nullptr && own->sfpu_op)
      list.steps.push_back(function_step({*own->sfpu_op}, VectorMode::rc));
    add_relu(list.steps, op.attributes);
    return list;
  }
  StepWriter writer(op);
  if (whole.fused != nullptr) {
    for (const SubOp& step : std::views::join(whole.fused->schedules)) writer.add(step);
    return std::move(writer).finish(op.attributes);
  }
  SubOp only{.kind = op.kind,
             .mblock = op.blocking.mblock,
             .ublock = op.blocking.ublock,
             .attributes = op.attributes};
  for (const Operand& operand : op.operands)
    only.operands.push_back(
        {{Register::Kind::input, static_cast<int>(only.operands.size())}, operand.tms});
  writer.add(only);
  return std::move(writer).finish({});
}

}  // namespace tw::metalium
