#include "track/box.h"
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
static int open_box(const char **token)
{
    char path[sizeof origin.black_box];
    char target[32] = "";
    char *colon = strchr(memcpy(path, origin.black_box, sizeof path), ':');

    if (!colon)
        return -1;
    *colon = '\0';
    *token = origin.black_box + (colon - path) + 1;
    if (readlink(path, target, sizeof target - 1) <= 0 ||
        !text_matches(target, "/memfd:" BOX_NAME "*,memfd:" BOX_NAME "*"))
        return -1;
    return open(path, O_RDWR | O_CLOEXEC);
}

/* A pid from another namespace would make a live process look dead. */
static struct box *map_box(int *descriptor)
{
    const char *token;
    struct box *box = MAP_FAILED;
    struct stat status;

    if ((*descriptor = open_box(&token)) < 0)
        return NULL;
    if (fstat(*descriptor, &status) == 0 && status.st_size >= box_offset(BOX_SEATS))
        box = mmap(NULL, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    if (box != MAP_FAILED && strncmp(box->token, token, sizeof box->token) == 0 &&
        box->region_size == sizeof(struct region) && box->pid_namespace == box_pid_namespace())
        return box;
    if (box != MAP_FAILED)
        munmap(box, sizeof *box);
    close(*descriptor);
    return NULL;
}

int box_take_seat(int64_t *offset)
{
    int descriptor;
    struct box *box = map_box(&descriptor);
    int seat = 0;

    if (!box)
        return -1;
    while (seat < BOX_SEATS && !atomic_compare_exchange_strong(&box->seats[seat].pid, &(int){0}, getpid()))
        seat++;
    munmap(box, sizeof *box);
    *offset = box_offset(seat);
    if (seat < BOX_SEATS)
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
int box_intended_target(int target)
{
    int descriptor;
    struct box *box = target < -1 ? map_box(&descriptor) : NULL;

    if (!box)
        return target;
    if (target == -box->command && getpgid(box->command) == box->keeper.pid && box->keeper.pid > 1)
        target = -box->keeper.pid;
    munmap(box, sizeof *box);
    close(descriptor);
    return target;
}

void box_note_signal(int target, int signal)
{
    int descriptor;
    struct box *box = map_box(&descriptor);

    if (!box)
        return;
    if (is_target(box->keeper.pid, target))
        box->keeper.signals_sent |= signal_bit(signal);
    for (struct seat *seat = box->seats; seat < box->seats + BOX_SEATS; seat++) {
        if (is_target(seat->pid, target) && !is_already_dying(seat->pid))
            seat->signals_sent |= signal_bit(signal);
    }
    munmap(box, sizeof *box);
    close(descriptor);
}

void box_note_end(int pid, int fatal_signal)
{
    int descriptor;
    struct box *box = map_box(&descriptor);

    if (!box)
        return;
    for (struct seat *seat = box->seats; seat < box->seats + BOX_SEATS; seat++) {
        if (seat->pid == pid)
            seat->fatal_signal = fatal_signal;
    }
    munmap(box, sizeof *box);
    close(descriptor);
}
