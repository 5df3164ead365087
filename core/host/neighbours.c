#include "host/neighbours.h"

#include "base/system.h"
#include "base/text.h"
#include "host/identity.h"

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

static void describe_neighbour(struct gpu_user *user, int pid)
{
    const char *name = text_or_empty(read_process_file(pid, "comm", NULL));
    const char *launch = launch_identifier(NULL);
    struct environment environment = {0};
    struct process_record ours;
    struct process_record theirs;

    user->name = text_slice(name, strcspn(name, "\n"));
    user->is_parent = pid == getppid();
    environment.bytes = read_process_file(pid, "environ", &environment.size);
    user->same_job = environment.bytes && *launch && text_equal(launch, launch_identifier(&environment));
    if (!user->same_job)
        return;
    read_identity(process_record_init(&ours), NULL);
    read_identity(process_record_init(&theirs), &environment);
    /* A rank's children inherit its number, and Slurm gives 0 to all that a batch script starts. */
    if (!text_equal(ours.rank, theirs.rank))
        user->rank = theirs.rank;
}

void describe_gpu_users(struct gpu_info *described, const struct gpu *gpu)
{
    described->pids_are_local = pids_are_local(gpu);
    described->processes.present = true;
    for (const struct gpu_process *each = gpu->processes; each < gpu->processes + gpu->process_count; each++) {
        struct gpu_user *user = APPEND(gpu_user, described->processes);

        user->pid = each->pid;
        user->bytes = each->bytes;
        user->is_mps_client = each->is_mps_client;
        user->is_self = each->pid == getpid();
        if (!user->is_self && described->pids_are_local)
            describe_neighbour(user, each->pid);
    }
}
