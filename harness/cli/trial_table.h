// One trial's row, as lines for people on standard output.
#ifndef STEPSWEEP_CLI_TRIAL_TABLE_H
#define STEPSWEEP_CLI_TRIAL_TABLE_H

#include "harness/record/schema.h"

// The trial is `ok`.
void trial_table_print(const Trial *trial);

#endif
