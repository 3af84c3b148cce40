#include "harness/analysis/digest.h"

#include <math.h>

#include "harness/base/words.h"
#include "harness/config/labels.h"
#include "harness/record/runs.h"

const char *const part_stages[] = {"compute", "copy", "load", "host", "other"};

// Trimmed, so that one disturbed trial does not put the blame on its stage.
static double typical_ms(const Cohort *cohort, Part part) {
    g_autofree double *values = g_new(double, cohort->count);
    int count = 0;
    for (const Trial *trial = cohort->trials; trial < cohort->trials + cohort->count; trial++) {
        const double ms = part_get_ms(&trial->measures.budget, part);
        if (trial->status == STATUS_OK && !isnan(ms))
            values[count++] = ms;
    }
    return stats_trimmed(values, count).mean;
}

static Cohort gather(const Trial *first, const Trial *end) {
    Cohort cohort = {first->config, first};
    for (const Trial *trial = first; trial < end && trial->config == first->config; trial++) {
        cohort.count++;
        const Trial **kind = trial->status == STATUS_OK ? &cohort.sound : &cohort.faulty;
        *kind = *kind ? *kind : trial;
        if (trial->status == STATUS_OK)
            moments_add(&cohort.cost, -log(trial->images_per_s));
    }
    for (Part part = 0; part < PART_COUNT; part++)
        cohort.part_ms[part] = typical_ms(&cohort, part);
    return cohort;
}

static void add_cohort(Digest *digest, const Trial *first) {
    const GArray *trials = digest->run->trials;
    if (!first || g_hash_table_contains(digest->places, first->config))
        return;
    const Cohort cohort = gather(first, &g_array_index(trials, Trial, trials->len));
    g_array_append_val(digest->cohorts, cohort);
    g_hash_table_insert(digest->places, (void *)first->config,
                        GUINT_TO_POINTER(digest->cohorts->len));
}

static Digest *digest_new(const Run *run, const char *name) {
    Digest *digest = g_new(Digest, 1);
    *digest = (Digest){run, name, g_array_new(FALSE, FALSE, sizeof(Cohort)),
                       g_hash_table_new(NULL, NULL)};
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    for (guint i = run->trials->len; i-- > 0;) {
        Trial *trial = &g_array_index(run->trials, Trial, i);
        g_hash_table_insert(firsts, (void *)trial->config, trial);
    }
    for (guint s = 0; s < run->studies->len; s++) {
        const Study *study = run->studies->pdata[s];
        for (guint c = 0; c < study->configs->len; c++)
            add_cohort(digest, g_hash_table_lookup(firsts, study->configs->pdata[c]));
    }
    for (guint i = 0; i < run->trials->len; i++)
        add_cohort(digest, &g_array_index(run->trials, Trial, i));
    return digest;
}

static void digest_free(void *data) {
    Digest *digest = data;
    g_array_unref(digest->cohorts);
    g_hash_table_unref(digest->places);
    g_free(digest);
}

GPtrArray *digest_all(const GPtrArray *runs) {
    g_autoptr(GPtrArray) names = runs_names(runs);
    GPtrArray *digests = g_ptr_array_new_with_free_func(digest_free);
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(digests, digest_new(runs->pdata[i], names->pdata[i]));
    return digests;
}

const Cohort *digest_find(const Digest *digest, const char *config) {
    const guint place = GPOINTER_TO_UINT(g_hash_table_lookup(digest->places, config));
    return place ? &g_array_index(digest->cohorts, Cohort, place - 1) : NULL;
}

static GHashTable *labels_of(const Digest *digest) {
    g_autoptr(GArray) configs = g_array_new(FALSE, FALSE, sizeof(Config));
    for (guint c = 0; c < digest->cohorts->len; c++) {
        const Cohort *cohort = &g_array_index(digest->cohorts, Cohort, c);
        g_array_append_vals(configs, &(Config){cohort->config, cohort->trials->settings}, 1);
    }
    return labels_new(digest->run->studies, configs);
}

GArray *digest_configs(const GPtrArray *digests) {
    GArray *known = g_array_new(FALSE, FALSE, sizeof(Known));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (guint d = 0; d < digests->len; d++) {
        const Digest *digest = digests->pdata[d];
        g_autoptr(GHashTable) labels = NULL;
        for (guint c = 0; c < digest->cohorts->len; c++) {
            const Cohort *cohort = &g_array_index(digest->cohorts, Cohort, c);
            if (!g_hash_table_add(seen, (void *)cohort->config))
                continue;
            labels = labels ? labels : labels_of(digest);
            const char *label = words_intern(g_hash_table_lookup(labels, cohort->config));
            // Two cases can give one label to different work.
            g_autofree char *apart = g_strdup_printf("%s [%s]", label, cohort->config);
            if (!g_hash_table_add(taken, (void *)label))
                label = words_intern(apart);
            g_array_append_vals(known, &(Known){cohort->config, label, &cohort->trials->settings},
                                1);
        }
    }
    return known;
}

static Ratio ratio_of(Estimate cost, Rule *rule) {
    const double margin = rule_margin(&rule->interval, cost);
    return (Ratio){exp(-cost.mean), exp(-cost.mean - margin), exp(-cost.mean + margin)};
}

Ratio cohort_rate(const Cohort *cohort, Rule *rule) {
    const Moments *cost = &cohort->cost;
    return ratio_of((Estimate){moments_mean(cost), moments_mean_variance(cost), cost->count - 1},
                    rule);
}

// An empty cell is one that an older build, or another program, did not write.
const char *cohort_other_input(const Cohort *a, const Cohort *b) {
    const GArray *columns = schema_trials()->columns;
    for (guint i = 0; a->sound && b->sound && i < columns->len; i++) {
        const Column *column = &g_array_index(columns, Column, i);
        if (column->type != COLUMN_TEXT || !g_str_has_suffix(column->name, "_fingerprint"))
            continue;
        CellBuffer unused;
        const char *ours = cell_text(column, a->sound, unused);
        const char *theirs = cell_text(column, b->sound, unused);
        if (*ours && *theirs && !g_str_equal(ours, theirs))
            return column->name;
    }
    return NULL;
}

static Estimate paired_slowdown(const Cohort *now, const Cohort *before, int *count) {
    g_autofree double *differences = g_new(double, now->count);
    int pairs = 0;
    const Trial *b = before->trials, *end = b + before->count;
    for (const Trial *a = now->trials; a < now->trials + now->count; a++) {
        while (b < end && b->repeat < a->repeat)
            b++;
        if (b < end && b->repeat == a->repeat && a->status == STATUS_OK && b->status == STATUS_OK)
            differences[pairs++] = log(b->images_per_s / a->images_per_s);
    }
    *count = pairs;
    return stats_trimmed(differences, pairs);
}

Change change_unknown(void) {
    return (Change){{NAN, NAN, NAN}, {NAN, NAN, NAN}, NAN, NAN, NAN, {NAN, NAN, NAN, NAN, NAN}, -1};
}

static void find_part(Change *change) {
    change->part = -1;
    double most = 0;
    for (Part part = 0; part < PART_COUNT; part++) {
        const double ms =
            change->slowdown.mean < 0 ? -change->moved_ms[part] : change->moved_ms[part];
        if (ms > most) {
            most = ms;
            change->part = (int)part;
        }
    }
}

Change cohort_change(const Cohort *now, const GPtrArray *earlier, bool paired, Rule *rule) {
    g_autofree Moments *costs = g_new(Moments, earlier->len);
    Moments cost = {0}, parts[PART_COUNT] = {0};
    for (guint i = 0; i < earlier->len; i++) {
        const Cohort *before = earlier->pdata[i];
        costs[i] = before->cost;
        moments_add(&cost, before->cost.mean);
        for (Part part = 0; part < PART_COUNT; part++)
            moments_add(&parts[part], before->part_ms[part]);
    }
    Change change = {.before = exp(-cost.mean), .now = exp(-now->cost.mean)};
    change.slowdown = paired ? paired_slowdown(now, earlier->pdata[0], &change.pairs)
                             : rule_stored(&now->cost, costs, (int)earlier->len);
    for (Part part = 0; part < PART_COUNT; part++) {
        change.step_ms += moments_mean(&parts[part]);
        change.moved_ms[part] = now->part_ms[part] - moments_mean(&parts[part]);
    }
    change.ratio = ratio_of(change.slowdown, rule);
    find_part(&change);
    return change;
}
