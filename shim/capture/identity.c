#include "capture/identity.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/python.h"
#include "support/settings.h"
#include "track/objects.h"

#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *first_set(const char *names, const char *(*look_up)(const char *, const void *), const void *context)
{
    const char *value = NULL;

    for (const char *name; !value && (name = text_split(&names, ' '));)
        value = *name ? look_up(name, context) : NULL;
    return value;
}

/* The innermost launcher comes first: under torchrun or mpirun, Slurm's rank is that of the launcher itself. */
static const struct {
    char rank[24];
    char local_rank[32];
    char ranks[24];
} launchers[] = {
    {"RANK", "LOCAL_RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    {"PALS_RANKID", "PALS_LOCAL_RANKID", ""},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_SIZE"},
    {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"},
    {"PMIX_RANK", "", ""},
};

static bool is_count(const char *text)
{
    return text && *text && strlen(text) < 10 && !text[strspn(text, "0123456789")];
}

struct identity identity_from(const char *(*look_up)(const char *name, const void *context), const void *context)
{
    const char *lsf_index = look_up("LSB_JOBINDEX", context);
    struct identity identity = {
        .job = first_set("SLURM_JOB_ID PBS_JOBID LSB_JOBID", look_up, context),
        .step = look_up("SLURM_STEP_ID", context),
        .array_task = first_set("SLURM_ARRAY_TASK_ID PBS_ARRAY_INDEX PBS_ARRAYID", look_up, context),
        .restart = look_up("SLURM_RESTART_COUNT", context),
    };

    identity.launch = identity.job ? identity.job : first_set("PMIX_NAMESPACE MASTER_PORT", look_up, context);
    /* LSF gives 0 to a job that is no array. */
    if (!identity.array_task && !text_equal(lsf_index, "0"))
        identity.array_task = lsf_index;
    for (size_t i = 0; i < COUNT(launchers) && !identity.rank; i++) {
        const char *rank = look_up(launchers[i].rank, context);

        /* Some programs set RANK to -1 when they are not distributed. */
        if (!is_count(rank))
            continue;
        identity.rank = rank;
        identity.local_rank = first_set(launchers[i].local_rank, look_up, context);
        identity.ranks = first_set(launchers[i].ranks, look_up, context);
    }
    return identity;
}

static const char *own_variable(const char *name, const void *unused)
{
    (void)unused;
    return variable(name);
}

struct identity own_identity(void)
{
    return identity_from(own_variable, NULL);
}

static const char *host_name(void)
{
    struct utsname system;

    return uname(&system) == 0 ? text_between(text_format("%s", system.nodename), "", ".") : "unknown";
}

static void add_count(cJSON *record, const char *name, const char *text)
{
    if (is_count(text))
        json_add_integer(record, name, strtol(text, NULL, 10));
}

cJSON *describe_process(void)
{
    cJSON *record = json_record("process");
    struct identity identity = own_identity();
    const char *os = read_file("/etc/os-release", 4 * KIB, NULL);
    struct utsname system;

    json_add_integer(record, "format", LOG_FORMAT);
    json_add_text(record, "version", CUDIAG_VERSION);
    json_add_integer(record, "pid", getpid());
    json_add_text(record, "host", host_name());
    json_add_text(record, "program", object_number(0)->path);
    json_add_text(record, "job", identity.job);
    json_add_text(record, "step", identity.step);
    json_add_text(record, "array_task", identity.array_task);
    add_count(record, "restart", identity.restart);
    json_add_text(record, "rank", identity.rank);
    json_add_text(record, "local_rank", identity.local_rank);
    add_count(record, "ranks", identity.ranks);
    json_add_text(record, "python", python_version());
    json_add_text(record, "os", os ? text_between(os, "PRETTY_NAME=\"", "\"") : NULL);
    json_add_text(record, "kernel", uname(&system) == 0 ? system.release : NULL);
    json_add_text(record, "glibc", gnu_get_libc_version());
    json_add_seconds(record, "time", clock_now(CLOCK_REALTIME));
    return record;
}

const char *rank_and_host(const cJSON *process)
{
    const char *rank = json_get_text(process, "rank");

    return *rank ? text_format("rank %s on %s", rank, json_get_text(process, "host")) : "";
}
