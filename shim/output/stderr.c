#include "output/stderr.h"

#include "base/system.h"
#include "support/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_WAIT (5 * SECOND)

/* Nobody read stderr for the whole of one wait, so the next message does not wait again. */
static atomic_bool is_stalled;

static bool is_original(void)
{
    struct stat now;

    return origin.has_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_ino == origin.stderr_inode;
}

/* If there was no stderr at the start, descriptor 2 is now one of the program's files.
 * A program may also close stderr and open a file in its place. Python marks such a file close-on-exec, as dup2 does
 * not. Node marks the real one. */
static bool has_stderr(void)
{
    return origin.has_stderr && (fcntl(STDERR_FILENO, F_GETFD) == 0 || is_original());
}

static bool wait_for_room(int64_t deadline)
{
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    int ready;

    do {
        int64_t left = is_stalled ? 0 : deadline - clock_now(CLOCK_MONOTONIC);

        ready = poll(&output, 1, left > 0 ? (int)(left / (SECOND / 1000)) : 0);
    } while (ready < 0 && errno == EINTR);
    is_stalled = ready == 0;
    return ready != 0;
}

/* A pipe that has room takes PIPE_BUF bytes whole and at once, even if the program has made it non-blocking. */
static void print(const char *text)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + LONGEST_WAIT;

    for (size_t length; (length = strnlen(text, PIPE_BUF)) > 0; text += length) {
        if (!wait_for_room(deadline) || !write_quietly(STDERR_FILENO, text, length))
            return;
    }
}

void stderr_print(const char *text)
{
    if (settings()->stderr_style != STDERR_OFF && has_stderr())
        print(text);
}

void stderr_print_regardless(const char *text)
{
    if (settings()->stderr_style == STDERR_OFF ? is_original() : has_stderr())
        print(text);
}
