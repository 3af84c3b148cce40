// `stepsweep run`.
#include <math.h>
#include <stdio.h>

#include "harness/base/file.h"
#include "harness/base/words.h"
#include "harness/cli/arguments.h"
#include "harness/cli/commands.h"
#include "harness/cli/table.h"
#include "harness/cli/terminal.h"
#include "harness/config/grid.h"
#include "harness/config/value.h"
#include "harness/report/scaling.h"
#include "harness/sweep/launch.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/supplies.h"
#include "harness/train/dump.h"
#include "harness/train/window.h"

static void add_line(Table *table, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

static void add_line(Table *table, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_cell(table, "%s", name);
    table_cell(table, "%s", text);
}

static void print_trial(const Trial *trial) {
    const Measures *m = &trial->measures;
    const Budget *budget = &m->budget;
    printf("%s images/s on %s, %s\n", words_number(trial->images_per_s), trial->device_used,
           trial->verdict);
    Table table = table_new();
    table_column(&table, '<', "config");
    table_column(&table, '<', trial->config);
    add_line(&table, "window", "%.0f steps in %s s, after %.0f of warm-up", trial->steps_measured,
             words_number(trial->seconds_measured), trial->steps_warmup);
    add_line(&table, "step", "%s ms mean, %s median, %s at the 95th percentile",
             words_number(m->step_ms_mean), words_number(m->step_ms_p50),
             words_number(m->step_ms_p95));
    add_line(&table, "budget", "%s ms compute, %s copy, %s starved, %s host, %s other",
             words_number(budget->compute_ms), words_number(budget->copy_ms),
             words_number(budget->starved_ms), words_number(budget->host_ms),
             words_number(budget->other_ms));
    if (trial->settings.ranks > 1)
        add_line(&table, "ranks", "%d on %s; the slowest is %s, by %s ms a step",
                 trial->settings.ranks, words_count(trial->nodes_used, "node"),
                 scaling_name_slowest(trial->slowest_rank, trial->slowest_host),
                 words_number(m->straggler_ms));
    if (!isnan(m->allreduce_ms))
        add_line(&table, "all-reduce", "%s ms exposed, with %s", words_number(m->allreduce_ms),
                 trial->allreduce_library);
    if (!isnan(trial->eval_accuracy))
        add_line(&table, "evaluation", "%s right of %.0f images, %s ms a pass",
                 words_percent(100 * trial->eval_accuracy), trial->eval_size_used,
                 words_number(m->eval_ms));
    if (!isnan(m->checkpoint_ms))
        add_line(&table, "checkpoint", "%s ms a file", words_number(m->checkpoint_ms));
    if (trial->settings.feed == FEED_LOADER)
        add_line(&table, "loader", "%s ms a batch: %s read, %s decode, %s transform",
                 words_number(m->load_ms), words_number(m->read_ms), words_number(m->decode_ms),
                 words_number(m->transform_ms));
    add_line(&table, "busy", "device %s, CPU %s", words_percent(m->device_busy_pct),
             words_percent(m->cpu_util_pct));
    if (!isnan(m->gpu_mhz))
        add_line(&table, "GPU", "%s busy by NVML, %s W, %s MHz, %s C",
                 words_percent(m->gpu_util_pct), words_number(m->power_w), words_number(m->gpu_mhz),
                 words_number(m->gpu_temperature_c));
    add_line(&table, "memory", "%s MiB on the device, %s MiB resident",
             words_number(m->device_mem_mib), words_number(m->host_mem_mib));
    if (trial->weights_hash) {
        add_line(&table, "arithmetic", "%s TFLOP/s", words_number(m->tflop_per_s));
        add_line(&table, "loss", "%s first, %s last", words_number(trial->loss_first),
                 words_number(trial->loss_last));
        add_line(&table, "hashes", "weights %s, plans %s", trial->weights_hash, trial->plans_hash);
    }
    table_finish(&table);
}

static void print_json(const json_t *row) {
    json_dumpf(row, stdout, JSON_REAL_PRECISION(15));
    putchar('\n');
}

static void deliver(const Launched *launched, bool as_json) {
    const Trial *trial = &launched->trial;
    fputs(launched->output, stderr);
    if (trial->message && *trial->message)
        terminal_note(words("%s: %s",
                            trial->status == STATUS_OK ? "note" : status_names[trial->status],
                            trial->message));
    if (as_json) {
        g_autoptr(json_t) row = cells_to_json(schema_trials(), trial);
        print_json(row);
    } else if (trial->status == STATUS_OK) {
        print_trial(trial);
    }
}

static bool print_plan(const TrialRequest *request, GError **error) {
    g_autoptr(json_t) row = plan_describe(request, error);
    if (row)
        print_json(row);
    return row != NULL;
}

static bool check_outputs(const Settings *settings, const char *const paths[TRIAL_PATHS],
                          GError **error) {
    static const char *const options[] = {
        [TRIAL_DUMP] = "--dump", [TRIAL_TRACE] = "--trace", [TRIAL_CHECKPOINT] = "--checkpoint"};
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (paths[i] && !file_check_writable(options[i], paths[i], error))
            return false;
        if (paths[i] && value_is_path(settings_find("weights", NULL), settings) &&
            file_is_same(paths[i], settings->weights))
            return FAIL(error, ERROR_INPUT, "%s would write over the starting weights, %s",
                        options[i], paths[i]);
        if (paths[i] && !g_hash_table_add(taken, g_canonicalize_filename(paths[i], NULL)))
            return FAIL(error, ERROR_INPUT, "%s would write over another option's file, %s",
                        options[i], paths[i]);
    }
    if (paths[TRIAL_CHECKPOINT] && settings->model == MODEL_NONE)
        return FAIL(error, ERROR_INPUT, "--checkpoint has no weights to save with model=none");
    return !paths[TRIAL_DUMP] || dump_check(settings, paths[TRIAL_DUMP], error);
}

static bool check_dumped_passes(const TrialRequest *request, GError **error) {
    enum { LIMIT_MIB = 4096 };
    const Settings *settings = &request->settings;
    if (!request->paths[TRIAL_DUMP] || !request->held_out)
        return true;
    const InputShape shape = value_input_shape(settings);
    const int64_t passes =
        1 +
        (settings->eval_every_steps ? window_most_steps(settings) / settings->eval_every_steps : 0);
    const double mib = (double)passes * (double)request->held_out->images * shape.side *
                       shape.side * shape.channels * sizeof(float) / (1 << 20);
    return mib <= LIMIT_MIB || FAIL(error, ERROR_INPUT,
                                    "--dump would hold %.0f MiB of evaluation batches, and the "
                                    "limit is %d MiB; lower eval_size",
                                    mib, LIMIT_MIB);
}

static bool carry_out(const Options *options, int *status, GError **error) {
    Inject inject;
    if (!inject_parse(options->inject, &inject, error))
        return false;
    g_autoptr(Case) source = arguments_case(options->operands, false, error);
    const char *const paths[TRIAL_PATHS] = {[TRIAL_DUMP] = options->dump,
                                            [TRIAL_TRACE] = options->trace,
                                            [TRIAL_CHECKPOINT] = options->checkpoint};
    Config config;
    if (!source || !grid_single(source, &config, error) ||
        !runtime_resolve(config.settings.device, error) ||
        !check_outputs(&config.settings, paths, error))
        return false;
    g_autoptr(Supplies) supplies = supplies_gather_inputs(&config.settings, terminal_note, error);
    if (!supplies)
        return false;
    TrialRequest request = supplies_request(supplies, &config);
    request.inject = inject;
    memcpy(request.paths, paths, sizeof paths);
    if (options->dry_run)
        return print_plan(&request, error);
    g_auto(Launched) launched = {0};
    if (!check_dumped_passes(&request, error) ||
        !launch_trial(&request, NULL, NULL, &launched, error))
        return false;
    if (launched.no_device)
        return FAIL(error, ERROR_INPUT, "%s", launched.trial.message);
    deliver(&launched, options->json);
    *status = launched.trial.status == STATUS_OK ? EXIT_DONE : EXIT_FAILED;
    return true;
}

static const Option accepted[] = {
    {"json", 0, OPTION_FLAG(json), "Print one object with the keys of trials.csv"},
    {"dump", 0, OPTION_ONE(dump, "FILE"), "Save weights, gradients and batches as safetensors"},
    {"trace", 0, OPTION_ONE(trace, "FILE"),
     "Save a timeline of workers, copies and compute, for Perfetto"},
    {"checkpoint", 0, OPTION_ONE(checkpoint, "FILE"),
     "Keep each checkpoint in this file, and the last weights at the end"},
    {"dry-run", 'n', OPTION_FLAG(dry_run),
     "Print the object of --json with what the settings become, and measure nothing"},
    {OPTION_INJECT},
    {0},
};

const Command command_run = {
    {.name = "run",
     .operands = "[CASE] [key=value ...]",
     .brief = "measure one configuration once",
     .summary = "Measures one configuration once. A case gives its settings, not its studies.",
     .examples =
         "stepsweep run image_size=64 num_workers=2 --json\n"
         "stepsweep run warmup_steps=0 steps=3 --dump three.safetensors\n"
         "stepsweep run data=photos eval_data=photos steps=500 --checkpoint tuned.safetensors",
     .options = accepted},
    carry_out};
