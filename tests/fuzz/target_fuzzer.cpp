#include "arch/target.h"
#include "fuzz_target.h"

void tw::test::read_fuzzed(std::string_view bytes) {
  static_cast<void>(parse_target(bytes, "target.yaml"));
}
