#include "harness/sweep/survey.h"

#include <dlfcn.h>
#include <math.h>

#include "harness/base/built_in.h"
#include "harness/base/clock.h"
#include "harness/base/id.h"
#include "harness/probe/nvml.h"
#include "harness/probe/topology.h"
#include "harness/train/selftest.h"

enum { TIMEOUT_S = 300 };

json_t *survey_device(const char *device, unsigned precisions, GError **error) {
    g_autoptr(json_t) question = json_pack("{ss si}", "device", device, "precisions", precisions);
    const ChildRequest request = {.arguments = (const char *const[]){JOB_COMMAND, SURVEY_JOB, NULL},
                                  .timeout_s = TIMEOUT_S};
    g_auto(ChildOutcome) outcome = {0};
    g_autoptr(json_t) answer = NULL;
    if (!job_ask(request, question, &outcome, &answer, error))
        return NULL;
    const char *fault = json_string_value(json_object_get(answer, "fault"));
    if (answer && !fault)
        return g_steal_pointer(&answer);
    if (json_is_true(json_object_get(answer, "cannot_start"))) {
        error_set(error, ERROR_INPUT, "%s", fault);
        return NULL;
    }
    g_autofree char *end = child_describe_end(&outcome, TIMEOUT_S);
    error_set(error, ERROR_FAILED, "the device %s failed its self-test, so nothing was timed: %s%s",
              device, fault ? "" : "the test ", fault ? fault : end);
    return NULL;
}

static json_t *test_precisions(Runtime *runtime, unsigned precisions, GError **error) {
    const char *const *names = settings_find("precision", NULL)->choices;
    g_autoptr(json_t) tested = json_array();
    int comparisons = 0;
    for (Precision precision = 0; names[precision]; precision++) {
        if (!(precisions >> precision & 1) ||
            runtime->api->check_precision(runtime->device, precision) == DEVICE_UNSUPPORTED)
            continue;
        if (!selftest_run(runtime, precision, &comparisons, error)) {
            g_prefix_error(error, "%s: ", names[precision]);
            return NULL;
        }
        json_array_append_new(tested, json_string(names[precision]));
    }
    return json_pack("{sb sO si}", "passed", true, "precisions", tested, "comparisons",
                     comparisons);
}

// json_real makes no value of a NaN, and `o?` then makes null.
static json_t *describe_gpu(const DeviceInfo *info) {
    Nvml *nvml = nvml_open(info->pci_id);
    const GpuLimits limits = nvml_limits(nvml);
    const double others = nvml_other_processes(nvml);
    nvml_close(nvml);
    return json_pack(
        "{ss si sI so? ss ss so? so? so? so? so? so?}", "capability", info->capability,
        "processors", info->processors, "memory_mib", (json_int_t)(info->memory_bytes >> 20),
        "driver", *limits.driver ? cell_json_text(limits.driver) : NULL, "driver_cuda",
        info->driver_version, "cuda", info->runtime_version, "power_limit_w",
        json_real(limits.power_limit_w), "pcie_generation", json_real(limits.pcie_generation),
        "pcie_width", json_real(limits.pcie_width), "card_pcie_generation",
        json_real(limits.card_pcie_generation), "card_pcie_width",
        json_real(limits.card_pcie_width), "other_processes", json_real(others));
}

// A hash of the program and the device's code. A commit does not tell two builds apart that have
// other flags or uncommitted changes.
static const char *identify_build(const Runtime *runtime) {
    Dl_info module = {0};
    dladdr(runtime->api, &module);
    GChecksum *checksum = id_begin();
    id_add_file(checksum, built_in_code());
    id_add_file(checksum, module.dli_fname);
    return id_finish(checksum, 'b');
}

static json_t *examine(const char *device, unsigned precisions, bool *started, GError **error) {
    Topology topology;
    if (!topology_read(&topology, error))
        return NULL;
    const double start_s = clock_now_s();
    g_autoptr(Runtime) runtime = runtime_open(device, topology.compute_threads, error);
    const double open_s = clock_now_s() - start_s;
    if (!runtime)
        return NULL;
    *started = true;
    // Every device has fp32, so there is always something to test.
    g_autoptr(json_t) self_test =
        test_precisions(runtime, precisions | 1u << PRECISION_FP32, error);
    const double flops_per_s = self_test ? selftest_flops_per_s(runtime, error) : NAN;
    if (isnan(flops_per_s))
        return NULL;
    const DeviceInfo *info = &runtime->info;
    return json_pack("{ss so ss ss ss ss so* sf sf sO}", "device", device, "name",
                     cell_json_text(*info->name ? info->name : topology.cpu), "code", info->code,
                     "build", identify_build(runtime), "library", info->library, "library_version",
                     info->library_version, "gpu", *info->pci_id ? describe_gpu(info) : NULL,
                     "open_s", round(open_s * 100) / 100, "sample_gflop_per_s",
                     round(flops_per_s / 1e8) / 10, "self_test", self_test);
}

bool survey_serve(GError **error) {
    g_autoptr(json_t) question = job_read_question(error);
    const char *device = "";
    int precisions = 0;
    if (!question)
        return false;
    json_unpack(question, "{ss si}", "device", &device, "precisions", &precisions);
    g_autoptr(GError) fault = NULL;
    bool started = false;
    g_autoptr(json_t) answer = examine(device, precisions, &started, &fault);
    if (!answer)
        answer = json_pack("{so sb}", "fault", cell_json_text(fault ? fault->message : "no plan"),
                           "cannot_start", !started);
    return job_answer(answer, error);
}
