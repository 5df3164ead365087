/* The operating system denied the process something that CUDA needs. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* The driver opens more than this as it starts, and closes them again when it fails. */
    FEW_DESCRIPTORS = 16
};

static bool is_starting(const struct call_fact *call)
{
    return text_matches(call->name, "cuInit,*GetDeviceCount,cuDevicePrimaryCtxRetain,cuCtxCreate");
}

/* Every byte on the device takes an address in the process too. */
static bool lacks_address_space(const struct facts *facts, enum confidence *confidence)
{
    const struct call_fact *refusal = failed_with(facts, CUDA_ERROR_OUT_OF_MEMORY);
    int64_t used = facts->limits.address_space_used;

    *confidence = LIKELY;
    if (facts->limits.address_space == JSON_UNKNOWN)
        return false;
    if (!refusal)
        return strstr(facts->load.error, "failed to map segment") != NULL;
    if (text_matches(refusal->name, "cuInit,*GetDeviceCount")) {
        *confidence = CERTAIN;
        return true;
    }

    int64_t request = refusal->requested_bytes > 0 ? refusal->requested_bytes : GIB;
    bool gpu_has_room = facts->gpu && facts->gpu->free > request && facts->gpu->free > GIB;
    return gpu_has_room && (is_starting(refusal) || text_equal(refusal->name, "cuMemAddressReserve") ||
                            (used > 0 && request > facts->limits.address_space - used));
}

/* The words for ENFILE begin as those for EMFILE do, but no ulimit mends that. */
static bool names_own_descriptors(const char *words)
{
    return strstr(words, "Too many open files") && !strstr(words, "Too many open files in system");
}

static bool lacks_descriptors(const struct facts *facts)
{
    const struct call_fact *first = innermost_failure(facts);
    int64_t left = facts->limits.descriptors_left;

    if (names_own_descriptors(facts->words) || names_own_descriptors(facts->load.error))
        return true;
    if (left == JSON_UNKNOWN || left >= FEW_DESCRIPTORS)
        return false;
    /* An empty list of GPUs gives the same status under any limit. */
    if (first->cuda_status == CUDA_ERROR_NO_DEVICE)
        return !variable_in(facts, "CUDA_VISIBLE_DEVICES") ||
               text_matches(variable_in(facts, "CUDA_VISIBLE_DEVICES"), "0,0?*,GPU-*");
    return first->cuda_status == CUDA_ERROR_OPERATING_SYSTEM ||
           (is_starting(first) && first->cuda_status == CUDA_ERROR_UNKNOWN) ||
           text_equal(first->status_name, "ncclSystemError");
}

static void blame_address_space(const struct facts *facts, struct causes *causes, enum confidence confidence)
{
    struct cause *cause =
        add_cause(causes, "process-limit", confidence,
                  "the limit on this process's address space is %stoo low for CUDA", hedge(confidence));

    add_evidence(cause, "limit", "ulimit -v is %" PRId64 " (%s)%s", facts->limits.address_space / KIB,
                 text_bytes(facts->limits.address_space),
                 facts->limits.address_space_used > 0
                     ? text_format(", of which %s is in use", text_bytes(facts->limits.address_space_used))
                     : "");
    add_fix(cause, "Run ulimit -v unlimited first. CUDA reserves far more addresses than it uses memory.");
    if (variable_in(facts, "SLURM_JOB_ID"))
        add_fix(cause, "Slurm copies the login node's limits into the job, unless you give --propagate=NONE.");
}

void process_limit(const struct facts *facts, struct causes *causes)
{
    enum confidence confidence;
    struct cause *cause;

    if (lacks_address_space(facts, &confidence)) {
        blame_address_space(facts, causes, confidence);
    } else if (lacks_descriptors(facts)) {
        cause = add_cause(causes, "process-limit", LIKELY, "this process has probably run out of file descriptors");
        add_evidence(cause, "limit", "ulimit -n is %" PRId64 "%s", facts->limits.open_files,
                     facts->limits.descriptors_left == JSON_UNKNOWN
                         ? ""
                         : text_format(", and %" PRId64 " are left", facts->limits.descriptors_left));
        add_fix(cause, "Raise it, as with ulimit -n 65536, or close the files and sockets that are no longer needed.");
    } else if (facts->limits.locked_memory != JSON_UNKNOWN &&
               text_matches(facts->words, "*ibv_*Cannot allocate memory*")) {
        cause =
            add_cause(causes, "process-limit", LIKELY, "the limit on locked memory is probably too low for InfiniBand");
        add_evidence(cause, "limit", "ulimit -l is %" PRId64 " (%s)", facts->limits.locked_memory / KIB,
                     text_bytes(facts->limits.locked_memory));
        add_fix(cause, "Run ulimit -l unlimited first. For Docker, add --ulimit memlock=-1.");
    }
}

/* The driver mostly does without its cache, so that alone explains nothing. */
void cache_unwritable(const struct facts *facts, struct causes *causes)
{
    const struct trouble_fact *cache = &facts->files.jit_cache;
    const struct call_fact *first = innermost_failure(facts);
    bool compiles = text_matches(first->name, "cuModuleLoad*,cuLibraryLoad*,cuLibraryGet*,cuLink*") &&
                    (first->cuda_status == CUDA_ERROR_OPERATING_SYSTEM || first->cuda_status == CUDA_ERROR_UNKNOWN ||
                     first->cuda_status == CUDA_ERROR_FILE_NOT_FOUND);

    if (!*cache->trouble)
        return;

    bool names_it = *cache->path && (strstr(facts->words, cache->path) || strstr(facts->driver_words, cache->path));
    if (!compiles && !names_it)
        return;

    enum confidence confidence = names_it ? LIKELY : POSSIBLE;
    struct cause *cause = add_cause(causes, "cache-unwritable", confidence,
                                    "%s %sfailed because the driver can't write its cache of compiled code",
                                    facts->call.name, hedge(confidence));
    add_evidence(cause, "cache", "%s is %s", cache->path,
                 text_equal(cache->trouble, "forbidden") ? "not yours to write" : cache->trouble);
    add_fix(cause, "Set CUDA_CACHE_PATH to a folder that you can write, or set CUDA_CACHE_DISABLE=1.");
}
