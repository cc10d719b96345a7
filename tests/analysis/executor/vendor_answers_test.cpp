#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "analysis/executor/run.h"
#include "helpers/environment.h"
#include "netlist/io/package_files.h"
#include "support/files.h"

namespace tw::test {
namespace {

/// The largest difference, over the largest expected magnitude.
double relative_error(const Array::Floats& found, const Array::Floats& expected) {
  double difference = 0;
  double scale = 0;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    if (found[index] == expected[index] && std::isinf(found[index])) continue;
    if (!std::isfinite(found[index] - expected[index])) return INFINITY;
    difference = std::max<double>(difference, std::abs(found[index] - expected[index]));
    scale = std::max<double>(scale, std::abs(expected[index]));
  }
  return difference == 0 ? 0 : difference / scale;
}

TEST(VendorAnswers, ExactRunsMatchTenstorrentsCpuModel) {
  const std::optional<std::string> vendor = vendor_dir();
  if (!vendor) GTEST_SKIP() << kNoVendorDir;
  std::istringstream index(read_file(*vendor + "/answers/index.tsv"));
  index.ignore(1000, '\n');
  int cases = 0;
  double worst = 0;
  for (std::string name, netlist, arch; index >> name >> netlist >> arch; ++cases) {
    const std::string answer = *vendor + "/answers/" + name;
    const Arrays found = run(load_package(*vendor + "/" + netlist), read_npz(answer + ".in.npz"),
                             {.exact = true, .threads = 1})
                             .outputs;
    for (const auto& [queue, expected] : read_npz(answer + ".out.npz")) {
      ASSERT_TRUE(found.contains(queue)) << name;
      ASSERT_EQ(found.at(queue).shape, expected.shape) << name;
      const double error = relative_error(found.at(queue).floats(), expected.floats());
      EXPECT_LT(error, 2e-3) << name;
      worst = std::max(worst, error);
    }
  }
  EXPECT_GT(cases, 0);
  std::printf("%d cases, worst error %.1e\n", cases, worst);
}

}  // namespace
}  // namespace tw::test
