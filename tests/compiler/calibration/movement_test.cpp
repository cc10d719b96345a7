#include "compiler/calibration/movement.h"

#include <gtest/gtest.h>

#include "arch/firmware/fit.h"
#include "backends/platform.h"
#include "helpers/environment.h"
#include "netlist/timing/estimate.h"
#include "support/files.h"

namespace tw::test {
namespace {

class SiliconMovement : public testing::Test {
 protected:
  void SetUp() override {
    if (!vendor_dir()) GTEST_SKIP() << kNoVendorDir;
    measured_ = read_movement(join_path(*vendor_dir(), "silicon"), target_);
  }

  Platform target_ = load_platform("wormhole_b0");
  MovementMeasurements measured_;
};

TEST_F(SiliconMovement, TheBuiltInCostsAreWhatTheFitGives) {
  const Platform fitted = fit_movement(measured_, target_);
  const auto expect_same = [](double now, double built_in) {
    EXPECT_NEAR(now, built_in, 0.01 * built_in) << "run `tilewright calibrate DIR --fit` again";
  };
  expect_same(fitted.noc.gather.bytes_per_cycle, target_.noc.gather.bytes_per_cycle);
  expect_same(fitted.noc.run_setup, target_.noc.run_setup);
  expect_same(fitted.firmware.reorder.bytes_per_cycle, target_.firmware.reorder.bytes_per_cycle);
  for (const auto cost : {&FirmwareSpec::window, &FirmwareSpec::fork, &FirmwareSpec::gather_source,
                          &FirmwareSpec::dram_entry, &FirmwareSpec::dram_request})
    expect_same(fitted.firmware.*cost, target_.firmware.*cost);
  expect_same(fitted.fused_step->tile, target_.fused_step->tile);
  expect_same(fitted.fused_step->kib, target_.fused_step->kib);
}

TEST_F(SiliconMovement, TheSimulatorMeetsThePipesThePeriodAndTheFusedKernels) {
  const MovementScore score = score_movement(measured_, target_);
  EXPECT_GE(score.within_a_bucket, 0.9);
  int compared = 0;
  for (std::size_t index = 0; index < measured_.times.size(); ++index) {
    const NetlistTime& time = measured_.times[index];
    if (!time.op.empty() && time.op.find("fused") == std::string::npos) continue;
    EXPECT_NEAR(score.modelled[index], time.cycles, 0.15 * time.cycles) << time.name << time.op;
    ++compared;
  }
  EXPECT_EQ(compared, 6);
}

TEST(Movement, TheFitFindsTheCostsThatMadeItsRows) {
  const Platform truth =
      platform_of(parse_target("base: n150\nfirmware: {window_cycles: 900, fork_cycles: 250}\n"
                               "fitted_kernels: {wormhole_b0: {nop: {math: {tiles: 1}}}}",
                               "truth.yaml"));
  MovementMeasurements measured;
  for (const int tiles : {8, 16, 32, 64, 128}) {
    for (const int cores : {1, 2, 4}) {
      for (const int run : {1, 2}) {
        PipeRate pipe{cores > 1 ? PipeKind::fork : PipeKind::reordered, DataFormat::Float16_b,
                      tiles, run, cores};
        pipe.bytes_per_cycle =
            pipe.bytes() / estimate(pipe_netlist(pipe, truth), truth).epochs[0].period.real();
        measured.pipes.insert(measured.pipes.end(), 10, pipe);
      }
    }
  }
  const Platform fitted = fit_movement(measured, load_platform("n150"));
  const Target read = parse_target("base: n150\n" + firmware_yaml(fitted), "fitted.yaml");
  EXPECT_NEAR(read.firmware.window, 900, 45);
  EXPECT_NEAR(read.firmware.fork, 250, 40);
}

}  // namespace
}  // namespace tw::test
