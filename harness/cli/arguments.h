// What the words of a command line mean: a case with its settings, and a time.
#ifndef STEPSWEEP_CLI_ARGUMENTS_H
#define STEPSWEEP_CLI_ARGUMENTS_H

#include "harness/config/case.h"

// `[CASE] [key=value ...]`, as the case with the settings laid over it. With no case named and no
// list given, `standard` takes the built-in case that suits the device; otherwise the settings
// stand on the defaults.
Case *arguments_case(char *const *operands, bool standard, GError **error);

// "90s", "5m", "1.5h", "2 min", or a number of seconds. NULL is no limit, which is infinite.
bool arguments_time_limit(const char *text, double *seconds, GError **error);

#endif
