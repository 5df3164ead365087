/* The settings go through the driver's API, since the program and its children would see them in the environment. */
#include "capture/pinpoint.h"

#include "base/system.h"
#include "base/text.h"
#include "dump/core_dump.h"
#include "host/environment.h"
#include "support/settings.h"
#include "track/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Leave out the unrelocated code and the global, shared, local and constant memory, and don't abort. */
enum {
    SMALL_DUMP_FLAGS = 0x3f
};

static struct {
    pid_t process;
    char folder[480];
    char path[512]; /* empty unless armed */
    char former_path[1 * KIB];
    unsigned former_flags;
    const char *excuse;
    _Atomic int fault;
} dump;

static bool exchange(const char *function, int attribute, void *value, size_t size)
{
    int (*call)(int attribute, void *value, size_t *size);

    return FIND_FUNCTION(call, object_of_library(LIBRARY_DRIVER), function) &&
           call(attribute, value, &size) == CUDA_SUCCESS;
}

static bool get(int attribute, void *value, size_t size)
{
    return exchange("cuCoredumpGetAttributeGlobal", attribute, value, size);
}

static bool set(int attribute, void *value, size_t size)
{
    return exchange("cuCoredumpSetAttributeGlobal", attribute, value, size);
}

/* The switch comes last: a whole dump is as large as the GPU's memory, and aborts the program. */
static bool choose(char *path, unsigned flags, bool enabled)
{
    return set(CU_COREDUMP_GENERATION_FLAGS, &flags, sizeof flags) && set(CU_COREDUMP_FILE, path, strlen(path) + 1) &&
           set(CU_COREDUMP_ENABLE_ON_EXCEPTION, &enabled, sizeof enabled);
}

static bool user_has_settings(void)
{
    const char *names = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION CUDA_ENABLE_USER_TRIGGERED_COREDUMP CUDA_COREDUMP_FILE "
                        "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION "
                        "CUDA_COREDUMP_GENERATION_FLAGS CUDA_COREDUMP_PIPE CUDA_DEVICE_WAITS_ON_EXCEPTION";

    for (const char *name; (name = text_split(&names, ' '));) {
        if (variable(name))
            return true;
    }
    return false;
}

/* The driver would follow a link that someone had planted, and may let others read the dump, so that gets a private
 * folder. It expands any % in the name. */
static bool name_dump(void)
{
    const char *folder = variable("TMPDIR");
    uint64_t secret;

    if (!folder || folder[0] != '/' || strchr(folder, '%') || strlen(folder) > sizeof dump.path / 2 ||
        access(folder, W_OK) != 0)
        folder = "/tmp";
    if (syscall(SYS_getrandom, &secret, sizeof secret, 0) != sizeof secret)
        return false;
    snprintf(dump.folder, sizeof dump.folder, "%s/cudiag-%016" PRIx64, folder, secret);
    if (mkdir(dump.folder, S_IRWXU) != 0)
        return false;
    snprintf(dump.path, sizeof dump.path, "%s/core.nvcudmp", dump.folder);
    return true;
}

void pinpoint_arm(void)
{
    if (!settings()->pinpoint || dump.excuse)
        return;
    dump.process = getpid();
    if (user_has_settings()) {
        dump.excuse = "the environment has core-dump settings of its own";
    } else if (!get(CU_COREDUMP_GENERATION_FLAGS, &dump.former_flags, sizeof dump.former_flags) ||
               !get(CU_COREDUMP_FILE, dump.former_path, sizeof dump.former_path - 1) || !name_dump() ||
               !choose(dump.path, SMALL_DUMP_FLAGS, true)) {
        pinpoint_disarm();
        dump.excuse = "this driver would not arm a small core dump";
    }
}

void pinpoint_disarm(void)
{
    if (dump.path[0] && !dump.excuse)
        choose(dump.former_path, dump.former_flags, false);
    dump.excuse = "the program has core-dump settings of its own";
}

static bool remove_dump(void)
{
    bool is_ours = dump.path[0] && dump.process == getpid();

    if (is_ours)
        unlink(dump.path);
    return is_ours;
}

void pinpoint_end(void)
{
    if (remove_dump())
        rmdir(dump.folder);
}

void pinpoint_forget_fault(void)
{
    remove_dump();
    dump.fault = 0;
}

static const char *describe_index(const uint32_t index[3])
{
    return text_format("(%u, %u, %u)", index[0], index[1], index[2]);
}

static const char *read_once(struct culprit *culprit)
{
    int file = open(dump.path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;

    if (file < 0)
        return "the core dump could not be opened";

    void *bytes = fstat(file, &status) == 0 ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED)
        return "the core dump could not be read";

    bool found = core_dump_find_culprit(bytes, status.st_size, culprit);
    munmap(bytes, status.st_size);
    return found ? NULL : "the core dump names no kernel";
}

static int64_t dump_size(void)
{
    struct stat status;

    return stat(dump.path, &status) == 0 ? status.st_size : -1;
}

/* A profiler's signals would cut every wait short. */
static void let_it_grow(void)
{
    struct timespec left = {.tv_nsec = SECOND / 4};

    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

/* A thread of the driver's writes it, and may not have finished. Returns why it can't be read, or NULL. */
static const char *read_dump(struct culprit *culprit)
{
    const char *excuse = "the driver wrote no core dump";

    for (int64_t before = -1, size; (size = dump_size()) > before && (excuse = read_once(culprit)); before = size)
        let_it_grow();
    return excuse;
}

bool pinpoint_has_seen_fault(void)
{
    return dump.fault || (dump.path[0] && access(dump.path, F_OK) == 0);
}

int pinpoint_fault(void)
{
    struct culprit culprit = {.status = CUDA_ERROR_LAUNCH_FAILED};

    if (!dump.fault) {
        read_dump(&culprit);
        dump.fault = culprit.status;
    }
    return dump.fault;
}

static const char *describe_dump(struct faulting_kernel *described)
{
    struct culprit culprit;
    const char *excuse = read_dump(&culprit);

    if (excuse)
        return excuse;

    faulting_kernel_init(described)->kernel = culprit.kernel;
    if (culprit.function && !text_equal(culprit.function, culprit.kernel))
        described->function = culprit.function;
    if (culprit.has_block)
        described->block = describe_index(culprit.block);
    if (culprit.has_thread)
        described->thread = describe_index(culprit.thread);
    return NULL;
}

void describe_faulting_kernel(struct snapshot *snapshot)
{
    if (!settings()->pinpoint)
        return;
    bool was_dumped = pinpoint_has_seen_fault() && pinpoint_fault();
    snapshot->missing.faulting_kernel =
        text_or_empty(dump.excuse && !was_dumped ? dump.excuse : describe_dump(&snapshot->faulting_kernel));
    remove_dump();
}
