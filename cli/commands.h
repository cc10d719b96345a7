#pragma once

#include "cli/command.h"

namespace tw {

// Each is defined in commands/, in the file of its name.
void add_advise_command(const AddCommand& add);
void add_calibrate_command(const AddCommand& add);
void add_check_command(const AddCommand& add);
void add_compile_command(const AddCommand& add);
void add_diff_command(const AddCommand& add);
void add_estimate_command(const AddCommand& add);
void add_explain_command(const AddCommand& add);
void add_rebalance_command(const AddCommand& add);
void add_report_command(const AddCommand& add);
void add_run_command(const AddCommand& add);
void add_simulate_command(const AddCommand& add);
void add_targets_command(const AddCommand& add);

}  // namespace tw
