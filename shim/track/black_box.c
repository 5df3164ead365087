#include "track/black_box.h"
#include "track/region.h"

#include "base/text.h"
#include "support/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* On another node, or once `cudiag run` has gone, the path may lead to anything, so this looks before it opens. */
static int open_black_box(const char **token)
{
    char path[sizeof origin.black_box];
    char target[32] = "";
    char *colon = strchr(memcpy(path, origin.black_box, sizeof path), ':');

    if (!colon)
        return -1;
    *colon = '\0';
    *token = origin.black_box + (colon - path) + 1;
    if (readlink(path, target, sizeof target - 1) <= 0 ||
        !text_matches(target, "/memfd:" BLACK_BOX_NAME "*,memfd:" BLACK_BOX_NAME "*"))
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

/* A pid from another namespace would make a live process look dead. */
static struct black_box *map_black_box(int *descriptor)
{
    const char *token;
    struct black_box *box = MAP_FAILED;
    struct stat status;

    if ((*descriptor = open_black_box(&token)) < 0)
        return NULL;
    if (fstat(*descriptor, &status) == 0 && status.st_size >= black_box_offset(BLACK_BOX_SLOTS))
        box = mmap(NULL, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    if (box != MAP_FAILED && strncmp(box->token, token, sizeof box->token) == 0 &&
        box->region_size == sizeof(struct region) && box->pid_namespace == black_box_pid_namespace())
        return box;
    if (box != MAP_FAILED)
        munmap(box, sizeof *box);
    close(*descriptor);
    return NULL;
}

int black_box_take_slot(int64_t *offset)
{
    int descriptor;
    struct black_box *box = map_black_box(&descriptor);
    int slot = 0;

    if (!box)
        return -1;
    while (slot < BLACK_BOX_SLOTS && !atomic_compare_exchange_strong(&box->slots[slot].pid, &(int){0}, getpid()))
        slot++;
    munmap(box, sizeof *box);
    *offset = black_box_offset(slot);
    if (slot < BLACK_BOX_SLOTS)
        return descriptor;
    close(descriptor);
    return -1;
}

static bool is_target(int pid, int target)
{
    if (pid <= 0 || pid == getpid())
        return false;
    return target > 0 ? pid == target : target == -1 || getpgid(pid) == (target ? -target : getpgrp());
}

/* A launcher such as Ray's kills a worker whose connection has closed, and that is not what it died of. A process gives
 * up its program before its descriptors. */
static bool is_already_dying(int pid)
{
    char path[] = "/proc/2147483647/exe";
    char *start = strrchr(path, '/');
    char first;

    /* This is spelt from the end, by hand, because snprintf is not async-signal-safe. */
    for (; pid > 0; pid /= 10)
        *--start = (char)('0' + pid % 10);
    start -= strlen("/proc/");
    memcpy(start, "/proc/", strlen("/proc/")); // NOLINT(bugprone-not-null-terminated-result)
    return readlink(start, &first, 1) < 0 && errno == ENOENT;
}

/* A script ends its job with `kill -- -$$`. It would have led that group, and `cudiag run` does so in its place. */
int black_box_intended_target(int target)
{
    int descriptor;
    struct black_box *box = target < -1 ? map_black_box(&descriptor) : NULL;

    if (!box)
        return target;
    if (target == -box->command && getpgid(box->command) == box->supervisor.pid && box->supervisor.pid > 1)
        target = -box->supervisor.pid;
    munmap(box, sizeof *box);
    close(descriptor);
    return target;
}

void black_box_note_signal(int target, int signal)
{
    int descriptor;
    struct black_box *box = map_black_box(&descriptor);

    if (!box)
        return;
    if (is_target(box->supervisor.pid, target))
        box->supervisor.signals_sent |= signal_bit(signal);
    for (struct slot *slot = box->slots; slot < box->slots + BLACK_BOX_SLOTS; slot++) {
        if (is_target(slot->pid, target) && !is_already_dying(slot->pid))
            slot->signals_sent |= signal_bit(signal);
    }
    munmap(box, sizeof *box);
    close(descriptor);
}

void black_box_note_end(int pid, int fatal_signal)
{
    int descriptor;
    struct black_box *box = map_black_box(&descriptor);

    if (!box)
        return;
    for (struct slot *slot = box->slots; slot < box->slots + BLACK_BOX_SLOTS; slot++) {
        if (slot->pid == pid)
            slot->fatal_signal = fatal_signal;
    }
    munmap(box, sizeof *box);
    close(descriptor);
}
