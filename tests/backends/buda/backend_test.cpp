#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "backends/buda/tools/descriptors.h"
#include "backends/buda/tools/host_tools.h"
#include "backends/platform.h"
#include "cost/runtime.h"
#include "support/error.h"
#include "support/files.h"
#include "support/yaml.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

std::string descriptor_of(const Platform& target) {
  std::string workers;
  for (const int y : target.noc.worker_ys) {
    for (const int x : target.noc.worker_xs) workers += fmt::format("{}-{}, ", x, y);
  }
  return fmt::format(
      "grid: {{x_size: {}, y_size: {}}}\nfunctional_workers:\n  [{}]\narch_name: {}\n",
      target.noc.size.cols, target.noc.size.rows, workers, target.arch);
}

/// A backend whose tools are shell scripts.
class Backend : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(root_ / "build/bin");
    fs::create_directories(root_ / "soc_descriptors");
    write_file(root_ / "soc_descriptors/another.yaml", "[not, a, chip]");
    write_file(root_ / "soc_descriptors/chip.yaml", descriptor_of(target_));
    install("net2pipe", R"(mkdir -p "$2/temporal_epoch_0/overlay" "$2/temporal_epoch_1/overlay")");
    install("pipegen2", R"(test "$ARCH_NAME" = wormhole_b0)");
  }
  void TearDown() override { fs::remove_all(root_); }

  void install(const char* tool, const std::string& script) const {
    const fs::path path = root_ / "build/bin" / tool;
    write_file(path, "#!/bin/sh\n" + script + "\n");
    fs::permissions(path, fs::perms::owner_all);
  }
  [[nodiscard]] BackendVerdict ask() const { return ask_backend(root_, "netlist.yaml", target_); }

  fs::path root_ = temporary_beside(fs::path(testing::TempDir()) / "a backend");
  Platform target_ = load_platform("n150");
};

TEST_F(Backend, NamesTheToolsThatAccepted) {
  const BackendVerdict verdict = ask();
  EXPECT_TRUE(verdict.accepted);
  EXPECT_EQ(verdict.stage, "net2pipe, pipegen2");
}

TEST_F(Backend, ReportsTheFirstErrorOfTheToolThatRefuses) {
  install("blobgen2",
          R"(test "$2" = 0 && exit; printf 'chatter\n\033[31mERROR\033[0m: no room\n'; exit 1)");
  const BackendVerdict verdict = ask();
  EXPECT_FALSE(verdict.accepted);
  EXPECT_EQ(verdict.stage, "blobgen2");
  EXPECT_EQ(verdict.message, "in epoch 1: ERROR: no room");
}

TEST_F(Backend, ACrashIsARefusal) {
  install("net2pipe", "kill -TERM $$");
  const BackendVerdict verdict = ask();
  EXPECT_FALSE(verdict.accepted);
  EXPECT_EQ(verdict.message, "it ended with signal 15");
}

TEST_F(Backend, SaysWhatIsMissing) {
  fs::remove(root_ / "build/bin/pipegen2");
  target_ = load_platform("e150");
  try {
    FAIL() << ask().stage;
  } catch (const BadInput& error) {
    EXPECT_EQ(error.problems().at(0).message,
              "this is no built Buda backend; missing: build/bin/pipegen2, a descriptor of a whole "
              "grayskull chip under soc_descriptors/ or device/");
  }
}

TEST(Descriptors, FollowTheBoard) {
  const Platform board = load_platform("n300");
  const yaml::Document chip(harvested_descriptor(descriptor_of(board), board).value(), "chip");
  EXPECT_EQ(std::ssize(chip.root().at("functional_workers").items()), board.grid.area());
  const yaml::Document cluster(cluster_descriptor(board), "cluster");
  EXPECT_EQ(cluster.root().at("ethernet_connections").items().size(), 2U);
  EXPECT_EQ(cluster.root().at("chips_with_mmio").items().size(), 1U);
}

}  // namespace
}  // namespace tw
