// What `compare` and `gate` share: their text on standard output, and their folder.
#ifndef STEPSWEEP_CLI_OUTLINE_H
#define STEPSWEEP_CLI_OUTLINE_H

#include "harness/base/error.h"
#include "harness/report/outline.h"

// The headline is the first line.
void outline_print(const Outline *outline);

bool outline_make_folder(const char *folder, GError **error);

#endif
