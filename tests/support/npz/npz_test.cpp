#include "support/npz.h"

#include <gtest/gtest.h>

#include <cmath>

#include "support/error.h"
#include "support/files.h"
#include "support/npy.h"

// What numpy itself writes and reads is tested in tests/python/test_run.py.

namespace tw {
namespace {

std::string temporary_file() {
  return testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name() +
         ".npz";
}

Arrays examples() {
  return {{"a/b:0 é", {{2, 2}, "float32", Array::Floats{1, -2, 3.5F, 1e-40F}}},
          {"half", {{4}, "float16", Array::Floats{65504, -0x1p-24F, 0.5F, INFINITY}}},
          {"ids", {{3}, "int64", Array::Integers{-1, 0, std::int64_t{1} << 40}}},
          {"scalar", {{}, "bool", Array::Integers{1}}},
          {"none", {{0, 3}, "float64", Array::Floats{}}}};
}

std::string npy_of(const std::string& dictionary, const std::string& elements) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' +
         dictionary + elements;
}

Array decoded_bytewise(const std::string& bytes) {
  NpyDecoder decoder(bytes.size(), "x", "test");
  for (const char byte : bytes) decoder.feed({&byte, 1});
  return decoder.finish();
}

TEST(Npz, ReadsBackWhatItWrote) {
  write_npz(temporary_file(), examples());
  EXPECT_EQ(read_npz(temporary_file()), examples());
  EXPECT_EQ(read_npz(temporary_file(), [](auto& name) { return name == "ids"; }).size(), 1U);
  write_npz(temporary_file(), {});
  EXPECT_TRUE(read_npz(temporary_file()).empty());
}

TEST(Npz, RefusesEveryTruncationAndNeverMisreadsADamagedValue) {
  write_npz(temporary_file(), examples());
  const std::string bytes = read_file(temporary_file());
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index + 22 < bytes.size()) {
      EXPECT_THROW((void)parse_npz(bytes.substr(0, index)), BadInput);
    }
    std::string damaged = bytes;
    damaged[index] ^= 0x55;
    try {
      for (const auto& [name, array] : parse_npz(damaged)) {
        EXPECT_TRUE(!examples().contains(name) || examples()[name] == array) << index;
      }
    } catch (const BadInput& refusal) {
      EXPECT_EQ(refusal.problems()[0].rule, "bad-npz");
    }
  }
}

TEST(Npy, DecodesBigEndianColumnMajorFromPiecesOfAnySize) {
  const std::string bytes = npy_of("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                                   std::string("\0\1\0\4\0\2\0\5\0\3\xFF\xFF", 12));
  EXPECT_EQ(decoded_bytewise(bytes), (Array{{2, 3}, "int16", Array::Integers{1, 2, 3, 4, 5, -1}}));
}

TEST(Npy, RefusesAShapeThatItsBytesDoNotFill) {
  for (const std::string shape : {"(2,)", "(-1,)", "(4294967296, 4294967296)", "(1", "1"}) {
    EXPECT_THROW(decoded_bytewise(npy_of("{'descr': '<f4', 'shape': " + shape + "}", "1234")),
                 BadInput);
  }
}

}  // namespace
}  // namespace tw
