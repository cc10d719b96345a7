#include "arch/kernels/calibration.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "arch/kernels/fitted_model.h"
#include "helpers/environment.h"
#include "helpers/thrown.h"
#include "support/files.h"
#include "support/rng.h"

namespace tw {
namespace {

using test::thrown_by;

constexpr const char* kHeader =
    "arch,op,in_df,out_df,fidelity,mblock_r,mblock_c,ublock_r,ublock_c,cycles\n";

std::vector<Measurement> silicon() {
  const std::string path = *test::vendor_dir() + "/silicon_kernels.csv";
  return parse_measurements(read_file(path), path);
}

TEST(Calibration, RowsLeftOutOfTheFitArePredictedClosely) {
  if (!test::vendor_dir()) GTEST_SKIP() << test::kNoVendorDir;
  const ErrorSummary errors =
      cross_validate(silicon(), calibration_targets(KernelSource::fitted)).all;
  EXPECT_EQ(errors.rows, 6196);
  EXPECT_LE(errors.mean, 0.03);
  EXPECT_LE(errors.p95, 0.12);
}

TEST(Calibration, TheBuiltInFormulasAreNotStale) {
  if (!test::vendor_dir()) GTEST_SKIP() << test::kNoVendorDir;
  const char* remedy =
      ": run `tilewright calibrate silicon_kernels.csv --fit -o arch/kernels/fitted.yaml`";
  const KernelFormulas fresh = fit_kernels(silicon(), calibration_targets(KernelSource::fitted));
  ASSERT_EQ(fresh.size(), builtin_kernel_formulas().size()) << remedy;
  for (const auto& [arch, formulas] : fresh) {
    const auto& stored = builtin_kernel_formulas().at(arch);
    ASSERT_EQ(formulas.size(), stored.size()) << arch << remedy;
    for (const auto& [key, formula] : formulas) {
      const std::vector<Term>& terms = stored.at(key).terms;
      ASSERT_EQ(formula.terms.size(), terms.size()) << key.name() << remedy;
      for (std::size_t index = 0; index < terms.size(); ++index) {
        const Term& term = formula.terms[index];
        EXPECT_TRUE(term.lane == terms[index].lane && term.count == terms[index].count)
            << key.name() << remedy;
        // Libraries round exp() differently, which the fit may magnify a little.
        EXPECT_NEAR(terms[index].cycles, term.cycles, (0.002 * term.cycles) + 0.002)
            << key.name() << remedy;
      }
    }
  }
}

TEST(Calibration, TheFitFindsAKnownLawThroughOutliers) {
  const auto law = [](const KernelShape& shape) {
    return 90 + std::max(333 * shape.tiles(), (700 * shape.ublocks()) + (10 * shape.tiles()));
  };
  Rng rng(3);
  std::vector<Measurement> rows;
  for (int row = 0; row < 120; ++row) {
    const KernelShape shape{.kernel = kernel_of(OpKind::tanh),
                            .mblock = {rng.between(1, 6), rng.between(1, 6)},
                            .ublock = {rng.between(1, 2), rng.between(1, 4)}};
    rows.push_back({"grayskull", shape, law(shape) * (row % 20 == 0 ? 1.5 : 1)});
  }
  const std::vector<Target> targets = calibration_targets(KernelSource::fitted);
  const Target fitted =
      parse_target("base: e75\n" + kernel_formulas_yaml(fit_kernels(rows, targets)), "fit.yaml");
  for (const Measurement& row : rows)
    EXPECT_NEAR(fitted.kernels->cycles(row.shape) / law(row.shape), 1, 0.02);
}

TEST(Calibration, ErrorsAreRelativeToTheMeasurement) {
  const std::vector<Target> targets = calibration_targets(KernelSource::vendor);
  // The vendor's nop takes 305 + 56 cycles for one tile.
  std::vector<Measurement> rows(19, {"grayskull", {}, 361});
  rows.push_back({"grayskull", {}, 722});
  const ErrorSummary errors = calibrate(rows, targets).all;
  EXPECT_DOUBLE_EQ(errors.mean, 0.025);
  EXPECT_DOUBLE_EQ(errors.p95, 0);
  EXPECT_DOUBLE_EQ(errors.worst, 0.5);
}

TEST(Measurements, AreReadAsSpreadsheetsSaveThem) {
  const std::vector<Measurement> rows = parse_measurements(
      "\xEF\xBB\xBFsep=;\r\n# by hand\r\n"
      "Cycles;ARCH;op;in_df;out_df;fidelity;mblock_r;mblock_c;ublock_r;ublock_c;l1_acc;m_k;note\r\n"
      "\"1200\"; Wormhole_B0 ;MatMul;bfp8_b;BFP8_B;lofi;2;\"3\";1;4.0;TRUE;;\"warm; twice\"  "
      "\r\n;;;\r\n",
      "times.csv");
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].arch, "wormhole_b0");
  EXPECT_EQ(rows[0].cycles, 1200);
  EXPECT_EQ(rows[0].shape.kernel, kernel_of(OpKind::matmul));
  EXPECT_EQ(rows[0].shape.mblock * rows[0].shape.ublock, (Extent{2, 12}));
  EXPECT_EQ(rows[0].shape.intermed_format, DataFormat::Float16_b);
  EXPECT_EQ(rows[0].shape.m_k, 1);
}

TEST(Measurements, EveryBadRowIsNamed) {
  const Problems problems = thrown_by([] {
    return parse_measurements(std::string(kHeader) +
                                  "grayskull,exp,Bfp8,Bfp8,LoFi,1,1,1,1,0\n"
                                  "grayskull,exp,Bfp8,Bfp8,LoFi,1,1,1,1,5\n"
                                  "blackhole,exp,Bfp8,Bfp8,LoFi,1,1,1,1,5\n"
                                  "grayskull,exp,Bfp8,Bfp8,LoFi,-1,1,1,1,5\n"
                                  "grayskull,exp,Bfp8,Bfp8,LoFi,1,1,1,1,nan\n"
                                  "grayskull,exp,Bfp8,Bfp8,LoFi,1,1,1,1,\"1,200\"\n"
                                  "grayskull,exp",
                              "times.csv");
  });
  std::vector<int> lines;
  for (const Problem& problem : problems) lines.push_back(problem.line);
  EXPECT_EQ(lines, (std::vector{2, 4, 5, 6, 7, 8}));
  EXPECT_EQ(problems[1].message, "arch must be grayskull or wormhole_b0, not 'blackhole'");
}

TEST(Measurements, APointThatMayMarkThousandsIsRefused) {
  const auto parse = [](char separator, const std::vector<std::string>& cycles) {
    std::string text = kHeader;
    for (const std::string& cell : cycles) {
      text += "grayskull,exp,Bfp8,Bfp8,LoFi,1,1,1,1," + cell + "\n";
    }
    std::ranges::replace(text, ',', separator);
    return parse_measurements(text, "times.csv");
  };
  for (const char separator : {';', '\t'}) {
    const Problems problems =
        thrown_by([&] { return parse(separator, {"870", "3.258", "1.688"}); });
    ASSERT_EQ(problems.size(), 1U);
    EXPECT_EQ(problems[0].line, 3);
    EXPECT_EQ(problems[0].message,
              "cycles '3.258' is ambiguous: its point may be a thousands mark, for 3258, or a "
              "decimal point");
    EXPECT_EQ(parse(separator, {"3.2580", "1.688"})[1].cycles, 1.688);
    EXPECT_EQ(parse(separator, {"325.125", "1688.125"})[0].cycles, 325.125);
  }
  EXPECT_EQ(parse(',', {"325.125"})[0].cycles, 325.125);
}

TEST(Measurements, AWrongHeaderOrAnEmptyTableIsRefused) {
  const auto refusal = [](const std::string& text) {
    return thrown_by([&] { return parse_measurements(text, "times.csv"); }).front();
  };
  EXPECT_EQ(refusal("").message, "the file holds no measurements");
  EXPECT_EQ(refusal(kHeader).message, "the file holds no measurements");
  EXPECT_EQ(refusal(std::string("aproximate,") + kHeader).remedy, "did you mean approximate?");
  EXPECT_EQ(refusal(std::string("OP,") + kHeader).message, "two columns are named op");
  EXPECT_EQ(refusal("arch,op,in_df,out_df,fidelity,mblock_r,mblock_c,ublock_r,ublock_c\n").message,
            "the first row lacks the columns cycles");
}

}  // namespace
}  // namespace tw
