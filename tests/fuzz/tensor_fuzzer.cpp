#include "fuzz_target.h"
#include "support/npz.h"

void tw::test::read_fuzzed(std::string_view bytes) { static_cast<void>(parse_npz(bytes)); }
