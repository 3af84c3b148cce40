// How much of each thing a device needs, and when search has paid for itself.
#ifndef STEPSWEEP_ANALYSIS_SIZING_H
#define STEPSWEEP_ANALYSIS_SIZING_H

#include "harness/analysis/effects.h"

// The step of the same work with its batch already on the device.
double sizing_ceiling_step_ms(const Measures *measures);
// The cores that loading must have for the device never to wait. NaN where no batch was loaded.
double sizing_loader_cores(const Measures *measures);

// Along one numeric axis, with the study's other axes as in its fastest configuration.
typedef struct {
    const Result *fastest;  // NULL without two values to compare, each with an interval
    const Result *smallest; // that `fastest` does not measurably beat; it may be `fastest`
    Ratio ratio;            // of the smallest to the fastest
    bool at_the_end;        // no larger value than `smallest` was measured
} Enough;
Enough sizing_enough(const Summary *summary, const Study *study, const Setting *axis);

// The steps after which algorithm search has saved what it cost, with the two ends of the effect's
// interval. Infinite where it saves nothing.
typedef struct {
    double steps, soonest, latest;
} Payback;
Payback sizing_search_payback(const Effect *search);

#endif
