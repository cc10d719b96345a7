#include "balancer/candidates/links.h"

#include <gtest/gtest.h>

namespace tw::test {
namespace {

TEST(StackedSlices, AreTheProductOfTheStacksWhereThatDivides) {
  EXPECT_EQ(stacked_slices({Tm::vstack(2), Tm::hstack(3)}, 24), 6);
  EXPECT_EQ(stacked_slices({Tm::vstack(4), Tm::vslice(4), Tm::hstack(4)}, 24), 24);
}

TEST(StackedSlices, SurviveAProductOfMoreThan32Bits) {
  constexpr int kSlices = 1 << 16;
  EXPECT_EQ(
      stacked_slices({Tm::vstack(kSlices), Tm::vslice(kSlices), Tm::hstack(kSlices)}, kSlices),
      kSlices);
}

}  // namespace
}  // namespace tw::test
