// From trials to one result for each configuration.
#ifndef STEPSWEEP_ANALYSIS_SUMMARY_H
#define STEPSWEEP_ANALYSIS_SUMMARY_H

#include "harness/config/grid.h"
#include "harness/record/schema.h"

typedef struct {
    GArray *results; // Result, in the order of the studies; those in no study come last
    GHashTable *places;
    guint asked; // how many are not ceilings that the sweep added
} Summary;

// Of one or more Trial, all of one configuration.
Result summary_result(const GPtrArray *trials);

// Works out each trial's `ceiling_pct` and `scaling_pct`, which depend on the others.
void summary_fill_shares(GArray *trials);

// Does that first.
Summary *summary_new(GArray *trials, const GPtrArray *studies);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

// NULL if the configuration has no trial. `config` is interned.
const Result *summary_find(const Summary *summary, const char *config);

// The study's results that have a rate, in its order.
GPtrArray *summary_measured(const Summary *summary, const Study *study);

#endif
