// Which configuration of a run to recommend.
#ifndef STEPSWEEP_ANALYSIS_BEST_H
#define STEPSWEEP_ANALYSIS_BEST_H

#include "harness/analysis/summary.h"

// Not if a trial is not `ok`, or the rate could not last.
bool best_can_recommend(const Result *result);
// The settings that make another network, whose rate says nothing of this one's.
SettingSet best_work(void);

typedef struct {
    const Result *result;
    int ties;      // rivals that it does not measurably beat
    bool unproven; // it or a rival has a single trial
} Best;

// The fastest configuration that can be recommended, for each network. One that loads its batches
// beats any that does not.
GArray *best_find(const Summary *summary);

#endif
