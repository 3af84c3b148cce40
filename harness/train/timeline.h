// The device's part of a trace: each step's marks, as spans on the host's clock.
#ifndef STEPSWEEP_TRAIN_TIMELINE_H
#define STEPSWEEP_TRAIN_TIMELINE_H

#include "harness/base/trace.h"
#include "harness/train/marks.h"
#include "harness/train/window.h"

extern const char *const timeline_chore_names[CHORES];

typedef struct {
    TraceTrack *host, *compute, *copies, *chores;
} Timeline;

// `trace` may be NULL.
Timeline timeline_new(Trace *trace);

// `origin_s` is when the step before ended, and `mark_ms` is as marks_read gives it.
void timeline_add_step(const Timeline *timeline, int64_t step, double origin_s,
                       const double mark_ms[MARKS]);

#endif
