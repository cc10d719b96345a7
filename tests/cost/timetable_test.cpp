#include "cost/fill/timetable.h"

#include <gtest/gtest.h>

#include <array>

namespace tw {
namespace {

constexpr std::array<Claim, 1> kFirstLink{{{0, 1000}}};
constexpr std::array<Claim, 1> kSecondLink{{{1, 1000}}};
constexpr std::array<Claim, 2> kBothLinks{{{0, 1000}, {1, 1000}}};

TEST(Timetable, WhatFitsTogetherWaitsForNothing) {
  Timetable timetable(2, 100);
  EXPECT_DOUBLE_EQ(timetable.book(kFirstLink, 0.5, 0, 1000), 1000);
  EXPECT_DOUBLE_EQ(timetable.book(kFirstLink, 0.5, 0, 1000), 1000);
  EXPECT_DOUBLE_EQ(timetable.book(kSecondLink, 1, 0, 1000), 1000);
  EXPECT_DOUBLE_EQ(timetable.book(kBothLinks, 1, 1000, 2000), 2000);
}

TEST(Timetable, ALaterBookingTakesTheNextRoomOnItsBusiestResource) {
  Timetable timetable(2, 100);
  EXPECT_DOUBLE_EQ(timetable.book(kFirstLink, 1, 0, 1000), 1000);
  EXPECT_DOUBLE_EQ(timetable.book(kBothLinks, 1, 500, 1500), 2000);
  timetable.clear();
  EXPECT_DOUBLE_EQ(timetable.book(kBothLinks, 1, 500, 1500), 1500);
}

TEST(Timetable, NothingGoesFasterThanItsResource) {
  Timetable timetable(2, 100);
  EXPECT_DOUBLE_EQ(timetable.book(kFirstLink, 1, 250, 260), 1250);
}

}  // namespace
}  // namespace tw
