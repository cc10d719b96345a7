#include <algorithm>

#include "backends/platform.h"
#include "cost/epoch_time.h"
#include "fuzz_target.h"
#include "netlist/io/reader.h"
#include "netlist/io/writer.h"
#include "netlist/rules/catalogue.h"
#include "netlist/rules/check.h"
#include "netlist/timing/estimate.h"

void tw::test::read_fuzzed(std::string_view bytes) {
  static const Platform kTarget = platform_of(with_at_least_chips(load_target("wormhole_b0"), 2));
  const Netlist netlist = parse_netlist(bytes);
  try {
    ensure(parse_netlist(to_yaml(netlist)) == netlist, "what was written reads back differently");
  } catch (const Error& error) {
    fail_internally(error.what());
  }
  const bool has_time = std::ranges::all_of(check(netlist, kTarget), [](const Problem& problem) {
    return harm_of(problem.rule) == Harm::legality;
  });
  if (has_time) static_cast<void>(estimate(netlist, kTarget));
}
