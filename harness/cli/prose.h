// A report's sentences on standard output.
#ifndef STEPSWEEP_CLI_PROSE_H
#define STEPSWEEP_CLI_PROSE_H

#include "harness/report/outline.h"

// A terminal gets lines that fit it. Anything else gets one line a point, which is easier to
// search.
void prose_print(const Outline *outline);

// Of `compare` and `gate`, with their tables. The headline is the first line, and none is wrapped.
void prose_print_findings(const Outline *outline);

#endif
