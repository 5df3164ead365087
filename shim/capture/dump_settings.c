/* The settings go through the driver's API, since the program and its children would see them in the environment. */
#include "capture/dump_settings.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/devices.h"
#include "capture/gpu_dump.h"
#include "host/environment.h"
#include "support/settings.h"
#include "track/objects.h"
#include "track/region.h"

#include <string.h>

enum {
    /* Leave out the unrelocated code and the global, shared, local and constant memory, and don't abort. */
    SMALL_DUMP_FLAGS = 0x3f,
    /* That a dump which fails leaves the GPU stopped is not documented, so by default it is armed only where
     * tests/gpu/fault_matrix.py has shown it: on the drivers of CUDA 13.0 (branch 580), with Hopper GPUs. */
    TESTED_DRIVER = 13000,
    TESTED_ARCHITECTURE = 90
};

struct dump_settings {
    char path[1 * KIB];
    unsigned flags;
    bool enabled;
};

static struct dump_settings former;
static _Atomic bool program_has_chosen;
static const char *_Atomic reason = "the driver had started before cudiag came";

static bool exchange(const char *function, int attribute, void *value, size_t size)
{
    int (*call)(int attribute, void *value, size_t *size);

    return FIND_FUNCTION(call, object_of_library(LIBRARY_DRIVER), function) &&
           call(attribute, value, &size) == CUDA_SUCCESS;
}

static bool read_settings(struct dump_settings *found)
{
    const char *get = "cuCoredumpGetAttributeGlobal";

    return exchange(get, CU_COREDUMP_GENERATION_FLAGS, &found->flags, sizeof found->flags) &&
           exchange(get, CU_COREDUMP_FILE, found->path, sizeof found->path - 1) &&
           exchange(get, CU_COREDUMP_ENABLE_ON_EXCEPTION, &found->enabled, sizeof found->enabled);
}

/* The switch comes last: a whole dump is as large as the GPU's memory, and aborts the program. */
static bool write_settings(const char *set, struct dump_settings *chosen)
{
    return exchange(set, CU_COREDUMP_GENERATION_FLAGS, &chosen->flags, sizeof chosen->flags) &&
           exchange(set, CU_COREDUMP_FILE, chosen->path, strlen(chosen->path) + 1) &&
           exchange(set, CU_COREDUMP_ENABLE_ON_EXCEPTION, &chosen->enabled, sizeof chosen->enabled);
}

static bool any_is_set(const char *names)
{
    for (const char *name; (name = text_split(&names, ' '));) {
        if (variable(name))
            return true;
    }
    return false;
}

static bool is_traced(void)
{
    const char *status = read_file("/proc/self/status", 4 * KIB, NULL);
    const char *tracer = status ? text_between(status, "TracerPid:\t", "\n") : NULL;

    return tracer && !text_equal(tracer, "0");
}

static bool is_tested(void)
{
    int (*get_version)(int *version);
    int version = 0;

    if (FIND_FUNCTION(get_version, object_of_library(LIBRARY_DRIVER), "cuDriverGetVersion"))
        get_version(&version);
    for (int ordinal = 0; device_architecture(ordinal); ordinal++) {
        if (device_architecture(ordinal) != TESTED_ARCHITECTURE)
            return false;
    }
    return version == TESTED_DRIVER;
}

static const char *reason_to_stay_off(void)
{
    if (settings()->pinpoint == PINPOINT_OFF)
        return "CUDIAG_PINPOINT is 0";
    if (any_is_set("CUDA_ENABLE_COREDUMP_ON_EXCEPTION CUDA_ENABLE_USER_TRIGGERED_COREDUMP CUDA_COREDUMP_FILE "
                   "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION "
                   "CUDA_COREDUMP_GENERATION_FLAGS CUDA_COREDUMP_PIPE CUDA_DEVICE_WAITS_ON_EXCEPTION"))
        return "the environment has core-dump settings of its own";
    if (devices_are_under_mps())
        return "no core dump is made under MPS, where it would stop other clients";
    /* Nsight and compute-sanitizer come in through these. */
    if (is_traced() || any_is_set("CUDA_INJECTION64_PATH NV_COMPUTE_PROFILER_PERFWORKS_DIR "
                                  "NV_SANITIZER_INJECTION_PORT_BASE NSYS_PROFILING_SESSION_ID"))
        return "no core dump is made under a debugger or a profiler";
    if (settings()->pinpoint == PINPOINT_AUTO && !is_tested())
        return "the core dump is untested with this driver or GPU; CUDIAG_PINPOINT=1 turns it on";
    return NULL;
}

void dump_arm(void)
{
    struct dump_settings ours = {DUMP_PATH, SMALL_DUMP_FLAGS, true};

    if (program_has_chosen)
        return;
    reason = reason_to_stay_off();
    if (reason)
        return;
    if (!read_settings(&former)) {
        reason = "this driver would not arm a small core dump";
    } else if (!write_settings("cuCoredumpSetAttributeGlobal", &ours)) {
        write_settings("cuCoredumpSetAttributeGlobal", &former);
        reason = "this driver would not arm a small core dump";
    }
    /* Asking for a kernel's parameters ends with a call that fails, which the user's own log of the driver would show.
     */
    region->hashes_parameters = !reason && !variable("CUDA_LOG_FILE");
}

/* A context has a copy of the settings. With our flags and the program's file, its dump would succeed, and the kernel
 * would run on. */
void dump_disarm(void)
{
    if (!reason) {
        write_settings("cuCoredumpSetAttributeGlobal", &former);
        write_settings("cuCoredumpSetAttribute", &former);
    }
    program_has_chosen = true;
    reason = "the program has core-dump settings of its own";
}

const char *dump_unarmed_reason(void)
{
    return reason;
}
