/* The machine has a GPU, but not the one that was asked for, or not for this process. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *count_of_gpus(int count)
{
    return text_format("%d GPU%s", count, count == 1 ? "" : "s");
}

static int visible_gpus(const struct facts *facts)
{
    int count = 0;

    EACH (gpu, facts->gpus)
        count += gpu->ordinal != JSON_UNKNOWN;
    return count;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* The driver stops reading the list at the first entry that names no GPU. */
static const char *first_listed(const struct facts *facts)
{
    const char *list = variable_in(facts, "CUDA_VISIBLE_DEVICES");

    return list ? text_between(list + strspn(list, " "), "", ",") : NULL;
}

static bool names_no_gpu(const struct facts *facts, const char *entry)
{
    if (is_number(entry))
        return strtol(entry, NULL, 10) >= facts->gpus.count;
    EACH (gpu, facts->gpus) {
        if (starts_with(gpu->uuid, entry))
            return false;
    }
    return starts_with(entry, "GPU-");
}

static void blame_list(const struct facts *facts, struct causes *causes)
{
    struct cause *cause = add_cause(causes, "device-index", CERTAIN,
                                    "CUDA_VISIBLE_DEVICES=%s names a GPU that is not here, so CUDA sees none",
                                    variable_in(facts, "CUDA_VISIBLE_DEVICES"));

    add_evidence(cause, "machine", "%s within this process's reach, numbered from 0", count_of_gpus(facts->gpus.count));
    if (variable_in(facts, "SLURM_JOB_ID") || *facts->driver.container)
        add_fix(cause,
                "Leave CUDA_VISIBLE_DEVICES as it was given to you: a job's or container's GPUs are numbered afresh.");
    else
        add_fix(cause, "Unset it, or use a number that nvidia-smi -L lists.");
}

/* The first that names no GPU, or else 0. For managed memory, -1 names the host. */
static int64_t index_asked_for(const struct facts *facts)
{
    const struct call_fact *call = &facts->call;
    int64_t least = text_matches(call->name, "cu*MemPrefetch*,cu*MemAdvise*") ? -1 : 0;

    JSON_EACH (argument, call->args) {
        if (!argument->string || !cJSON_IsNumber(argument) ||
            !text_matches(argument->string, "device,dev,ordinal,peerDevice,peerDev,srcDevice,dstDevice"))
            continue;

        int64_t index = json_get_integer(call->args, argument->string);
        if (index < least || index >= visible_gpus(facts))
            return index;
    }
    return 0;
}

static void blame_index(const struct facts *facts, struct causes *causes, int64_t index)
{
    const char *list = variable_in(facts, "CUDA_VISIBLE_DEVICES");
    struct cause *cause =
        add_cause(causes, "device-index", CERTAIN, "there is no GPU %" PRId64 ": this process sees %s, numbered from 0",
                  index, count_of_gpus(visible_gpus(facts)));

    if (list) {
        add_evidence(cause, "visible", "CUDA_VISIBLE_DEVICES=%s", list);
        add_fix(cause, "CUDA numbers the GPUs in that list from 0, whatever numbers they have there.");
    }
    add_fix(cause, "Choose by the local rank, not the global one, and start no more ranks on a node than it has GPUs.");
}

void device_index(const struct facts *facts, struct causes *causes)
{
    const char *entry = first_listed(facts);
    /* A static runtime turns the index down by itself, and says so in the driver's log. */
    const char *logged = *facts->call.name ? NULL : text_between(facts->driver_words, "Invalid device number ", " ");
    int64_t index = logged ? strtol(logged, NULL, 10) : index_asked_for(facts);

    /* The GPU that was asked for may be the one that has fallen off the bus. */
    if (facts->driver.lost_gpus > 0 && failed_with(facts, CUDA_ERROR_NO_DEVICE))
        return;
    if (failed_with(facts, CUDA_ERROR_NO_DEVICE) && entry && facts->gpus.count > 0 && names_no_gpu(facts, entry))
        blame_list(facts, causes);
    else if ((logged || failed_with(facts, CUDA_ERROR_INVALID_DEVICE)) && visible_gpus(facts) > 0 &&
             (index < 0 || index >= visible_gpus(facts)))
        blame_index(facts, causes, index);
}

/* salloc's shell has the job's id, but runs where salloc did. */
static bool was_not_started_by_slurm(const struct facts *facts)
{
    return variable_in(facts, "SLURM_JOB_ID") && !variable_in(facts, "SLURMD_NODENAME");
}

/* A job may also be given a part of a GPU, as shards or through MPS. */
static bool slurm_gave_no_gpu(const struct facts *facts)
{
    const char *signs = "SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE "
                        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";

    for (const char *sign; (sign = text_split(&signs, ' '));) {
        if (variable_in(facts, sign))
            return false;
    }
    return variable_in(facts, "SLURM_JOB_ID") && !was_not_started_by_slurm(facts);
}

void device_hidden(const struct facts *facts, struct causes *causes)
{
    const char *entry = first_listed(facts);
    const char *for_container = variable_in(facts, "NVIDIA_VISIBLE_DEVICES");
    struct cause *cause;

    if (!failed_with(facts, CUDA_ERROR_NO_DEVICE))
        return;
    if (entry && !text_matches(entry, "GPU-*,MIG-*") && !strchr("0123456789+", entry[0] ? entry[0] : ' ')) {
        cause = add_cause(causes, "device-hidden", CERTAIN, "CUDA_VISIBLE_DEVICES%s hides every GPU",
                          *entry ? text_format("=%s", variable_in(facts, "CUDA_VISIBLE_DEVICES")) : " is empty, which");
        add_fix(cause,
                slurm_gave_no_gpu(facts)
                    ? "Ask Slurm for a GPU: --gres=gpu:1, or --gpus=1."
                    : "Unset it, or set it to the GPUs to use, as in CUDA_VISIBLE_DEVICES=0, before CUDA starts.");
    } else if (slurm_gave_no_gpu(facts) && facts->gpus.count == 0) {
        cause = add_cause(causes, "device-hidden", LIKELY, "this Slurm job was probably given no GPU");
        add_evidence(cause, "job", "none of SLURM_JOB_GPUS, SLURM_STEP_GPUS and SLURM_GPUS_ON_NODE is set");
        add_fix(cause, "Ask for one: --gres=gpu:1, or --gpus=1, on a partition that has GPUs.");
    } else if (for_container && text_matches(for_container, "none,void") && facts->gpus.count == 0) {
        cause = add_cause(causes, "device-hidden", LIKELY, "this container was probably given no GPU");
        add_evidence(cause, "visible", "NVIDIA_VISIBLE_DEVICES=%s", for_container);
        add_fix(cause, "Start it with --gpus all, or in Kubernetes with a limit of nvidia.com/gpu.");
    } else if (was_not_started_by_slurm(facts) && facts->gpus.count == 0) {
        cause = add_cause(causes, "device-hidden", LIKELY, "this Slurm job probably has no GPU on this machine");
        add_evidence(cause, "job", "SLURM_JOB_ID is set and SLURMD_NODENAME is not, as in salloc's shell or under ssh");
        add_fix(cause, "Start it with srun, in a job that has asked for a GPU (--gres=gpu:1).");
    }
}

void device_busy(const struct facts *facts, struct causes *causes)
{
    const struct gpu_fact *gpu = facts->gpu;
    const char *label = "holder";
    bool by_mps = false;

    if (!failed_with(facts, CUDA_ERROR_DEVICE_UNAVAILABLE) || !gpu || !*gpu->compute_mode)
        return;
    if (text_equal(gpu->compute_mode, "prohibited")) {
        add_fix(add_cause(causes, "device-busy", CERTAIN, "%s is in a compute mode that lets no process use it",
                          gpu_title(gpu)),
                "Choose another GPU with CUDA_VISIBLE_DEVICES, or ask the administrator.");
        return;
    }

    /* The mode binds the MPS server, and not its clients. */
    if (gpu->under_mps)
        return;

    enum confidence confidence = gpu->processes.count > 0 ? CERTAIN : LIKELY;
    struct cause *cause =
        add_cause(causes, "device-busy", confidence, "%s takes one process at a time, and another %shas it",
                  gpu_title(gpu), hedge(confidence));
    EACH (process, gpu->processes) {
        add_evidence(cause, label, "%s", process_title(process));
        label = "";
        by_mps |= process->is_mps_server || process->is_mps_client;
    }
    if (by_mps) {
        add_fix(cause, "Join MPS as a client: set CUDA_MPS_PIPE_DIRECTORY to the folder that its daemon uses.");
        return;
    }
    add_fix(cause, "Give each process a GPU of its own, by its local rank, or wait for that one to end.");
    add_fix(cause, "To share one, use MPS, or ask the administrator for the default compute mode.");
}
