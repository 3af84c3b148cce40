// Whether deterministic trials that did the same training ended with the same weights.
#ifndef STEPSWEEP_ANALYSIS_REPEATABILITY_H
#define STEPSWEEP_ANALYSIS_REPEATABILITY_H

#include "harness/record/schema.h"

typedef struct {
    int trials;          // deterministic and `ok`
    int compared;        // those with a twin that did the same training
    const Trial *broken; // one whose weights are not its twin's, or NULL
} Repeatability;

Repeatability repeatability_check(const GArray *trials);

#endif
