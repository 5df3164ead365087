/* The GPU refused memory. A nearly full GPU is normal in a healthy job, so that alone explains nothing. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINES_SHOWN = 5,
    MOST_HANDLES_IN_HEALTH = 32
};

/* What a context with its kernels, or the driver itself, may take without anyone having allocated it. */
#define OVERHEAD (GIB + GIB / 2)

struct shares {
    int64_t tracked;
    int64_t own;
    int64_t others;
    const struct process_fact *self;
    const struct owner_fact *largest_owner;
    bool sure;
};

/* The same status is given for host memory and for address space. */
static const struct call_fact *device_refusal(const struct facts *facts)
{
    const struct call_fact *call = failed_with(facts, CUDA_ERROR_OUT_OF_MEMORY);

    return call && !text_matches(call->name, "cuInit,*Host*,*Managed,cuMemAddressReserve,*GetDeviceCount") ? call
                                                                                                           : NULL;
}

static int64_t bytes_refused(const struct facts *facts, const struct call_fact *refusal)
{
    return facts->call.requested_bytes > 0 || !refusal ? facts->call.requested_bytes : refusal->requested_bytes;
}

static bool is_on(const struct owner_fact *owner, const struct gpu_fact *gpu)
{
    return owner->device != JSON_UNKNOWN && owner->device == gpu->ordinal;
}

static bool holds_memory(const struct facts *facts, int64_t tracked)
{
    return tracked > 0 || facts->has_context;
}

/* Where NVML gives the host's pids, we are the process whose share is just above what the ledger holds. */
static const struct process_fact *find_self(const struct facts *facts, int64_t tracked)
{
    const struct gpu_fact *gpu = facts->gpu;
    const struct process_fact *nearest = NULL;

    EACH (process, gpu->processes) {
        bool fits = !gpu->pids_are_local && holds_memory(facts, tracked) && process->bytes >= tracked &&
                    (process->is_mps_client || !gpu->under_mps);

        if (process->is_self)
            return process;
        if (fits && (!nearest || process->bytes < nearest->bytes))
            nearest = process;
    }
    return nearest;
}

static struct shares shares_of(const struct facts *facts)
{
    const struct gpu_fact *gpu = facts->gpu;
    struct shares shares = {0};

    EACH (owner, facts->owners) {
        if (!is_on(owner, gpu))
            continue;
        shares.tracked += owner->bytes;
        if (!shares.largest_owner)
            shares.largest_owner = owner;
    }
    shares.self = find_self(facts, shares.tracked);
    shares.own = shares.self && shares.self->bytes >= 0 ? shares.self->bytes : shares.tracked;
    shares.others = gpu->total - gpu->free - shares.own;
    shares.sure = shares.self ? shares.self->is_self && shares.self->bytes >= 0 : gpu->pids_are_local;
    return shares;
}

/* NVML may put a client's memory down to the MPS server, and the driver may count what is past its limit as in use. */
static bool mps_hides_own_share(const struct facts *facts, const struct shares *shares)
{
    return facts->gpu->may_be_under_mps && holds_memory(facts, shares->tracked) &&
           !(shares->self && shares->self->bytes >= 0);
}

/* A library gives back what it had taken before it reports a failure, so "full" is not zero. */
static bool is_nearly_full(const struct gpu_fact *gpu)
{
    return gpu->free < GIB && gpu->free < gpu->total / 8;
}

static bool lacks_room(const struct gpu_fact *gpu, int64_t request)
{
    return is_nearly_full(gpu) || request > gpu->free;
}

static const char *state_of(const struct gpu_fact *gpu)
{
    return text_format("%s %s", gpu_label(gpu), is_nearly_full(gpu) ? "is full" : "has too little free");
}

static void add_share(struct cause *cause, int64_t bytes, const char *holder)
{
    add_evidence(cause, "", "%10s  %s", bytes < 0 ? "?" : text_bytes(bytes), holder);
}

static void show_gpu(struct cause *cause, const struct facts *facts, int64_t request)
{
    add_evidence(cause, "memory", "%s: %s free of %s%s", gpu_title(facts->gpu), text_bytes(facts->gpu->free),
                 text_bytes(facts->gpu->total),
                 request > facts->gpu->free ? text_format("; %s was asked for", text_bytes(request)) : "");
}

static void list_owners(struct cause *cause, const struct facts *facts, const struct shares *shares)
{
    int64_t listed = 0;
    int shown = 0;

    EACH (owner, facts->owners) {
        if (is_on(owner, facts->gpu) && shown++ < LINES_SHOWN) {
            add_share(cause, owner->bytes, owner_title(owner->path));
            listed += owner->bytes;
        }
    }
    if (listed < shares->tracked)
        add_share(cause, shares->tracked - listed, "other libraries");
    if (shares->self && shares->own > shares->tracked)
        add_share(cause, shares->own - shares->tracked,
                  facts->ledger_has_gaps ? "not recorded" : "context, kernels and the driver's pools");
    if (shares->others > OVERHEAD)
        add_share(cause, shares->others, shares->self ? "other processes" : "other processes, and this one's context");
}

static void blame_neighbours(const struct facts *facts, struct cause *cause, const struct shares *shares)
{
    bool ranks_share = false;
    int shown = 0;

    EACH (process, facts->gpu->processes) {
        if (process != shares->self && shown++ < LINES_SHOWN)
            add_share(cause, process->bytes, process_title(process));
        ranks_share |= *process->rank && process->bytes > OVERHEAD;
    }
    if (shown > LINES_SHOWN)
        add_evidence(cause, "", "%10s  and %d more processes, in the log", "", shown - LINES_SHOWN);
    if (shares->own > 0)
        add_share(cause, shares->own, "this process");
    if (!shown)
        add_evidence(cause, "", "the others can't be listed from here; nvidia-smi on the host shows them");
    else if (!facts->gpu->pids_are_local)
        add_evidence(cause, "", "those pids are the host's, not this container's");

    if (facts->gpu->under_mps)
        add_fix(cause, "MPS's clients share the GPU's memory. Run fewer at once, or limit each with "
                       "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT.");
    else if (ranks_share)
        add_fix(cause, "Ranks of this job share one GPU. Give each its own%s.",
                uses(facts, PYTORCH) ? ": call torch.cuda.set_device(local_rank) first" : ", chosen by its local rank");
    else
        add_fix(cause, "Wait for those processes or end them, or choose a free GPU with CUDA_VISIBLE_DEVICES.");
}

static void advise_on_own_memory(struct cause *cause, const struct facts *facts, const struct owner_fact *owner)
{
    enum framework framework = owner ? framework_with_pool(owner->path) : NO_FRAMEWORK;
    bool for_handle =
        facts->call.cuda_status == NO_CUDA_STATUS && text_matches(facts->call.name, "cu*Create,ncclCommInit*");

    if (framework == PYTORCH) {
        add_fix(cause, "Use a smaller batch or model, or drop the tensors that you no longer need.");
        if (for_handle)
            add_fix(cause, "%s needs memory outside PyTorch's cache: call torch.cuda.empty_cache() before this line.",
                    facts->call.name);
    } else if (framework == CUPY) {
        add_fix(cause,
                "Use smaller arrays, or give back CuPy's cache: cupy.get_default_memory_pool().free_all_blocks().");
    } else if (owner) {
        add_fix(cause, "Have %s allocate less%s.", base_name(owner->path),
                for_handle ? text_format(", or call %s before it takes the memory", facts->call.name)
                           : ", or free what it no longer needs");
        if (uses(facts, PYTORCH))
            add_fix(cause, "torch.cuda.empty_cache() cannot free another library's memory.");
    } else {
        add_fix(cause, "Allocate less, or free what is no longer needed.");
    }
}

/* jaxlib reads the shorter name since 0.4.33, and refuses to start if both are set. */
static const char *jax_fraction_variable(const struct facts *facts)
{
    const char *version = uses(facts, JAX) ? facts->frameworks[JAX] : "";
    bool old = !*version || text_matches(version, "0.1.*,0.3.*") ||
               (starts_with(version, "0.4.") && strtol(version + strlen("0.4."), NULL, 10) < 33);

    if (json_get(facts->variables, "XLA_CLIENT_MEM_FRACTION"))
        return "XLA_CLIENT_MEM_FRACTION";
    return old || json_get(facts->variables, "XLA_PYTHON_CLIENT_MEM_FRACTION") ? "XLA_PYTHON_CLIENT_MEM_FRACTION"
                                                                               : "XLA_CLIENT_MEM_FRACTION";
}

static bool blame_pool(const struct facts *facts, struct causes *causes, const struct shares *shares,
                       enum confidence confidence, int64_t request)
{
    const struct owner_fact *owner = shares->largest_owner;
    enum framework framework = owner ? framework_with_pool(owner->path) : NO_FRAMEWORK;
    bool one_pool = owner && owner->largest > facts->gpu->total / 2;
    bool jax = one_pool && framework == JAX &&
               !text_matches(json_get_text(facts->variables, "XLA_PYTHON_CLIENT_PREALLOCATE"), "false,False,0") &&
               !text_equal(json_get_text(facts->variables, "XLA_PYTHON_CLIENT_ALLOCATOR"), "platform");
    bool tensorflow = one_pool && framework == TENSORFLOW &&
                      !text_equal(json_get_text(facts->variables, "TF_FORCE_GPU_ALLOW_GROWTH"), "true");
    /* vLLM's cache is many of PyTorch's tensors, which the ledger can't tell from the model's. */
    bool vllm = owner && uses(facts, VLLM) && framework == PYTORCH && owner->bytes > facts->gpu->total / 2;

    if (!jax && !tensorflow && !vllm)
        return false;
    if (vllm)
        confidence = POSSIBLE;

    struct cause *cause =
        add_cause(causes, "memory-preallocated", confidence, "%s, %sbecause %s reserved most of it in advance",
                  state_of(facts->gpu), hedge(confidence), framework_name(vllm ? VLLM : framework));
    show_gpu(cause, facts, request);
    list_owners(cause, facts, shares);
    if (jax)
        add_fix(cause, "Set XLA_PYTHON_CLIENT_PREALLOCATE=false, or leave more room with a lower %s.",
                jax_fraction_variable(facts));
    else if (tensorflow)
        add_fix(cause, "Set TF_FORCE_GPU_ALLOW_GROWTH=true, so that it takes memory as it needs it.");
    else
        add_fix(cause, "Lower --gpu-memory-utilization (gpu_memory_utilization in Python).");
    return true;
}

void memory_request(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *refusal = device_refusal(facts);

    if (!refusal || !facts->gpu || facts->gpu->total <= 0 || bytes_refused(facts, refusal) <= facts->gpu->total)
        return;

    int64_t request = bytes_refused(facts, refusal);
    bool wrapped = request > INT64_MAX / 2;
    struct cause *cause =
        add_cause(causes, "memory-request", CERTAIN, "one request for %s is larger than the whole of %s",
                  wrapped ? "over 4 EiB" : text_bytes(request), gpu_label(facts->gpu));
    add_evidence(cause, "memory", "%s has %s in all", gpu_title(facts->gpu), text_bytes(facts->gpu->total));
    if (wrapped)
        add_fix(cause,
                "A size like this is a negative number read as unsigned. Look for an overflow in how it is computed.");
    else
        add_fix(
            cause,
            "Freeing memory won't help. Check the shape or size that is asked for there, or do the work in pieces.");
}

/* From: 0=1G,1=512MB. A GPU may go by its UUID too. 0 if this one has no limit. */
static int64_t mps_limit_in(const char *limits, const struct gpu_fact *gpu)
{
    for (const char *entry; (entry = text_split(&limits, ','));) {
        const char *device = text_between(entry, "", "=");
        const char *size = text_between(entry, "=", ",");
        bool is_ours = text_equal(device, text_format("%" PRId64, gpu->ordinal)) ||
                       (starts_with(device, "GPU-") && starts_with(gpu->uuid, device));
        char *unit = NULL;
        long count = size && is_ours ? strtol(size, &unit, 10) : 0;

        if (count > 0 && count < INT32_MAX && text_matches(unit, "G,GB,M,MB"))
            return count * (*unit == 'G' ? GIB : MIB);
    }
    return 0;
}

void mps_memory_limit(const struct facts *facts, struct causes *causes)
{
    const char *limits = variable_in(facts, "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT");
    const struct call_fact *refusal = device_refusal(facts);
    const struct gpu_fact *gpu = facts->gpu;

    if (is_explained(causes) || !refusal || !limits || !gpu || !gpu->may_be_under_mps)
        return;

    struct shares shares = shares_of(facts);
    int64_t limit = mps_limit_in(limits, gpu);
    int64_t request = bytes_refused(facts, refusal);
    int64_t unseen = gpu->free == JSON_UNKNOWN || lacks_room(gpu, request) ? 0 : OVERHEAD;
    /* On a GPU with room, what the ledger can't see may have made up the rest. */
    if (!limit || request <= limit - shares.own - unseen)
        return;

    struct cause *cause = add_cause(causes, "process-limit", LIKELY,
                                    "this process has probably reached its limit of %s under MPS", text_bytes(limit));
    add_evidence(cause, "limit", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=%s", limits);
    add_evidence(cause, "memory", "it holds %s%s", text_bytes(shares.own),
                 request > 0 ? text_format(", and asked for %s more", text_bytes(request)) : "");
    add_fix(cause, "Raise that limit, or use less memory. The MPS server may have a limit of its own too.");
}

static const char *destroyer_of(const char *creator)
{
    if (starts_with(creator, "cufft"))
        return "cufftDestroy";
    if (starts_with(creator, "nccl"))
        return "ncclCommDestroy";
    return text_format("%sDestroy%s", text_between(creator, "", "Create"),
                       starts_with(creator, "curand") ? "Generator" : "");
}

void handle_leak(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *refusal = device_refusal(facts);
    const struct gpu_fact *gpu = facts->gpu;

    if (is_explained(causes) || !refusal || !gpu || gpu->free == JSON_UNKNOWN ||
        facts->hoard.count < MOST_HANDLES_IN_HEALTH || !lacks_room(gpu, bytes_refused(facts, refusal)) ||
        facts->hoard.bytes < (gpu->total - gpu->free) / 4)
        return;

    struct cause *cause =
        add_cause(causes, "handle-leak", CERTAIN, "%s, and %" PRId64 " handles that were never destroyed hold %s of it",
                  state_of(gpu), facts->hoard.count, text_bytes(facts->hoard.bytes));
    show_gpu(cause, facts, bytes_refused(facts, refusal));
    add_evidence(cause, "made by", "%s", with_place(facts->hoard.created_by, facts->hoard.created_at));
    add_fix(cause, "Make one and use it again, or call %s when you are done with each.",
            destroyer_of(facts->hoard.created_by));
    if (uses(facts, PYTORCH) && starts_with(facts->hoard.created_by, "cublas"))
        add_fix(cause,
                "PyTorch makes one for each thread that is alive and has used the GPU: keep to a pool of threads.");
}

/* One of memory-preallocated, memory-own and memory-neighbour. */
void memory_shortage(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *refusal = device_refusal(facts);
    const struct gpu_fact *gpu = facts->gpu;
    int64_t request = bytes_refused(facts, refusal);
    bool says_so = facts->inside.count == 0 &&
                   (text_matches(facts->call.status_name,
                                 "*_ALLOC_FAILED,*_DEVICE_ALLOCATION_FAILED,CURAND_STATUS_ALLOCATION_FAILED") ||
                    strstr(facts->words, "out of memory"));

    if (is_explained(causes) || !gpu || gpu->free == JSON_UNKNOWN || (!refusal && !says_so) ||
        !lacks_room(gpu, request))
        return;

    struct shares shares = shares_of(facts);
    enum confidence confidence = refusal ? CERTAIN : LIKELY;
    /* Unless NVML gives our own share, only the ledger tells our memory from that of others. */
    if (facts->ledger_has_gaps && !(shares.self && shares.sure))
        return;
    if (shares.others > shares.own && shares.others > (gpu->total / 8 < OVERHEAD ? gpu->total / 8 : OVERHEAD)) {
        if (mps_hides_own_share(facts, &shares))
            return;
        /* If the ledger and our supposed share are far apart, that share may be someone else's, and theirs ours. */
        if (!shares.sure)
            confidence = shares.own > shares.tracked + OVERHEAD ? POSSIBLE : LIKELY;

        struct cause *cause = add_cause(causes, "memory-neighbour", confidence,
                                        "%s, and %sother processes hold the memory", state_of(gpu), hedge(confidence));
        show_gpu(cause, facts, request);
        blame_neighbours(facts, cause, &shares);
        return;
    }
    if (!shares.sure && shares.tracked < shares.others)
        confidence = LIKELY;
    if (!blame_pool(facts, causes, &shares, confidence, request)) {
        struct cause *cause = add_cause(causes, "memory-own", confidence, "%s, and %sthis process holds the memory",
                                        state_of(gpu), hedge(confidence));
        show_gpu(cause, facts, request);
        list_owners(cause, facts, &shares);
        advise_on_own_memory(cause, facts, shares.largest_owner);
    }
}
