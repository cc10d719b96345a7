// Levenberg-Marquardt on the logarithms of the coefficients, which keeps them positive and so the
// formula monotone. Reweighting turns its squares into absolute errors, which outliers sway less.

#include "arch/kernels/fit.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/embedded_file.h"
#include "support/rng.h"
#include "support/yaml.h"

namespace tw {

std::span<const EmbeddedFile> kernel_form_files();

namespace {

using Vector = Eigen::VectorXd;

constexpr int kStarts = 6;
constexpr int kIterations = 60;
/// How far, as a logarithm, the later starts stray from the first.
constexpr double kScatter = 0.7;
/// The pull toward the starting values. It decides only what the measurements leave open.
constexpr double kPull = 0.003;
/// Below this relative error the loss is quadratic, and so has a slope everywhere.
constexpr double kSmoothing = 0.01;

struct Sample {
  Counts counts;
  double peak;
  double cycles;
};

Formula starting_formula(std::span<const Measurement> measurements) {
  const EmbeddedFile& file = kernel_form_files().front();
  const yaml::Document forms(file.text, std::string(file.path));
  if (const yaml::Node* own = forms.root().find(name_of(measurements.front().shape.kernel))) {
    return read_formula(*own);
  }
  // A function's cost for each tile ranges over two orders of magnitude. Starting a little under
  // the best time seen lets another lane explain the kernels that do next to no math.
  constexpr double kUnderBest = 0.6;
  double best = std::numeric_limits<double>::max();
  for (const Measurement& row : measurements)
    best = std::min(best, row.cycles / (row.shape.t * row.shape.tiles()));
  Formula formula = read_formula(forms.root().at("elementwise"));
  for (Term& term : formula.terms) {
    if (term.lane == Lane::math && count_name(term.count) == "tiles")
      term.cycles *= kUnderBest * best;
  }
  return formula;
}

class Fitter {
 public:
  Fitter(std::span<const Measurement> measurements, Cycles tile_product)
      : start_(starting_formula(measurements)), size_(std::ssize(start_.terms)) {
    for (const Measurement& row : measurements) {
      samples_.push_back({counts_of(row.shape), peak_cycles(row.shape, tile_product), row.cycles});
    }
  }

  /// The loss has a valley for each way to share the samples among lanes, hence several starts.
  [[nodiscard]] Formula fit(const Monitor& monitor) const {
    Rng rng(1);
    Vector best = descend(Vector::Zero(size_));
    for (int start = 1; start < kStarts; ++start) {
      monitor.poll();
      Vector point(size_);
      for (double& coordinate : point) coordinate = kScatter * ((2 * rng.unit()) - 1);
      point = descend(point);
      if (loss(point) < loss(best)) best = point;
    }
    return formula_at(best);
  }

 private:
  /// A point holds the logarithm of each coefficient over its starting value.
  [[nodiscard]] Formula formula_at(const Vector& point) const {
    Formula formula = start_;
    for (Eigen::Index term = 0; term < size_; ++term)
      formula.terms[term].cycles *= std::exp(point[term]);
    return formula;
  }

  static double smooth_abs(double error) {
    return std::sqrt((error * error) + (kSmoothing * kSmoothing));
  }

  [[nodiscard]] double loss(const Vector& point) const {
    const Formula formula = formula_at(point);
    double sum = kPull * point.squaredNorm();
    for (const Sample& sample : samples_) {
      sum += smooth_abs((formula.evaluate(sample.counts, sample.peak).cycles / sample.cycles) - 1);
    }
    return sum;
  }

  [[nodiscard]] Vector step_from(const Vector& point, double damping) const {
    const Formula formula = formula_at(point);
    Eigen::MatrixXd curvature = Eigen::MatrixXd::Identity(size_, size_) * ((2 * kPull) + damping);
    Vector gradient = 2 * kPull * point;
    Vector slopes(size_);
    for (const Sample& sample : samples_) {
      const auto [cycles, slowest] = formula.evaluate(sample.counts, sample.peak);
      const double error = (cycles / sample.cycles) - 1;
      const double weight = 1 / smooth_abs(error);
      for (Eigen::Index index = 0; index < size_; ++index) {
        const Term& term = formula.terms[index];
        const bool counts = term.lane == Lane::serial || term.lane == slowest;
        slopes[index] = counts ? term.cycles * sample.counts[term.count] / sample.cycles : 0;
      }
      gradient += weight * error * slopes;
      for (Eigen::Index index = 0; index < size_; ++index) {
        if (slopes[index] != 0) curvature.col(index) += weight * slopes[index] * slopes;
      }
    }
    return curvature.llt().solve(-gradient).cwiseMax(-1).cwiseMin(1);
  }

  [[nodiscard]] Vector descend(Vector point) const {
    double damping = 1;
    double least = loss(point);
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      const Vector next = point + step_from(point, damping);
      const double next_loss = loss(next);
      if (next_loss < least) {
        point = next;
        least = next_loss;
        damping /= 3;
      } else {
        damping *= 4;
      }
    }
    return point;
  }

  Formula start_;
  Eigen::Index size_;
  std::vector<Sample> samples_;
};

}  // namespace

Formula fit_formula(std::span<const Measurement> measurements, Cycles tile_product,
                    const Monitor& monitor) {
  return Fitter(measurements, tile_product).fit(monitor);
}

}  // namespace tw
