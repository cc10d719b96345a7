#include "arch/kernels/kernel_model.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>

#include "arch/kernels/formula.h"
#include "arch/target.h"
#include "helpers/environment.h"
#include "support/rng.h"

namespace tw {
namespace {

constexpr Kernel kMatmul = kernel_of(OpKind::matmul);

KernelShape in_format(KernelShape shape, DataFormat format) {
  shape.in_format = shape.second_format = shape.intermed_format = shape.out_format = format;
  return shape;
}

/// Mostly far outside what was measured.
KernelShape random_shape(Rng& rng) {
  constexpr std::array kFormats{DataFormat::Bfp4_b, DataFormat::Bfp8_b, DataFormat::Float16_b,
                                DataFormat::Float32};
  const auto size = [&rng](int most) { return rng.below(2) == 0 ? 1 : rng.between(1, most); };
  const int family = rng.below(4);
  KernelShape shape{.kernel = family == 0   ? kMatmul
                              : family == 1 ? Kernel::matmul_sparse
                                            : static_cast<Kernel>(rng.below(kKernelCount)),
                    .approximate = rng.below(2) == 0,
                    .fidelity = static_cast<Fidelity>(rng.between(1, 3)),
                    .t = size(50),
                    .mblock = {size(40), size(40)},
                    .ublock = {size(2), size(3)},
                    .m_k = size(500),
                    .u_kt = size(64),
                    .z = size(9),
                    .l1_acc = rng.below(2) == 0};
  shape.nz_strips = std::int64_t{shape.t} * size(4);
  shape.nz_ublocks = shape.nz_strips * size(shape.mblock.rows);
  shape.nz_tiles = shape.nz_ublocks * size(20);
  return in_format(shape, rng.pick(kFormats));
}

TEST(FittedKernels, MoreWorkNeverTakesLessTime) {
  const std::vector<std::function<void(KernelShape&)>> growths{
      [](KernelShape& shape) {
        ++shape.t;
        ++shape.nz_strips;
      },
      [](KernelShape& shape) { ++shape.mblock.rows; },
      [](KernelShape& shape) { ++shape.mblock.cols; },
      [](KernelShape& shape) { ++shape.ublock.rows; },
      [](KernelShape& shape) { ++shape.ublock.cols; },
      [](KernelShape& shape) { ++shape.m_k; },
      [](KernelShape& shape) { ++shape.u_kt; },
      [](KernelShape& shape) { ++shape.z; },
      [](KernelShape& shape) { ++shape.nz_strips; },
      [](KernelShape& shape) { ++shape.nz_ublocks; },
      [](KernelShape& shape) { ++shape.nz_tiles; },
      [](KernelShape& shape) { shape.bias = true; },
      [](KernelShape& shape) { shape.l1_acc = false; },
      [](KernelShape& shape) { shape.fidelity = Fidelity::HiFi4; },
      [](KernelShape& shape) { shape = in_format(shape, DataFormat::Float32); }};
  for (const std::string& arch : test::tested_archs()) {
    const Target target = load_target(arch);
    Rng rng(1);
    for (int trial = 0; trial < 2000; ++trial) {
      const KernelShape shape = random_shape(rng);
      const double cycles = target.kernels->cycles(shape);
      ASSERT_GE(cycles, peak_cycles(shape, target.core.tile_product)) << name_of(shape.kernel);
      ASSERT_GE(cycles, 100.0 * shape.t) << name_of(shape.kernel);
      for (std::size_t growth = 0; growth < growths.size(); ++growth) {
        KernelShape larger = shape;
        growths[growth](larger);
        ASSERT_GE(target.kernels->cycles(larger), cycles * (1 - 1e-12))
            << arch << ' ' << name_of(shape.kernel) << ", growth " << growth;
      }
    }
  }
}

TEST(FittedKernels, SmallBlocksAndShortStripsCostMoreForTheSameProducts) {
  for (const std::string& arch : test::tested_archs()) {
    const Target target = load_target(arch);
    const KernelShape best{
        .kernel = kMatmul, .mblock = {4, 2}, .ublock = {2, 4}, .m_k = 2, .u_kt = 16};
    const double peak = peak_cycles(best, target.core.tile_product);
    EXPECT_LT(target.kernels->cycles(best), 1.2 * peak) << arch;
    KernelShape short_strips = best;
    short_strips.m_k = 32;
    short_strips.u_kt = 1;
    EXPECT_GT(target.kernels->cycles(short_strips), 1.8 * peak) << arch;
    KernelShape single_tiles = short_strips;
    single_tiles.mblock = {8, 8};
    single_tiles.ublock = {1, 1};
    EXPECT_GT(target.kernels->cycles(single_tiles), 1.5 * target.kernels->cycles(short_strips))
        << arch;
  }
}

TEST(FittedKernels, WhatWasNotMeasuredTakesItsNearestKin) {
  const auto cycles = [](const char* target, OpKind kind, bool approximate = false,
                         TilePart part = TilePart::whole) {
    return load_target(target).kernels->cycles({.kernel = kernel_of(kind),
                                                .approximate = approximate,
                                                .part = part,
                                                .mblock = {4, 4},
                                                .ublock = {2, 2}});
  };
  EXPECT_EQ(cycles("e150", OpKind::cosine), cycles("n150", OpKind::cosine));
  EXPECT_NE(cycles("e150", OpKind::exp), cycles("n150", OpKind::exp));
  EXPECT_EQ(cycles("e150", OpKind::gelu, true), cycles("e150", OpKind::gelu));
  EXPECT_EQ(cycles("e150", OpKind::tilizer), cycles("e150", OpKind::nop));
  EXPECT_LT(cycles("n150", OpKind::exp, true), cycles("n150", OpKind::exp) / 2);
  EXPECT_NEAR(cycles("n150", OpKind::exp, false, TilePart::left_columns),
              (cycles("n150", OpKind::exp) + cycles("n150", OpKind::nop)) / 2, 1e-6);
}

TEST(FittedKernels, ATargetFileMayBringItsOwn) {
  const Target target = parse_target(
      "base: n150\nfitted_kernels: {wormhole_b0: {exp approximate: "
      "{serial: {slices: 7}, math: {tiles: 10}, issue: {ublocks: 30}}}}",
      "mine.yaml");
  KernelShape shape{
      .kernel = kernel_of(OpKind::exp), .approximate = true, .t = 2, .mblock = {5, 1}};
  EXPECT_EQ(target.kernels->cycles(shape), 2 * (7 + (5 * 30)));
  shape.ublock = {2, 2};
  EXPECT_EQ(target.kernels->cycles(shape), 2 * (7 + (20 * 10)));
  shape.approximate = false;
  EXPECT_EQ(target.kernels->cycles(shape), load_target("n150").kernels->cycles(shape));
}

TEST(VendorKernels, FollowTheVendorsFormulas) {
  const auto cycles = [](const char* target, const KernelShape& shape) {
    return load_target(target, {.kernels = KernelSource::vendor}).kernels->cycles(shape);
  };
  // 6 ublocks, 48 tiles, and 12 tiles along K.
  KernelShape shape{
      .kernel = kMatmul, .t = 2, .mblock = {2, 3}, .ublock = {2, 4}, .m_k = 3, .u_kt = 4};
  EXPECT_DOUBLE_EQ(cycles("e150", shape), 2 * ((1321 * 2) + (56 * 3 * 6) + (36 * 12 * 48 * 3)));
  EXPECT_NEAR(cycles("n150", shape),
              2 * ((15.516 * 12 * 48 * 3) + (47.701 * 2 * 48) + (93.197 * 3 * 6) +
                   (3.333 * 6 * 12 * 2 * 5)),
              2);
  shape.kernel = kernel_of(OpKind::add);
  EXPECT_NEAR(cycles("n150", shape), 2 * ((234.25 * 6) + (49.60 * 48 * 2)), 1);
  shape.kernel = kernel_of(OpKind::tanh);
  EXPECT_DOUBLE_EQ(cycles("e150", shape), 2 * ((305 * 6) + (56 * 48)));

  // The table has no ublock of 3x2 and no u_kt of 5, so it answers for 2x2 and 4.
  const KernelShape sparse{.kernel = Kernel::matmul_sparse,
                           .mblock = {4, 2},
                           .ublock = {3, 2},
                           .m_k = 2,
                           .u_kt = 5,
                           .nz_strips = 2,
                           .nz_ublocks = 5,
                           .nz_tiles = 20};
  EXPECT_DOUBLE_EQ(cycles("n150", sparse), (80 * 2 * 4) + (80 * 5) + (100 * 2) +
                                               (20 * 4 * 38 * 1.2) + (5 * 2 * 6 * 50) + (48 * 50));
}

}  // namespace
}  // namespace tw
