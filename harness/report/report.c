#include "harness/report/report.h"

#include <errno.h>

#include "harness/config/labels.h"
#include "harness/record/csv.h"
#include "harness/report/figures.h"
#include "harness/report/gnuplot.h"

enum { MOST_STUDIES_DRAWN = 50, STEM_BYTES = 40 };

static bool read_tuning(Report *report, GError **error) {
    if (!tuning_from_json(json_object_get(report->run->manifest, "tune"), &report->tuning, error)) {
        g_prefix_error(error, "%s/run.json: ", report->run->folder);
        return false;
    }
    for (guint i = 0; i < report->tuning.contests->len; i++) {
        const Contest *contest = &g_array_index(report->tuning.contests, Contest, i);
        if (!summary_find(report->summary, contest->from) ||
            !summary_find(report->summary, contest->to) ||
            !summary_find(report->summary, report->tuning.start))
            return FAIL(error, ERROR_INPUT,
                        "%s/trials.csv lacks the trials of step %u of the tuning",
                        report->run->folder, i + 1);
    }
    return true;
}

Report *report_open(const char *folder, GError **error) {
    Run *run = run_open(folder, error);
    if (!run)
        return NULL;
    g_autofree char *other = g_build_filename(folder, RUN_AGAINST, NULL);
    const bool paired =
        json_object_get(run->manifest, "pair") && g_file_test(other, G_FILE_TEST_EXISTS);
    Run *against = paired ? run_open(other, error) : NULL;
    if (paired && !against) {
        run_free(run);
        return NULL;
    }
    Summary *summary = summary_new(run->trials, run->studies);
    g_autoptr(GArray) configs = g_array_new(FALSE, FALSE, sizeof(Config));
    for (guint i = 0; i < summary->results->len; i++) {
        const Result *result = &g_array_index(summary->results, Result, i);
        g_array_append_vals(configs, &(Config){result->config, result->settings}, 1);
    }
    g_autoptr(Report) report = g_new(Report, 1);
    *report = (Report){run, summary, labels_new(run->studies, configs), against,
                       .figures = g_array_new(FALSE, FALSE, sizeof(Figure))};
    return read_tuning(report, error) ? g_steal_pointer(&report) : NULL;
}

void report_free(Report *report) {
    g_array_unref(report->figures);
    tuning_clear(&report->tuning);
    g_hash_table_unref(report->labels);
    summary_free(report->summary);
    g_clear_pointer(&report->against, run_free);
    run_free(report->run);
    g_free(report);
}

bool report_write_results(const Report *report, GError **error) {
    const Run *other = report->against;
    Summary *theirs = other ? summary_new(other->trials, other->studies) : NULL;
    const bool ok =
        csv_save_table(report->run->folder, schema_results(), report->summary->results, error) &&
        (!other || csv_save_table(other->folder, schema_results(), theirs->results, error));
    g_clear_pointer(&theirs, summary_free);
    return ok;
}

// A study's name as part of a file's, unlike any in `taken`, which then owns it.
static const char *file_stem(const char *name, GHashTable *taken) {
    g_autofree char *plain = g_ascii_strdown(name, (gssize)MIN(strlen(name), STEM_BYTES));
    g_strcanon(plain, G_CSET_a_2_z G_CSET_DIGITS "-", '_');
    char *stem = g_strdup(plain);
    for (int n = 2; g_hash_table_contains(taken, stem); n++) {
        g_free(stem);
        stem = g_strdup_printf("%s-%d", plain, n);
    }
    g_hash_table_add(taken, stem);
    return stem;
}

static bool draw_studies(const Canvas *canvas, const GPtrArray *studies, GError **error) {
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint s = 0; s < MIN(studies->len, MOST_STUDIES_DRAWN); s++) {
        const Study *study = studies->pdata[s];
        const char *stem = file_stem(study->name, stems);
        g_autoptr(GPtrArray) results = summary_measured(canvas->summary, study);
        if (results->len &&
            !(figures_throughput(canvas, study, stem, results, error) &&
              figures_scaling(canvas, study, stem, results, error) &&
              (!canvas->steps || figures_step_times(canvas, study, stem, results, error))))
            return false;
    }
    return true;
}

bool report_draw_plots(Report *report, GError **error) {
    g_autoptr(GPtrArray) measured = g_ptr_array_new();
    for (guint i = 0; i < report->summary->results->len; i++)
        if (g_array_index(report->summary->results, Result, i).trials_ok > 0)
            g_ptr_array_add(measured, &g_array_index(report->summary->results, Result, i));
    if (measured->len == 0)
        return FAIL(error, ERROR_UNSUPPORTED, "no plots, because no trial is ok");
    g_autofree char *program = gnuplot_find();
    if (!program)
        return FAIL(
            error, ERROR_UNSUPPORTED,
            "no plots, because gnuplot was not found; install it and run `stepsweep report %s`",
            report->run->folder);
    g_autofree char *folder = g_build_filename(report->run->folder, RUN_PLOTS, NULL);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return FAIL(error, ERROR_FAILED, "cannot make %s: %s", folder, g_strerror(errno));
    // Only the step times need this file, so the rest is drawn before its damage is reported.
    g_autoptr(GError) damage = NULL;
    g_autoptr(GArray) steps = run_read_steps(report->run, &damage);
    g_autofree char *machine = run_describe_machine(report->run->manifest);
    const Canvas canvas = {program,         folder,         machine, run_is_injected(report->run),
                           report->summary, report->labels, steps,   report->figures};
    if (!figures_budget(&canvas, measured, error) ||
        !figures_utilisation(&canvas, measured, error) ||
        !draw_studies(&canvas, report->run->studies, error))
        return false;
    return steps || FAIL(error, ERROR_INPUT, "the step times are not drawn: %s", damage->message);
}
