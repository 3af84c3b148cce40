// A run as comparisons need it: the trials of each configuration, and how two such sets differ.
#ifndef STEPSWEEP_ANALYSIS_DIGEST_H
#define STEPSWEEP_ANALYSIS_DIGEST_H

#include "harness/analysis/effects.h"
#include "harness/analysis/rule.h"
#include "harness/record/run.h"

extern const char *const part_stages[PART_COUNT]; // "load", as --inject calls it

// The trials of one configuration in one run.
typedef struct {
    const char *config;
    const Trial *trials;
    int count;
    const Trial *sound;  // its first `ok` trial, or NULL
    const Trial *faulty; // its first that is not, or NULL
    Moments cost;        // of the `ok` ones, as rule.h defines it
    double part_ms[PART_COUNT];
} Cohort;

typedef struct {
    const Run *run;
    const char *name;
    GArray *cohorts; // Cohort, in the order of the studies
    GHashTable *places;
} Digest;

// A Digest for each Run, which must outlive it.
GPtrArray *digest_all(const GPtrArray *runs);
// NULL if the configuration has no trial.
const Cohort *digest_find(const Digest *digest, const char *config);

// A configuration that some run has.
typedef struct {
    const char *config, *label;
    const Settings *settings;
} Known;
// Known, in the order in which the digests have them.
GArray *digest_configs(const GPtrArray *digests);

// The geometric mean with its 95% interval, as in results.csv. NaN without an `ok` trial.
Ratio cohort_rate(const Cohort *cohort, Rule *rule);

// The column, such as "dataset_fingerprint", which shows that the two did other work; or NULL.
const char *cohort_other_input(const Cohort *a, const Cohort *b);

typedef struct {
    Estimate slowdown;
    Ratio ratio;        // of the rates, now to before
    double before, now; // images/s
    double step_ms;     // before
    double moved_ms[PART_COUNT];
    int part;  // the Part that moved most in the direction of the whole, or -1
    int pairs; // in which both trials are `ok`; 0 against stored runs
} Change;

// `earlier` holds Cohort pointers, and all of these have an `ok` trial. If `paired`, it holds one,
// whose trials ran back to back with those of `now`.
Change cohort_change(const Cohort *now, const GPtrArray *earlier, bool paired, Rule *rule);

// Every figure is NaN.
Change change_unknown(void);

#endif
