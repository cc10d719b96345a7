#include "analysis/executor/doubts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "analysis/executor/error_sketch.h"
#include "analysis/executor/host_bindings.h"
#include "support/npy.h"

namespace tw::executor {
namespace {

using Floats = std::span<const float>;

Floats floats_of(const Array& array) { return std::get<Array::Floats>(array.values); }

bool is_finite(float value) { return std::isfinite(value); }

/// How far one output, or one sample of it, lies from the exact one.
struct Distance {
  Distance(Floats found, Floats exact, bool is_whole) : whole(is_whole) {
    for (std::size_t at = 0; at < exact.size(); ++at) {
      const double gap = double{found[at]} - exact[at];
      if (whole) {
        difference += std::round(found[at]) != std::round(exact[at]) ? 1 : 0;
      } else if (std::abs(exact[at]) < kLeastMaskInOutput) {
        difference += std::isnan(gap) ? INFINITY : gap * gap;
        scale += double{exact[at]} * exact[at];
      } else if (found[at] != exact[at] && !(std::abs(gap) < std::abs(exact[at]) / 2)) {
        difference = INFINITY;
      }
    }
  }

  [[nodiscard]] double relative() const {
    return difference == 0 ? 0 : std::sqrt(difference / scale);
  }
  [[nodiscard]] bool is_far() const {
    return whole ? difference > 0 : relative() > kMostSilentError;
  }

  bool whole;
  double difference = 0;  ///< A sum of squares, or the count of integers that differ.
  double scale = 0;
};

/// `netlist` with every real number in `format`. It need not fit a chip to be run.
Netlist in_format(Netlist netlist, DataFormat format, Fidelity fidelity, bool wide_accumulation) {
  using enum DataFormat;
  const auto change = [](DataFormat& own, DataFormat to) {
    if (exponent_bits(own) > 0) own = to;
  };
  const DataFormat sums = format == Float32 && !wide_accumulation ? Float16_b : format;
  for (Queue& queue : netlist.queues) change(queue.format, format);
  for (OpGraph& graph : netlist.graphs) {
    for (Op& op : graph.ops) {
      for (Operand& operand : op.operands) change(operand.format, format);
      change(op.out_format, format);
      change(op.intermed_format, sums);
      // Lowering gives long sums 32 bits where it can.
      const bool is_long = op.kind.is<chip::Matmul>() && op.attributes.m_k * op.attributes.u_kt > 2;
      change(op.acc_format, is_long && wide_accumulation && format == Float16_b ? Float32 : sums);
      op.fidelity = std::max(op.fidelity, fidelity);
    }
  }
  return netlist;
}

/// True when Buda would compute some function of `netlist` from a table, or in its quick form.
bool approximates(const Netlist& netlist) {
  const auto is_table = [](const ChipOp& kind) {
    return kind == OpKind::gelu || kind == OpKind::tanh || kind == OpKind::sigmoid ||
           (kind.product() != nullptr && kind.product()->sfpu_op);
  };
  for (const OpGraph& graph : netlist.graphs) {
    for (const Op& op : graph.ops) {
      if (op.attributes.approximate_mode || is_table(op.kind)) return true;
    }
  }
  return std::ranges::any_of(netlist.fused_ops, [&](const auto& entry) {
    return std::ranges::any_of(std::views::join(entry.second.schedules), is_table, &SubOp::kind);
  });
}

/// Runs one sample again, for one output, to see what went wrong with it.
class Inquiry {
 public:
  Inquiry(const ModelRun& model, std::string output, std::int64_t sample)
      : model_(model), output_(std::move(output)), package_(model.package) {
    std::erase_if(package_.host.outputs,
                  [&](const HostBinding& binding) { return binding.name != output_; });
    // With state, the samples before it are part of the cause.
    const std::int64_t count = package_.host.state.empty() ? 1 : sample + 1;
    for (const HostBinding& binding : with_queues(package_.host.inputs)) {
      Dims shape = binding.shape;
      if (count > 1) shape.insert(shape.begin(), count);
      const Array& all = model.inputs.at(binding.name);
      const std::int64_t size = element_count(binding.shape);
      std::visit(
          [&]<class Values>(const Values& values) {
            const auto end = values.begin() + ((sample + 1) * size);
            inputs_[binding.name] = {shape, all.dtype, Values(end - (count * size), end)};
          },
          all.values);
    }
    RunResult measured = run(package_, {.exact = true, .measure_errors = true});
    exact_ = std::move(measured.outputs.at(output_));
    errors_ = std::move(measured.errors);
  }

  /// Completes the warning that the output is not finite.
  [[nodiscard]] Problem explain_infinity(Problem problem) const {
    const auto first = std::ranges::find(errors_, false, &OpError::finite);
    if (first == errors_.end()) {
      problem.message += "; a mask shows in it, or a number that its format takes for one";
      problem.remedy = "if the model has no infinity there, compile with a format that ends in _b";
      return problem;
    }
    const bool by_rounding = std::ranges::all_of(floats_of(exact_), is_finite);
    problem.subject = first->op;
    problem.message = fmt::format("output {}: {}. This op is the first to hold such a value, {}",
                                  output_, problem.message,
                                  by_rounding ? "and rounding is the cause" : "with --exact too");
    problem.remedy = by_rounding ? cure()
                                 : "keep the inputs finite, and this op's operand within its "
                                   "domain, as by a clip: one NaN can spread to its whole tile";
    return problem;
  }

  [[nodiscard]] Problem explain_error(const Distance& distance, std::size_t size) const {
    std::string message =
        distance.whole
            ? fmt::format("{} of the {} values of output {} differ from those of --exact",
                          distance.difference, size, output_)
            : fmt::format("output {} is {:.3g}% off that of --exact", output_,
                          100 * distance.relative());
    if (errors_.empty()) return {"inaccurate-output", output_, message, cure()};
    // Past 100%, an error says nothing more about where it came from.
    const auto growth = [](const OpError& op) {
      return std::min(op.total, 1.0) - std::min(op.brought, 1.0);
    };
    const OpError& op = *std::ranges::max_element(errors_, {}, growth);
    constexpr double kShortRange = 0x1p17;
    if (exponent_bits(op.format) < exponent_bits(DataFormat::Float32) &&
        op.largest >= kShortRange) {
      message += fmt::format("; this op's values reach {:.3g}, beyond the range of {}", op.largest,
                             name_of(op.format));
    } else if (2 * op.own >= growth(op)) {
      message += fmt::format("; this op adds the most, {:.3g}%, by rounding in {} at {}",
                             100 * op.own, name_of(op.format), name_of(op.fidelity));
    } else {
      message += fmt::format(
          "; this op magnifies the rounding of its operands, from {:.3g}% to "
          "{:.3g}%",
          100 * op.brought, 100 * op.total);
    }
    return {"inaccurate-output", op.op, std::move(message), cure()};
  }

 private:
  [[nodiscard]] RunResult run(const Package& package, RunOptions options) const {
    options.threads = model_.options.threads;
    options.monitor = model_.options.monitor;
    if (!options.numerics) options.numerics = model_.options.numerics;
    return model_.run(package, inputs_, options);
  }

  [[nodiscard]] Distance distance_of(const Package& package, const RunOptions& options) const {
    return {floats_of(run(package, options).outputs.at(output_)), floats_of(exact_),
            !is_float_dtype(exact_.dtype)};
  }

  /// The narrowest formats that, when tried, bring the output close.
  [[nodiscard]] std::string cure() const {
    using enum DataFormat;
    RunOptions options{.numerics = model_.options.numerics};
    std::string accurate;
    if (options.numerics && options.numerics->has_tables() && approximates(package_.netlist)) {
      // Metalium's functions stand in for those that lowering would build.
      options.numerics->functions = FunctionSet::metalium;
      accurate = " without --approximate";
      if (const Distance left = distance_of(package_, options); !left.is_far()) {
        return fmt::format("compile{}; accurate functions leave about {:.2g}% on the worst sample",
                           accurate, 100 * left.relative());
      }
    }
    for (const auto& [format, fidelity] : {std::pair{Float16_b, Fidelity::HiFi3},
                                           {Float16, Fidelity::HiFi4},
                                           {Float32, Fidelity::HiFi4}}) {
      Package wider = package_;
      wider.netlist =
          in_format(std::move(wider.netlist), format, fidelity, model_.options.wide_accumulation);
      if (wider.netlist == package_.netlist) continue;
      const Distance left = distance_of(wider, options);
      if (left.is_far()) continue;
      return fmt::format(
          "compile{3} with --format {0} --weight-format {0} --fidelity {1}, which "
          "leaves about {2:.2g}% on the worst sample",
          name_of(format), name_of(fidelity), 100 * left.relative(), accurate);
    }
    return "no format of this chip is enough, since the output rests on small differences; change "
           "the model there, or compute that part outside it";
  }

  const ModelRun& model_;
  std::string output_;
  Package package_;
  Arrays inputs_;
  Array exact_;
  std::vector<OpError> errors_;
};

std::int64_t sample_size(const Package& package, const std::string& output) {
  return element_count(std::ranges::find(package.host.outputs, output, &HostBinding::name)->shape);
}

std::int64_t worst_sample(Floats found, Floats exact, bool whole, std::int64_t size) {
  std::vector<double> differences;
  for (std::int64_t first = 0; first < std::ssize(found); first += size) {
    differences.push_back(
        Distance(found.subspan(first, size), exact.subspan(first, size), whole).difference);
  }
  return std::ranges::max_element(differences) - differences.begin();
}

}  // namespace

std::optional<Problem> not_finite(const std::string& name, const Array& array) {
  const auto* values = std::get_if<Array::Floats>(&array.values);
  if (values == nullptr) return std::nullopt;
  const auto count = std::ssize(*values) - std::ranges::count_if(*values, is_finite);
  if (count == 0) return std::nullopt;
  return Problem{
      .rule = "not-finite",
      .subject = name,
      .message = fmt::format("{} of its {} values are not finite", count, values->size())};
}

Problems doubts_about(const Arrays& outputs, const ModelRun& model) {
  const RunOptions& options = model.options;
  RunResult exact;
  if (options.verify && !options.exact) {
    exact = model.run(model.package, model.inputs,
                      {.exact = true, .threads = options.threads, .monitor = options.monitor});
  }
  Problems doubts;
  for (const auto& [name, array] : outputs) {
    const Floats found = floats_of(array);
    const std::int64_t size = sample_size(model.package, name);
    std::optional<Problem> problem = not_finite(name, array);
    Floats spoilt = found;
    if (!problem && exact.outputs.contains(name)) {
      // The chip makes no NaN, and its reciprocal of 0 is finite.
      problem = not_finite(name, exact.outputs.at(name));
      if (problem) problem->message += " with --exact, though the chip gives numbers there";
      spoilt = floats_of(exact.outputs.at(name));
    }
    if (problem) {
      const auto sample = (std::ranges::find_if_not(spoilt, is_finite) - spoilt.begin()) / size;
      doubts.push_back(Inquiry(model, name, sample).explain_infinity(std::move(*problem)));
    } else if (exact.outputs.contains(name)) {
      const Floats wanted = floats_of(exact.outputs.at(name));
      const Distance distance(found, wanted, !is_float_dtype(array.dtype));
      if (!distance.is_far()) continue;
      doubts.push_back(Inquiry(model, name, worst_sample(found, wanted, distance.whole, size))
                           .explain_error(distance, found.size()));
    }
  }
  return doubts;
}

}  // namespace tw::executor
