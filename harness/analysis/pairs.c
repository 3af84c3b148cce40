#include "harness/analysis/pairs.h"

#include <math.h>

#include "harness/analysis/stats.h"

enum { LOG_RATE, RATE, OTHER_RATE, OVERHEAD, OTHER_OVERHEAD, MEMORY, FIGURES };

// The first trial of the configuration, or the place where it would be.
static const Trial *first_of(const GArray *trials, const char *config) {
    guint low = 0;
    for (guint high = trials->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (strcmp(g_array_index(trials, Trial, middle).config, config) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return &g_array_index(trials, Trial, low);
}

static bool is_of(const GArray *trials, const Trial *trial, const char *config) {
    return trial < &g_array_index(trials, Trial, trials->len) && trial->config == config;
}

static double memory_mib(const Trial *trial, bool on_cpu) {
    return on_cpu ? trial->measures.host_mem_mib : trial->measures.device_mem_mib;
}

static void add_pair(GArray *const *figures, const Trial *a, const Trial *b) {
    const bool on_cpu = schema_is_cpu(a->device_used);
    const double values[FIGURES] = {log(a->images_per_s / b->images_per_s),
                                    a->images_per_s,
                                    b->images_per_s,
                                    a->measures.overhead_s,
                                    b->measures.overhead_s,
                                    memory_mib(a, on_cpu) / memory_mib(b, on_cpu)};
    for (int i = 0; i < FIGURES; i++)
        if (isfinite(values[i]))
            g_array_append_val(figures[i], values[i]);
}

Paired pairs_compare(const GArray *ours, const GArray *theirs, const char *config) {
    Paired paired = {0};
    GArray *figures[FIGURES];
    for (int i = 0; i < FIGURES; i++)
        figures[i] = g_array_new(FALSE, FALSE, sizeof(double));
    const Trial *a = ours->len ? first_of(ours, config) : NULL;
    for (const Trial *b = theirs->len ? first_of(theirs, config) : NULL;
         a && b && is_of(theirs, b, config); b++) {
        while (is_of(ours, a, config) && a->repeat < b->repeat)
            a++;
        if (b->status != STATUS_OK)
            paired.other_lacked = b;
        else if (is_of(ours, a, config) && a->repeat == b->repeat && a->status == STATUS_OK)
            add_pair(figures, a, b);
    }
    paired.pairs = (int)figures[LOG_RATE]->len;
    const Estimate rate = stats_trimmed((double *)figures[LOG_RATE]->data, paired.pairs);
    const double margin = stats_margin(rate.variance, rate.df);
    paired.rate = (Ratio){exp(rate.mean), exp(rate.mean - margin), exp(rate.mean + margin)};
    double medians[FIGURES];
    for (int i = 0; i < FIGURES; i++) {
        medians[i] = stats_median((double *)figures[i]->data, (int)figures[i]->len);
        g_array_unref(figures[i]);
    }
    paired.rate_median = exp(medians[LOG_RATE]);
    paired.memory_ratio = medians[MEMORY];
    for (int side = 0; side < 2; side++) {
        paired.images_per_s[side] = medians[RATE + side];
        paired.overhead_s[side] = medians[OVERHEAD + side];
    }
    return paired;
}
