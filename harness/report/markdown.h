// An outline as Markdown, for a CI job's summary. All text given stays text.
#ifndef STEPSWEEP_REPORT_MARKDOWN_H
#define STEPSWEEP_REPORT_MARKDOWN_H

#include "harness/report/outline.h"

// Of its leads, points and tables. Free it.
char *markdown_write(const Outline *outline);

#endif
