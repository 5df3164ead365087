#include "causes/facts.h"

#include "base/text.h"
#include "causes/names.h"
#include "causes/parsing.h"

#include <string.h>

/* Largest first, where the bytes are a member at this offset. qsort may call malloc. */
static void sort_by_bytes(void *items, int count, size_t size, size_t offset)
{
    char *spare = arena_allocate(size);

    for (int sorted = 1; spare && sorted < count; sorted++) {
        for (char *item = (char *)items + sorted * size; item > (char *)items; item -= size) {
            if (*(int64_t *)(item + offset) <= *(int64_t *)(item - size + offset))
                break;
            memcpy(spare, item, size);
            memcpy(item, item - size, size);
            memcpy(item - size, spare, size);
        }
    }
}

#define SORT_BY_BYTES(list) \
    sort_by_bytes((list).items, (list).count, sizeof *(list).items, offsetof(__typeof__(*(list).items), bytes))

static struct process_fact parse_process(const cJSON *json)
{
    return (struct process_fact){
        .pid = json_get_integer(json, "pid"),
        .bytes = json_get_integer(json, "bytes"),
        .name = json_get_text(json, "name"),
        .rank = json_get_text(json, "rank"),
        .is_self = json_get_flag(json, "is_self"),
        .is_parent = json_get_flag(json, "is_parent"),
        .same_job = json_get_flag(json, "same_job"),
        .is_mps_client = json_get_flag(json, "is_mps_client"),
        /* The kernel keeps this much of nvidia-cuda-mps-server. */
        .is_mps_server = text_equal(json_get_text(json, "name"), "nvidia-cuda-mps"),
    };
}

static struct gpu_fact parse_gpu(const cJSON *json)
{
    struct gpu_fact gpu = {
        .ordinal = json_get_integer(json, "ordinal"),
        .name = json_get_text(json, "name"),
        .architecture = json_get_integer(json, "architecture"),
        .total = json_get_integer(json, "total"),
        .free = json_get_integer(json, "free"),
        .shared_per_block = json_get_integer(json, "shared_per_block"),
        .ecc_errors = json_get_integer(json, "ecc_errors"),
        .uuid = json_get_text(json, "uuid"),
        .compute_mode = json_get_text(json, "compute_mode"),
        .reaches_host = json_get_flag(json, "reaches_host"),
        .reaches_peers = json_get_flag(json, "reaches_peers"),
        .under_mps = json_get_flag(json, "under_mps"),
        .pids_are_local = json_get_flag(json, "pids_are_local"),
        .lists_processes = json_get(json, "processes"),
    };

    PARSE_LIST(gpu.processes, json_get(json, "processes"), parse_process);
    SORT_BY_BYTES(gpu.processes);
    gpu.may_be_under_mps = gpu.under_mps;
    EACH (process, gpu.processes)
        gpu.may_be_under_mps |= !json_get(json, "under_mps") && (process->is_mps_client || process->is_mps_server);
    return gpu;
}

static struct owner_fact parse_owner(const cJSON *json)
{
    return (struct owner_fact){
        .path = json_get_text(json, "path"),
        .device = json_get_integer(json, "device"),
        .bytes = json_get_integer(json, "bytes"),
        .largest = json_get_integer(json, "largest"),
    };
}

static struct file_fact parse_file(const cJSON *json)
{
    const char *path = json_get_text(json, "path");

    return (struct file_fact){
        .path = path,
        .name = json_get(json, "name") ? json_get_text(json, "name") : base_name(path),
        .package = json_get_text(json, "package"),
        .version = json_get_text(json, json_get(json, "version") ? "version" : "reported_version"),
        .reported_version = json_get_text(json, "reported_version"),
        .via = json_get_text(json, "via"),
        .entry = json_get_text(json, "entry"),
        .toolkit = json_get_integer(json, "toolkit"),
        .has_symbol = json_get_flag(json, "has_symbol"),
    };
}

static struct load_fact parse_load(const cJSON *json)
{
    return (struct load_fact){
        .name = json_get_text(json, "name"),
        .error = json_get_text(json, "error"),
        .needed_by = json_get_text(json, "needed_by"),
        .library = json_get_text(json, "library"),
        .symbol = json_get_text(json, "symbol"),
        .symbol_version = json_get_text(json, "symbol_version"),
        .library_path = json_get_text(json, "library_path"),
        .not_found = json_get_flag(json, "not_found"),
        .is_lookup = json_get_flag(json, "is_lookup"),
    };
}

static struct kernel_fact parse_kernel(const cJSON *json)
{
    return (struct kernel_fact){
        .name = json_get_text(json, "name"),
        .launched_by = function_for_people(json_get_text(json, "launched_by")),
        .launched_at = launch_place(json_get(json, "launched_at")),
        .graph_kernels = json_get(json, "kernels"),
        .graph_has_more = json_get_flag(json, "more"),
        .launches = json_get_integer(json, "launches"),
        .is_graph = json_get_flag(json, "is_graph"),
    };
}

/* A thread that has chosen no device gets the first. */
static const struct gpu_fact *gpu_in_use(const struct facts *facts, int64_t device)
{
    const struct gpu_fact *gpu = gpu_numbered(facts, device == JSON_UNKNOWN ? 0 : device);

    if (gpu)
        return gpu;
    return facts->gpus.count == 1 && facts->gpus.items->ordinal == JSON_UNKNOWN ? facts->gpus.items : NULL;
}

static void parse_fault(const cJSON *json, struct facts *facts)
{
    const cJSON *kernels = json_get(json, "kernels");
    const cJSON *operations = json_get(json, "operations");
    const cJSON *culprit = json_get(json, "culprit");

    PARSE_LIST(facts->kernels, json_get(kernels, "launched"), parse_kernel);
    facts->more_kernels = json_get_flag(kernels, "more");
    facts->assertion = json_get_text(kernels, "assertion");

    PARSE_LIST(facts->suspects, json_get(operations, "suspects"), parse_operation);
    facts->operations_checked = json_get_integer(operations, "checked");

    facts->culprit.kernel = json_get_text(culprit, "kernel");
    facts->culprit.function = json_get_text(culprit, "function");
    facts->culprit.block = json_get_text(culprit, "block");
    facts->culprit.thread = json_get_text(culprit, "thread");
    facts->culprit.excuse = json_get_text(json_get(json, "missing"), "culprit");
}

static void parse_work(const cJSON *json, struct facts *facts)
{
    const cJSON *hoard = json_get(json, "hoard");
    const cJSON *capture = json_get(json, "capture");
    const cJSON *fork = json_get(json, "fork");

    facts->hoard.created_by = function_for_people(json_get_text(hoard, "created_by"));
    facts->hoard.created_at = native_place(json_get(hoard, "created_at"));
    facts->hoard.count = json_get_integer(hoard, "count");
    facts->hoard.bytes = json_get_integer(hoard, "bytes");

    facts->capture.begun_by = function_for_people(json_get_text(capture, "begun_by"));
    facts->capture.begun_at = native_place(json_get(capture, "begun_at"));
    facts->capture.broken_by = function_for_people(json_get_text(capture, "broken_by"));
    facts->capture.same_thread = json_get_flag(capture, "same_thread");

    facts->fork.ancestor = json_get_integer(fork, "ancestor");
    facts->fork.worker = json_get_integer(fork, "worker");
    facts->fork.started_by = function_for_people(json_get_text(fork, "started_by"));
    facts->fork.started_at = place_in_program(json_get(fork, "started_at"));
}

static struct trouble_fact parse_trouble(const cJSON *json)
{
    return (struct trouble_fact){json_get_text(json, "path"), json_get_text(json, "trouble")};
}

static void parse_limits(const cJSON *json, struct facts *facts)
{
    const cJSON *limits = json_get(json, "limits");
    const cJSON *resources = json_get(json, "resources");
    const cJSON *files = json_get(json, "files");

    facts->limits.address_space = json_get_integer(limits, "address_space");
    facts->limits.open_files = json_get_integer(limits, "open_files");
    facts->limits.locked_memory = json_get_integer(limits, "locked_memory");
    facts->limits.address_space_used = json_get_integer(resources, "address_space");
    facts->limits.descriptors_left = json_get_integer(resources, "descriptors_left");

    facts->files.control_device = parse_trouble(json_get(files, "control_device"));
    facts->files.uvm_device = parse_trouble(json_get(files, "uvm_device"));
    facts->files.jit_cache = parse_trouble(json_get(files, "jit_cache"));
    facts->files.shm_total = json_get_integer(files, "shm_total");
    facts->files.shm_free = json_get_integer(files, "shm_free");
}

static void parse_surroundings(const cJSON *json, struct facts *facts)
{
    const cJSON *driver = json_get(json, "driver");

    facts->driver.version = json_get_text(driver, "version");
    facts->driver.cuda = json_get_integer(driver, "cuda");
    facts->driver.lost_gpus = json_get_integer(driver, "lost_gpus");
    facts->driver.status = json_get_integer(driver, "status");
    facts->driver.pci_gpus = json_get_integer(driver, "pci_gpus");
    facts->driver.device_files = json_get_flag(driver, "device_files");
    facts->driver.kernel_module = json_get_flag(driver, "kernel_module");
    facts->driver.container = json_get_text(driver, "container");
    facts->ledger_has_gaps = json_get(json_get(json, "missing"), "ledger") != NULL;
    facts->variables = json_get(json, "variables");
    JSON_EACH (framework, json_get(json, "frameworks")) {
        for (int i = 0; i < FRAMEWORK_COUNT; i++) {
            if (text_equal(json_get_text(framework, "name"), framework_name(i)))
                facts->frameworks[i] = json_get_text(framework, "version");
        }
    }
}

static struct thread_fact parse_thread(const cJSON *json)
{
    struct thread_fact thread = {json_get_integer(json, "thread"), "", json_get_integer(json, "seconds")};

    JSON_EACH (call, json_get(json, "calls"))
        thread.calls = text_join(thread.calls, " > ", call_parse(call).name);
    return thread;
}

static void parse_death(const cJSON *json, struct facts *facts)
{
    const cJSON *death = json_get(json, "death");
    const cJSON *last_call = NULL;

    JSON_EACH (call, death ? json_get(json, "history") : NULL)
        last_call = json_get_integer(call, "depth") == 0 && json_get(call, "status") ? call : last_call;
    facts->death.last_call = call_parse(last_call);
    facts->death.happened = death;
    facts->death.is_foreseen = json_get_flag(death, "is_foreseen");
    facts->death.was_from_outside = json_get_flag(death, "whole_job");
    facts->death.signal = json_get_text(death, "signal");
    facts->death.memory_killer = json_get_text(death, "memory_killer");
    facts->death.seconds_to_limit = json_get_integer(death, "seconds_to_limit");
    PARSE_LIST(facts->death.threads, json_get(death, "threads"), parse_thread);
    if (death)
        facts->call.status_name = facts->death.signal;
}

void facts_parse(const cJSON *json, struct facts *facts)
{
    *facts = (struct facts){
        .foreseen = text_matches(json_get_text(json, "occasion"), "foreseen,check"),
        .checking = text_equal(json_get_text(json, "occasion"), "check"),
        .device = json_get_integer(json, "device"),
        .load = parse_load(json_get(json, "load")),
    };

    PARSE_LIST(facts->failed_loads, json_get(json, "failed_loads"), parse_load);
    PARSE_LIST(facts->libraries, json_get(json, "libraries"), parse_file);
    PARSE_LIST(facts->copies, json_get(json, "copies"), parse_file);
    PARSE_LIST(facts->gpus, json_get(json, "gpus"), parse_gpu);
    PARSE_LIST(facts->owners, json_get(json, "owners"), parse_owner);
    SORT_BY_BYTES(facts->owners);
    facts->gpu = gpu_in_use(facts, facts->device);
    facts->has_context = json_get_flag(json, "has_context");
    parse_particulars(json, facts);
    parse_fault(json, facts);
    parse_work(json, facts);
    parse_limits(json, facts);
    parse_death(json, facts);
    parse_surroundings(json, facts);
}
