#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "backends/platform.h"
#include "balancer/search/cuts.h"
#include "balancer/search/forecast.h"
#include "helpers/dataflow_builder.h"
#include "helpers/environment.h"
#include "support/rng.h"

namespace tw {
namespace {

constexpr Cycles kNever{std::numeric_limits<std::int64_t>::max() / 8};

Dataflow random_dataflow(Rng& rng, int ops) {
  test::DataflowBuilder builder;
  const TileShape shape{1, rng.pick(std::array{1, 2, 3}), rng.pick(std::array{2, 3, 4})};
  std::vector<NodeId> values{builder.input("x", shape)};
  for (int index = 0; index < ops; ++index) {
    const std::string name = "op" + std::to_string(index);
    const OpKind kind =
        rng.pick(std::array{OpKind::exp, OpKind::gelu, OpKind::add, OpKind::matmul});
    std::vector<Edge> operands{{values.back()}};
    if (kind == OpKind::add) operands.push_back({rng.pick(values)});
    if (kind == OpKind::matmul)
      operands.push_back({builder.input(name + "_weights", {1, shape.cols, shape.cols}, true)});
    values.push_back(builder.op(name, kind, operands));
  }
  builder.output(values.back());
  return builder.dataflow;
}

/// Tries every candidate of every op, with no bound and no forecast.
Cycles cheapest_epoch(Workspace& workspace, Segment segment, Choice choice = {}, int cores = 0) {
  if (cores > workspace.problem.cores()) return kNever;
  if (choice.size() == segment.size()) {
    const std::optional<Realized> realized =
        attempt(workspace, segment, choice, {.placed = true}).realized;
    return realized ? realized->cost : kNever;
  }
  Cycles best = kNever;
  const std::span<const Candidate> candidates = workspace.table.of(segment[choice.size()]);
  choice.push_back(0);
  for (const Candidate& candidate : candidates) {
    best = std::min(best, cheapest_epoch(workspace, segment, choice, cores + candidate.cores));
    ++choice.back();
  }
  return best;
}

Cycles cheapest_cuts(Workspace& workspace, Segment ops) {
  if (ops.empty()) return {};
  Cycles best = kNever;
  for (std::size_t length = 1; length <= ops.size(); ++length) {
    best = std::min(best, cheapest_epoch(workspace, ops.first(length)) +
                              cheapest_cuts(workspace, ops.subspan(length)));
  }
  return best;
}

TEST(Search, EqualsExhaustiveEnumerationOnSmallGraphsAndChips) {
  for (const std::string& arch : test::tested_archs()) {
    int with_cuts = 0;
    for (int seed = 0; seed < 16; ++seed) {
      Rng rng(seed);
      const Platform target = load_platform(
          arch, {.grid = rng.pick(std::array{Extent{1, 2}, Extent{1, 3}, Extent{2, 2}})});
      const Dataflow dataflow = random_dataflow(rng, rng.between(2, 5));
      const MappingProblem problem(dataflow, target, rng.pick(std::array{1, 8, 64}));
      const CandidateTable table(problem);
      const Staircases staircases(problem, table);
      const std::vector<OpOrder> orders = op_orders(problem);
      const SegmentGraph segments(problem, table, staircases, orders);
      Workspace workspace(problem, table, staircases);

      Cycles found;
      const std::vector<DraftEpoch> epochs = best_cuts({&workspace, 1}, segments);
      for (const DraftEpoch& epoch : epochs) found += epoch.realized.value().cost;
      Cycles best = kNever;
      for (const OpOrder& order : orders) best = std::min(best, cheapest_cuts(workspace, order));
      EXPECT_EQ(found.count, best.count) << arch << " seed " << seed;
      EXPECT_LE(segments.bound().count, best.count) << arch << " seed " << seed;
      with_cuts += epochs.size() > 1 ? 1 : 0;
    }
    EXPECT_GE(with_cuts, 4);
  }
}

double forecast_of(Workspace& workspace, Segment segment, const Choice& choice) {
  const SegmentWiring wiring(workspace.problem, segment);
  Forecaster forecaster(workspace.problem, workspace.table, workspace.links, segment, wiring);
  std::vector<OpForecast> ops(segment.size());
  EpochForecast totals;
  for (int position = 0; position < std::ssize(segment); ++position)
    forecaster.extend(ops, totals, position, choice[position], workspace.problem.cores() / 2);
  return forecaster.cycles(totals);
}

// On a whole chip the beam sees few of the choices, so a forecast that misranks them loses speed
// which the small chips above would not.
TEST(Search, TheForecastRanksChoicesAsFullTrialsDo) {
  for (const std::string& arch : test::tested_archs()) {
    const Platform target = load_platform(arch);
    int pairs = 0;
    int agreeing = 0;
    for (int seed = 0; seed < 8; ++seed) {
      Rng rng(seed);
      const Dataflow dataflow = random_dataflow(rng, 4);
      const MappingProblem problem(dataflow, target, 64);
      const CandidateTable table(problem);
      const Staircases staircases(problem, table);
      const OpOrder order = op_orders(problem).front();
      Workspace workspace(problem, table, staircases);
      std::vector<std::pair<double, double>> costs;  // Tried, and forecast.
      for (int draw = 0; draw < 30; ++draw) {
        Choice choice;
        for (const NodeId id : order)
          choice.push_back(rng.below(static_cast<int>(table.of(id).size())));
        if (const auto realized = attempt(workspace, order, choice).realized)
          costs.emplace_back(realized->cost.real(), forecast_of(workspace, order, choice));
      }
      for (const auto& cheap : costs) {
        for (const auto& dear : costs) {
          if (dear.first < 1.1 * cheap.first) continue;
          ++pairs;
          agreeing += cheap.second < dear.second ? 1 : 0;
        }
      }
    }
    EXPECT_GT(pairs, 500);
    EXPECT_GT(agreeing, 0.95 * pairs) << arch;
  }
}

}  // namespace
}  // namespace tw
