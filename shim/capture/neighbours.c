#include "capture/neighbours.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/identity.h"

#include <string.h>
#include <unistd.h>

static const char *read_process_file(int pid, const char *name, size_t *size)
{
    return read_file(text_format("/proc/%d/%s", pid, name), 1 * MIB, size);
}

static bool has_driver_loaded(int pid)
{
    const char *maps = read_process_file(pid, "maps", NULL);

    return maps && strstr(maps, "/libcuda.so");
}

/* Unlike /proc under hidepid, this knows other users' processes. */
static bool exists(int pid)
{
    return pid > 0 && getpgid(pid) >= 0;
}

/* In a container NVML may give the host's pids, which here mean other processes, or none. */
static bool pids_are_local(const struct gpu *gpu)
{
    static const char first_namespace[] = "pid:[4026531836]";
    char namespace[32] = "";
    bool on_host =
        readlink("/proc/self/ns/pid", namespace, sizeof namespace - 1) > 0 && text_equal(namespace, first_namespace);

    for (int i = 0; i < gpu->process_count; i++) {
        int pid = gpu->processes[i].pid;

        if (pid == getpid() || (on_host ? exists(pid) : has_driver_loaded(pid)))
            return true;
    }
    return gpu->process_count == 0;
}

struct environment {
    const char *bytes;
    size_t size;
};

static const char *look_up_in(const char *name, const void *context)
{
    const struct environment *environment = context;
    const char *prefix = text_format("%s=", name);

    for (const char *entry = environment->bytes; entry < environment->bytes + environment->size;
         entry += strlen(entry) + 1) {
        if (starts_with(entry, prefix) && entry[strlen(prefix)])
            return entry + strlen(prefix);
    }
    return NULL;
}

static void describe_neighbour(cJSON *process, int pid)
{
    const char *name = read_process_file(pid, "comm", NULL);
    struct environment environment = {0};

    json_add_text(process, "name", name ? text_between(name, "", "\n") : NULL);
    if (pid == getppid())
        json_add(process, "is_parent", cJSON_CreateTrue());
    if (!(environment.bytes = read_process_file(pid, "environ", &environment.size)))
        return;

    struct identity ours = own_identity();
    struct identity theirs = identity_from(look_up_in, &environment);
    if (text_equal(ours.launch, theirs.launch)) {
        json_add(process, "same_job", cJSON_CreateTrue());
        /* A rank's children inherit its number, and Slurm gives 0 to all that a batch script starts. */
        json_add_text(process, "rank", text_equal(ours.rank, theirs.rank) ? NULL : theirs.rank);
    }
}

void describe_processes(cJSON *described_gpu, const struct gpu *gpu)
{
    bool local = pids_are_local(gpu);
    cJSON *list = json_add(described_gpu, "processes", cJSON_CreateArray());

    json_add(described_gpu, "pids_are_local", cJSON_CreateBool(local));
    for (const struct gpu_process *each = gpu->processes; each < gpu->processes + gpu->process_count; each++) {
        cJSON *process = json_append(list, cJSON_CreateObject());

        json_add_integer(process, "pid", each->pid);
        if (each->bytes != UNKNOWN)
            json_add_integer(process, "bytes", each->bytes);
        if (each->is_mps_client)
            json_add(process, "is_mps_client", cJSON_CreateTrue());
        if (each->pid == getpid())
            json_add(process, "is_self", cJSON_CreateTrue());
        else if (local)
            describe_neighbour(process, each->pid);
    }
}
