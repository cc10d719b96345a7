#include "netlist/io/package_files.h"

#include <gtest/gtest.h>

#include <bit>
#include <filesystem>
#include <limits>

#include "netlist/io/reader.h"
#include "support/error.h"
#include "support/files.h"

namespace tw {
namespace {

constexpr const char* kNetlist = R"(
devices: {arch: grayskull}
queues:
  index: {type: queue, input: HOST, entries: 1, grid_size: [1, 1], t: 1, mblock: [1, 1],
          ublock: [1, 1], df: RawUInt32, target_device: 0, loc: dram, dram: [[0, 0x10000000]]}
graphs:
  empty: {target_device: 0, input_count: 1}
programs:
  - main: [execute: {graph_name: empty}]
)";

class PackageFiles : public testing::Test {
 protected:
  PackageFiles() {
    Tensor words = Tensor::zeros({});
    words.values[1] = std::bit_cast<float>(0x7F800001U);  // A signalling NaN, as a float.
    Tensor weights = Tensor::zeros({2, 1, 3});
    weights.values.back() = 0.1F;
    package.constants["index"] = std::make_shared<Tensor>(words);
    package.constants["w"] = package.constants["w_again"] = std::make_shared<Tensor>(weights);
    const HostStep pad{HostStep::Kind::pad, {0, 1}};
    package.host = {{{"a: [b]\n'名'", {5}, "int64", "index", {pad}, {1, 1, 6}, 30, 1}, {"unused"}},
                    {{"null", {}, "float16", "true", {}, {1, 1, 1}}}};
    std::filesystem::create_directories(folder);
    save_package(package, folder);
  }
  ~PackageFiles() override { std::filesystem::remove_all(folder); }

  /// What loading says after `from` becomes `to` in the manifest.
  [[nodiscard]] Problem problem_after(const std::string& from, const std::string& to) const {
    std::string text = read_file(folder + "/package.yaml");
    write_file(folder + "/package.yaml", text.replace(text.find(from), from.size(), to));
    try {
      (void)load_package(folder);
    } catch (const BadInput& bad) {
      return bad.problems()[0];
    }
    return {};
  }

  Package package{.netlist = parse_netlist(kNetlist)};
  std::string folder = temporary_beside(testing::TempDir() + "package");
};

TEST_F(PackageFiles, LoadAsTheyWereSaved) {
  const Package loaded = load_package(folder);
  EXPECT_EQ(loaded.netlist, package.netlist);
  EXPECT_EQ(loaded.host, package.host);
  EXPECT_EQ(*loaded.constants.at("w"), *package.constants["w"]);
  EXPECT_EQ(loaded.constants.at("w"), loaded.constants.at("w_again"));
  EXPECT_EQ(std::bit_cast<std::uint32_t>(loaded.constants.at("index")->values[1]), 0x7F800001U);
}

TEST_F(PackageFiles, WhatTheHostComputesTakesVersion2) {
  package.host.inputs[0].saturation = {0x1p100F};
  package.host.outputs[0].restoration = {0x1p88F, std::numeric_limits<float>::max()};
  package.host.outputs[0].computed = true;
  save_package(package, folder);
  EXPECT_TRUE(read_file(folder + "/package.yaml").starts_with("format_version: 2"));
  EXPECT_EQ(load_package(folder).host, package.host);
}

TEST_F(PackageFiles, TheNetlistAloneIsBare) {
  const Package loaded = load_package(folder + "/netlist.yaml");
  EXPECT_TRUE(loaded.constants.empty());
  EXPECT_EQ(loaded.host, HostInterface());
}

TEST_F(PackageFiles, ANewerVersionIsRefused) {
  EXPECT_EQ(problem_after("format_version: 1", "novelty: 0\nformat_version: 4").message,
            "this folder has format version 4; this tilewright reads up to 3");
}

TEST_F(PackageFiles, TensorsMustLieInTheFolder) {
  const std::string outside = folder + ".npz";
  std::filesystem::copy_file(folder + "/tensors.npz", outside);
  EXPECT_FALSE(problem_after("tensors.npz", outside).message.empty());
  std::filesystem::remove(outside);
}

TEST_F(PackageFiles, AMisspeltKeyGetsTheNearest) {
  EXPECT_NE(problem_after("table_rows", "table_row").remedy.find("table_rows"), std::string::npos);
}

}  // namespace
}  // namespace tw
