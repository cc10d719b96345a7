#include "netlist/io/reader.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "helpers/environment.h"
#include "helpers/small_netlist.h"
#include "helpers/thrown.h"
#include "netlist/io/writer.h"

namespace tw {
namespace {

using test::replaced;
using test::small_netlist;
using test::thrown_by;

Netlist edited(std::string_view from, std::string_view to) {
  return parse_netlist(replaced(small_netlist(), from, to), "n.yaml");
}

/// The op `sum`, with more fields.
Op sum_with(const std::string& fields) {
  return edited("type: add,", "type: add, " + fields + ",").graphs[0].ops[1];
}

TEST(Reader, ReadsEachSection) {
  const Netlist netlist = parse_netlist(small_netlist());
  EXPECT_EQ(netlist.archs, (std::vector<std::string>{"grayskull", "wormhole_b0"}));
  EXPECT_EQ(netlist.queues[2].allocations, (std::vector<Allocation>{{2, {0x10000000}}}));
  const Op& product = netlist.graphs[0].ops[0];
  EXPECT_EQ(product.line.number, 12);
  EXPECT_EQ(product.attributes.u_kt, 2);
  EXPECT_EQ(product.blocking.shape(), (TileShape{1, 2, 2}));
  EXPECT_EQ(netlist.fused_ops.at(0).schedules[0][2].pop, std::vector{0});
  const auto& execute = std::get<Execute>(netlist.programs[0].instructions[3].action);
  EXPECT_EQ(execute.settings[0].rd_ptr_local->variable, "$at");
  EXPECT_EQ(execute.settings[0].prologue, std::nullopt);
  EXPECT_EQ(execute.settings[1].prologue->literal, 1);
}

TEST(Reader, HowAFileWasSavedMakesNoDifference) {
  std::string text = "\xEF\xBB\xBF# Saved on another system.\r\n";
  for (const char letter : small_netlist()) text += letter == '\n' ? "  \r\n" : std::string{letter};
  text = replaced(text, "entries: 2", "entries: \"2\"");
  text = replaced(text, "Float16_b", "FLOAT16_B");
  text = replaced(text, "grayskull", "Grayskull");
  text = replaced(text, "math_fidelity: HiFi3}", "math_fidelity: hifi3, }");
  text = replaced(text, "- endloop", "- endloop:");
  EXPECT_EQ(parse_netlist(text + "test-config: {anything: 1}\r\n"), parse_netlist(small_netlist()));
}

TEST(Reader, RepeatedKeysCombineAsInTheBackend) {
  const Op op = sum_with(
      "buf_size_mb: 8, input_0_tms: [hslice: 2], input_0_tms: None, input_0_tms: [transpose], "
      "attributes: {kernel_broadcast_per_t: {input_0: 1}, kernel_broadcast_per_t: {input_1: 4}}");
  EXPECT_EQ(op.buf_size_mb, 2);
  EXPECT_EQ(op.operands[0].tms, (Tms{Tm::hslice(2), Tm::transpose()}));
  EXPECT_EQ(op.operands[0].kernel_broadcast, 1);
  EXPECT_EQ(op.operands[1].kernel_broadcast, 4);
}

TEST(Reader, UnpaddingComesFirstAndPaddingLast) {
  const Op op = sum_with(
      "input_1_pad: {rt: 1, ct: 2, pad_value: -3}, input_1_tms: [vslice: 2], "
      "input_1_unpad: {rt: 0, ct: 1}, input_0_pad: {rt: 0, ct: 0}");
  EXPECT_EQ(op.operands[0].tms, Tms{});
  EXPECT_EQ(op.operands[1].tms, (Tms{Tm::unpad({0, 1}), Tm::vslice(2), Tm::pad({1, 2}, -3)}));
}

TEST(Reader, OlderSpellingsMeanTheNewer) {
  EXPECT_EQ(sum_with("attributes: {single_tile: [1], srnd_fpu_en: true, relu_en: true}"),
            sum_with("attributes: {kernel_broadcast: {input_1: 1}, stoch_rnd_mode: fpu, "
                     "relu_en: true, relu_mode: min}"));
  EXPECT_EQ(sum_with("attributes: {relu_en: false, relu_mode: max, relu_threshold: 6}"),
            sum_with("attributes: {}"));
}

TEST(Reader, AListOfDevicesMakesCopies) {
  const Netlist netlist = read_netlist("tests/fuzz/seeds/netlist/two_devices.yaml");
  ASSERT_EQ(netlist.graphs.size(), 2);
  EXPECT_EQ(netlist.graphs[1].ops[0].name, "copy.1");
  EXPECT_EQ(netlist.graphs[1].ops[0].operands[0].name, "in.1");
  const Queue& second = netlist.queues[3];
  EXPECT_EQ(second.input, "copy.1");
  EXPECT_EQ(second.device, 0);
  EXPECT_EQ(second.allocations[0].address.count, 0x1000 + 32 + (2 * 4 * 2080));
  EXPECT_EQ(std::get<Execute>(netlist.programs[0].instructions[1].action).settings[0].queue,
            "in.1");
}

TEST(Reader, ListsEveryMistakeWithItsLineAndKey) {
  const std::string text =
      replaced(replaced(small_netlist(), "entries: 1", "entrys: 1"), "type: nop", "type: nope");
  const Problems problems = thrown_by<Refusal>([&] { return parse_netlist(text, "n.yaml"); });
  ASSERT_EQ(problems.size(), 2);
  EXPECT_EQ(describe(problems[0]),
            "n.yaml:5: error[unknown-key]: queues.w.entrys\n"
            "  'entrys' is not a known key\n  help: did you mean 'entries'?");
  EXPECT_EQ(describe(problems[1]),
            "n.yaml:15: error[unknown-value]: graphs.main.copy.type\n"
            "  'nope' is not a known value\n  help: did you mean 'nop'?");
}

TEST(Reader, WhatIsNoNetlistIsBadInput) {
  for (const char* text : {"", "just words", "[1, 2]", "devices: {arch: grayskull}"}) {
    EXPECT_EQ(thrown_by([&] { return parse_netlist(text); })[0].rule, "not-a-netlist");
  }
  EXPECT_EQ(thrown_by([] { return edited("t: 1,", "t: [1],"); })[0].subject, "queues.a.t");
}

TEST(Reader, RefusesSizesThatWouldOverflow) {
  EXPECT_EQ(thrown_by([] { return edited("entries: 2", "entries: 4294967298"); })[0].rule,
            "bad-value");
  EXPECT_EQ(thrown_by([] { return edited("mblock: [1, 1]", "mblock: [65536, 65536]"); })[0].rule,
            "too-large");
}

TEST(Writer, WhatItWritesReadsBackEqual) {
  for (const auto& seed : std::filesystem::directory_iterator("tests/fuzz/seeds/netlist")) {
    const Netlist netlist = read_netlist(seed.path());
    EXPECT_EQ(parse_netlist(to_yaml(netlist)), netlist) << seed;
  }
}

TEST(Writer, AnyNameReadsBack) {
  for (const std::string& name : std::vector<std::string>{
           "null", "true", "0x10", "a: b, [c]", "/enc/層 \"0\"", "#", "", std::string(3000, 'n')}) {
    Netlist netlist = parse_netlist(small_netlist());
    netlist.queues[0].name = netlist.graphs[0].name = netlist.programs[0].name = name;
    netlist.graphs[0].ops[0].name = netlist.graphs[0].ops[1].operands[0].name = name;
    netlist.fused_ops[0].schedules[0][0].name = name;
    std::get<Execute>(netlist.programs[0].instructions[3].action).settings[0].queue = name;
    EXPECT_EQ(parse_netlist(to_yaml(netlist)), netlist) << name.substr(0, 20);
  }
}

TEST(Writer, EveryVendorNetlistReadsBackEqual) {
  const auto vendor = test::vendor_dir();
  if (!vendor) GTEST_SKIP() << test::kNoVendorDir;
  int compared = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*vendor + "/netlists")) {
    if (!entry.is_regular_file()) continue;
    Netlist netlist;
    try {
      netlist = read_netlist(entry.path());
    } catch (const Error&) {
      continue;  // The test of verdicts holds the reader to accepting what the backend does.
    }
    EXPECT_TRUE(parse_netlist(to_yaml(netlist)) == netlist) << entry;
    ++compared;
  }
  EXPECT_GE(compared, 390);
}

}  // namespace
}  // namespace tw
