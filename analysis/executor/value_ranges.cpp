#include "analysis/executor/value_ranges.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "support/hash.h"

namespace tw::executor {
namespace {

constexpr float kAddendScale = 1.0F / 8;
constexpr float kExponentScale = 1.0F / 16;

/// One arithmetic step of the netlist, or a queue that the host fills.
struct Term {
  OpKind kind = OpKind::nop;
  std::vector<int> inputs;
  const Queue* queue = nullptr;
  std::uint64_t digest = 0;  ///< Equal for terms that compute the same.
  /// A queue that the host fills, or one spread over its tiles by a product with another.
  bool given = false;

  // What its readers ask of it.
  bool positive = false;
  bool in_exponent = false;
  bool added = false;
  bool used_otherwise = false;
  bool damps_exponent = false;
  int inner_tiles = 0;  ///< The longest sum of products that it weights.

  [[nodiscard]] bool is_addend() const { return added && !used_otherwise; }
};

/// A term as one op reads it.
struct Reading {
  int term = 0;
  Extent size;  ///< In tiles: the larger of before and after its TMs, less any padding.
};

/// The netlist as one expression, with its fused ops opened and its copies left out.
class Expression {
 public:
  explicit Expression(const std::vector<Epoch>& epochs) {
    for (const Epoch& epoch : epochs) {
      for (const EpochOp& op : epoch.ops) add(op);
    }
    for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) pass_demands_back(*term);
  }

  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }

 private:
  void add(const EpochOp& op) {
    std::vector<Reading> operands;
    for (std::size_t index = 0; index < op.sources.size(); ++index) {
      operands.push_back(reading_of(op.sources[index], op.op->operands[index].tms));
    }
    const Attributes& attributes = op.op->attributes;
    const int result = op.fused != nullptr ? add_fused(*op.fused, operands)
                                           : add_step(op.op->kind, attributes, operands);
    const int rectified = op.fused != nullptr ? with_relu(result, attributes) : result;
    term_of_op_[op.op->name] = rectified;
  }

  Reading reading_of(const Source& source, Tms tms) {
    std::erase_if(tms, [](const Tm& tm) { return tm.kind == TmKind::pad; });
    const TileShape shape = source.blocking().shape();
    const Extent before = transposes(tms) ? shape.slice().transposed() : shape.slice();
    const TileShape after = shape_after(shape, tms).value_or(shape);
    const Extent size{std::max(before.rows, after.rows), std::max(before.cols, after.cols)};
    const auto producer =
        term_of_op_.find(source.op != nullptr ? source.op->name : source.queue->input);
    if (producer != term_of_op_.end()) return {producer->second, size};
    const auto [leaf, is_new] = term_of_queue_.try_emplace(source.queue, terms_.size());
    if (is_new) {
      terms_.push_back(
          {.queue = source.queue, .digest = Hasher().add(terms_.size()).digest(), .given = true});
    }
    return {leaf->second, size};
  }

  int add_fused(const FusedOp& definition, const std::vector<Reading>& operands) {
    std::map<std::pair<Register::Kind, int>, Reading> registers;
    for (int input = 0; input < std::ssize(operands); ++input) {
      registers[{Register::Kind::input, input}] = operands[input];
    }
    int latest = add_term(OpKind::nop, {});
    for (const std::vector<SubOp>& schedule : definition.schedules) {
      for (const SubOp& sub : schedule) {
        std::vector<Reading> inputs;
        for (const SubOperand& operand : sub.operands) {
          const auto found = registers.find({operand.source.kind, operand.source.index});
          if (found != registers.end()) inputs.push_back(found->second);
        }
        latest = add_step(sub.kind, sub.attributes, inputs);
        registers[{sub.output.kind, sub.output.index}] = {latest};
      }
    }
    return latest;
  }

  int add_step(const ChipOp& op, const Attributes& attributes,
               const std::vector<Reading>& operands) {
    std::vector<int> inputs;
    for (const Reading& operand : operands) inputs.push_back(operand.term);
    if (op.product() != nullptr && inputs.size() >= 2)
      return with_relu(add_matmul(op, operands), attributes);
    OpKind kind = op.type();
    if (kind == OpKind::multiply && inputs.size() == 2 &&
        terms_[inputs[0]].digest == terms_[inputs[1]].digest) {
      kind = OpKind::square;
    }
    if (kind == OpKind::power && op.get<chip::Function>().exp % 2 == 0) kind = OpKind::square;
    const bool copies = is_copy(kind) && inputs.size() == 1;
    return with_relu(copies ? inputs[0] : add_term(kind, std::move(inputs)), attributes);
  }

  int add_matmul(const ChipOp& op, const std::vector<Reading>& operands) {
    const chip::Product& own = *op.product();
    const bool sparse = op.is<chip::SparseMatmul>();
    const Reading& left = operands[0];
    const Reading& right = operands[1];
    const bool weights_on_right = is_host(right.term) && !sparse;
    const int inner = weights_on_right ? right.size.rows : sparse ? 1 : left.size.cols;
    Term& weights = terms_[weights_on_right ? right.term : left.term];
    weights.inner_tiles = std::max(weights.inner_tiles, inner);
    int result = add_term(op.type(), {left.term, right.term});
    terms_[result].given = left.size.cols == 1 && is_given(left.term) && is_given(right.term);
    const std::size_t bias = sparse ? 3 : 2;
    if (own.bias && bias < operands.size()) {
      result = add_term(OpKind::add, {result, operands[bias].term});
    }
    return own.sfpu_op ? add_term(*own.sfpu_op, {result}) : result;
  }

  /// Like `abs`, a ReLU needs nothing of its operand to give no negative number.
  int with_relu(int term, const Attributes& attributes) {
    return attributes.relu_mode == ReluMode::none ? term : add_term(OpKind::abs, {term});
  }

  int add_term(OpKind kind, std::vector<int> inputs) {
    Hasher hasher;
    hasher.add(kind, inputs.size());
    for (const int input : inputs) hasher.add(terms_[input].digest);
    terms_.push_back({.kind = kind, .inputs = std::move(inputs), .digest = hasher.digest()});
    return static_cast<int>(terms_.size()) - 1;
  }

  [[nodiscard]] bool is_given(int term) const { return terms_[term].given; }
  [[nodiscard]] bool is_host(int term) const { return terms_[term].queue != nullptr; }

  [[nodiscard]] bool needs_positive(const Term& term, std::size_t operand) const {
    switch (term.kind) {
      case OpKind::sqrt:
      case OpKind::log:
      case OpKind::reciprocal:
        return true;
      case OpKind::exp:
      case OpKind::sigmoid:
      case OpKind::square:
      case OpKind::abs:
      case OpKind::cosine:
        return false;
      case OpKind::subtract:
        return term.positive && operand == 0 && is_host(term.inputs[0]);
      default:
        return term.positive;
    }
  }

  void pass_demands_back(const Term& term) {
    const auto given = [this](int input) { return is_given(input); };
    const bool all_given = std::ranges::all_of(term.inputs, given);
    const bool sums = term.kind == OpKind::add || term.kind == OpKind::subtract;
    for (std::size_t operand = 0; operand < term.inputs.size(); ++operand) {
      Term& input = terms_[term.inputs[operand]];
      input.positive = input.positive || needs_positive(term, operand);
      const bool added = sums ? !all_given || (term.positive && operand == 1)
                              : term.given && term.is_addend() && operand == 1;
      (added ? input.added : input.used_otherwise) = true;
    }
    if (term.kind != OpKind::exp && !term.in_exponent) return;
    // The nearest given factor keeps an exponent small, and the demand ends there.
    const auto factor = std::find_if(term.inputs.rbegin(), term.inputs.rend(), given);
    if ((term.kind == OpKind::multiply || term.kind == OpKind::matmul) &&
        factor != term.inputs.rend()) {
      terms_[*factor].in_exponent = terms_[*factor].damps_exponent = true;
    } else {
      for (const int input : term.inputs) terms_[input].in_exponent = true;
    }
  }

  std::vector<Term> terms_;
  std::unordered_map<std::string_view, int> term_of_op_;
  std::unordered_map<const Queue*, int> term_of_queue_;
};

ValueRange range_of(const Term& term) {
  float scale = 1;
  if (term.inner_tiles > 0) {
    // A sum of products keeps its operand's mean if the weights are positive, else its variance.
    const float count = static_cast<float>(term.inner_tiles) * kTileSide;
    scale = term.positive ? 1 / count : std::sqrt(3 / count);
  }
  if (term.is_addend()) scale *= kAddendScale;
  if (term.damps_exponent) scale *= kExponentScale;
  return {term.positive ? scale / 2 : -scale, scale};
}

}  // namespace

std::map<const Queue*, ValueRange> value_ranges(const std::vector<Epoch>& epochs) {
  const Expression expression(epochs);
  std::map<const Queue*, ValueRange> ranges;
  for (const Term& term : expression.terms()) {
    if (term.queue != nullptr) ranges[term.queue] = range_of(term);
  }
  return ranges;
}

}  // namespace tw::executor
