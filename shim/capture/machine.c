#include "capture/machine.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/versions.h"
#include "policy/classify.h"
#include "support/settings.h"
#include "track/context.h"
#include "track/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Whole names, never patterns: people keep tokens in the environment, and logs are attached to public reports. */
static const char driver_variables[] =
    "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_DISABLE_PTX_JIT "
    "CUDA_FORCE_PTX_JIT CUDA_CACHE_PATH CUDA_CACHE_DISABLE CUDA_MPS_PIPE_DIRECTORY "
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE CUDA_MPS_PINNED_DEVICE_MEM_LIMIT";
static const char other_variables[] =
    "LD_LIBRARY_PATH LD_PRELOAD LOADEDMODULES CONDA_PREFIX VIRTUAL_ENV CUDA_HOME CUDA_PATH CUBLAS_WORKSPACE_CONFIG "
    "NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES NVIDIA_TF32_OVERRIDE "
    "PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF JAX_PLATFORMS JAX_SKIP_CUDA_CONSTRAINTS_CHECK "
    "XLA_PYTHON_CLIENT_PREALLOCATE XLA_PYTHON_CLIENT_MEM_FRACTION XLA_CLIENT_MEM_FRACTION XLA_PYTHON_CLIENT_ALLOCATOR "
    "TF_FORCE_GPU_ALLOW_GROWTH TF_GPU_ALLOCATOR CUPY_GPU_MEMORY_LIMIT "
    "TORCH_CUDA_ARCH_LIST NCCL_SHM_DISABLE NCCL_P2P_DISABLE NCCL_DEBUG CUDIAG_CHECK CUDIAG_PINPOINT "
    "SLURMD_NODENAME SLURM_JOB_ID SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_SHARDS_ON_NODE "
    "SLURM_LOCALID LOCAL_RANK WORLD_SIZE";

/* A JSON object. The driver reads its variables as it starts, and a notebook often sets them too late. */
static char as_the_driver_read[4 * KIB];

static cJSON *add_variables(cJSON *variables, const char *names)
{
    for (const char *name; (name = text_split(&names, ' '));) {
        /* An empty CUDA_VISIBLE_DEVICES means something. */
        const char *value = variable_or_empty(name);

        if (value)
            json_add(variables, name, json_text(value));
    }
    return variables;
}

void remember_driver_variables(void)
{
    text_copy(as_the_driver_read, sizeof as_the_driver_read,
              json_finish(add_variables(cJSON_CreateObject(), driver_variables)));
}

cJSON *describe_variables(void)
{
    cJSON *variables = driver_start.done ? cJSON_Parse(as_the_driver_read) : NULL;

    if (!variables) {
        variables = add_variables(cJSON_CreateObject(), driver_variables);
        /* The rules take this one as proof of which launch is guilty, and it may have been set too late. */
        if (driver_start.done)
            cJSON_DeleteItemFromObjectCaseSensitive(variables, "CUDA_LAUNCH_BLOCKING");
    }
    return add_variables(variables, other_variables);
}

cJSON *describe_limits(void)
{
    static const struct {
        char name[16];
        int resource;
    } wanted[] = {
        {"address_space", RLIMIT_AS},
        {"data", RLIMIT_DATA},
        {"locked_memory", RLIMIT_MEMLOCK},
        {"open_files", RLIMIT_NOFILE},
    };
    cJSON *limits = cJSON_CreateObject();
    struct rlimit limit;

    for (size_t i = 0; i < COUNT(wanted); i++) {
        if (getrlimit(wanted[i].resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            json_add(limits, wanted[i].name, json_unsigned(limit.rlim_cur));
    }
    return limits;
}

cJSON *describe_resources(void)
{
    const int plenty = 64;
    cJSON *resources = cJSON_CreateObject();
    struct rlimit limit;
    int left = 0;

    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        int64_t used = address_space_used();

        if (used)
            json_add_integer(resources, "address_space", used);
    }
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT_MAX)
        return resources;
    for (int descriptor = (int)limit.rlim_cur - 1; descriptor >= 0 && left < plenty; descriptor--)
        left += fcntl(descriptor, F_GETFD) < 0;
    if (left < plenty)
        json_add_integer(resources, "descriptors_left", left);
    return resources;
}

/* strerror may be translated, and may allocate. */
static const char *trouble_with(const char *path, int needs)
{
    if (access(path, needs) == 0)
        return NULL;
    if (errno == ENOENT || errno == ENOTDIR)
        return "missing";
    return errno == EROFS ? "read-only" : "forbidden";
}

/* The driver makes the folders that are missing, so the nearest that is there decides. */
static const char *trouble_with_cache(const char *path)
{
    const char *trouble;
    struct statvfs disk;

    while (text_equal(trouble = trouble_with(path, W_OK | X_OK), "missing") && !text_matches(path, ".,/"))
        path = *directory_name(path) ? directory_name(path) : "/";
    return !trouble && statvfs(path, &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail == 0 ? "full" : trouble;
}

static void add_trouble(cJSON *files, const char *name, const char *path, const char *trouble)
{
    cJSON *file = trouble ? json_add(files, name, cJSON_CreateObject()) : NULL;

    json_add_text(file, "path", path);
    json_add_text(file, "trouble", trouble);
}

cJSON *describe_files(void)
{
    const char *home = variable("HOME");
    const char *cache = variable("CUDA_CACHE_PATH");
    cJSON *files = cJSON_CreateObject();
    struct statvfs memory;

    if (!driver_start.done && access("/dev/dxg", F_OK) != 0) {
        add_trouble(files, "control_device", "/dev/nvidiactl", trouble_with("/dev/nvidiactl", R_OK | W_OK));
        add_trouble(files, "uvm_device", "/dev/nvidia-uvm", trouble_with("/dev/nvidia-uvm", R_OK | W_OK));
    }
    if (!cache && home)
        cache = text_format("%s/.nv/ComputeCache", home);
    if (cache && !text_equal(variable("CUDA_CACHE_DISABLE"), "1"))
        add_trouble(files, "jit_cache", cache, trouble_with_cache(cache));
    if (object_of_library(LIBRARY_NCCL) && statvfs("/dev/shm", &memory) == 0 && memory.f_blocks > 0) {
        json_add_integer(files, "shm_total", (int64_t)(memory.f_blocks * memory.f_frsize));
        json_add_integer(files, "shm_free", (int64_t)(memory.f_bavail * memory.f_frsize));
    }
    return files;
}

/* From: NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.54.03  Tue Jun  6 22:20:39 UTC 2023 */
static const char *kernel_module_version(void)
{
    const char *rest = read_file("/proc/driver/nvidia/version", 1 * KIB, NULL);

    for (const char *word; rest && (word = text_split(&rest, ' '));) {
        if (text_matches(word, "???.*") && !word[strspn(word, "0123456789.")])
            return word;
    }
    return NULL;
}

static bool pci_attribute_starts(const char *device, const char *attribute, const char *prefix)
{
    const char *value = read_file(text_format("/sys/bus/pci/devices/%s/%s", device, attribute), 16, NULL);

    return value && starts_with(value, prefix);
}

static void count_if_gpu(const char *device, void *count)
{
    static const char nvidia[] = "0x10de";
    static const char display_controller[] = "0x03";

    if (pci_attribute_starts(device, "vendor", nvidia) && pci_attribute_starts(device, "class", display_controller))
        ++*(int *)count;
}

static const char *container(void)
{
    if (access("/.singularity.d", F_OK) == 0)
        return "apptainer";
    if (access("/.dockerenv", F_OK) == 0)
        return "docker";
    return access("/run/.containerenv", F_OK) == 0 ? "podman" : NULL;
}

cJSON *describe_driver(const struct devices *devices)
{
    struct driver_release release = versions_of_driver();
    cJSON *driver = cJSON_CreateObject();
    int cards = 0;

    json_add_text(driver, "version", devices->kernel_driver[0] ? devices->kernel_driver : kernel_module_version());
    if (release.cuda)
        json_add_integer(driver, "cuda", release.cuda);
    else if (release.status)
        json_add_integer(driver, "status", release.status);
    if (devices->lost)
        json_add_integer(driver, "lost_gpus", devices->lost);
    json_add(driver, "started", cJSON_CreateBool(driver_start.done));
    json_add(driver, "device_files", cJSON_CreateBool(gpu_is_in_reach()));
    json_add(driver, "kernel_module", cJSON_CreateBool(access("/proc/driver/nvidia/version", F_OK) == 0));
    if (!driver_start.done) {
        list_directory("/sys/bus/pci/devices", count_if_gpu, &cards);
        json_add_integer(driver, "pci_gpus", cards);
    }
    json_add_text(driver, "container", container());
    return driver;
}
