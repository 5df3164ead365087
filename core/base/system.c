#include "base/system.h"

#include "base/arena.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4 * KIB,
    HIGH_DESCRIPTOR = 900,
    LISTING_SIZE = 1 * KIB
};

int64_t clock_now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_briefly(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SECOND / 1000}, NULL);
}

int thread_id(void)
{
    return (int)syscall(SYS_gettid);
}

/* Negative if the file can't be read. */
static int64_t mapped_pages(const char *statm)
{
    long descriptor = syscall(SYS_openat, AT_FDCWD, statm, O_RDONLY | O_CLOEXEC);
    char pages[32] = "";

    if (descriptor < 0)
        return -1;
    syscall(SYS_read, descriptor, pages, sizeof pages - 1);
    syscall(SYS_close, descriptor);
    return *pages ? strtoll(pages, NULL, 10) : -1;
}

bool main_thread_has_ended(void)
{
    return mapped_pages("/proc/self/statm") == 0;
}

int64_t address_space_used(void)
{
    int64_t pages = mapped_pages(OWN_MEMORY_FILE("statm"));

    return pages < 0 ? 0 : pages * getpagesize();
}

/* The kernel checks the address for us. process_vm_readv would do too, but sandboxes forbid it, some fatally.
 * libc's wrappers are cancellation points, and a program's TSan must see all of the pipe's life or none. */
bool peek(void *buffer, uint64_t address, size_t size)
{
    int ends[2];

    if (address < SMALLEST_PAGE || syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;

    bool copied = syscall(SYS_write, ends[1], address, size) == (long)size &&
                  syscall(SYS_read, ends[0], buffer, size) == (long)size;
    syscall(SYS_close, ends[0]);
    syscall(SYS_close, ends[1]);
    return copied;
}

bool peek_text(char *buffer, size_t size, uint64_t address)
{
    for (size_t done = 0; done < size - 1;) {
        size_t in_page = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        size_t length = size - 1 - done < in_page ? size - 1 - done : in_page;

        if (!peek(buffer + done, address + done, length))
            return false;
        if (memchr(buffer + done, '\0', length))
            return true;
        done += length;
    }
    buffer[size - 1] = '\0';
    return true;
}

char *read_file(const char *path, size_t limit, size_t *size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    char *bytes = NULL;
    size_t done = 0;

    if (descriptor < 0)
        return NULL;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        /* Files under /proc claim to be empty. */
        if (status.st_size > 0 && (size_t)status.st_size < limit)
            limit = (size_t)status.st_size;
        bytes = arena_allocate(limit + 1);
    }
    for (ssize_t length; bytes && (length = read(descriptor, bytes + done, limit - done)) > 0;)
        done += (size_t)length;
    close(descriptor);
    if (size)
        *size = done;
    return bytes;
}

/* opendir would call malloc. */
void list_open_directory(int descriptor, void (*visit)(const char *name, void *context), void *context)
{
    _Alignas(struct dirent64) char listing[LISTING_SIZE];

    for (long length; (length = syscall(SYS_getdents64, descriptor, listing, sizeof listing)) > 0;) {
        for (long offset = 0; offset < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(listing + offset);

            if (entry->d_name[0] != '.')
                visit(entry->d_name, context);
            offset += entry->d_reclen;
        }
    }
}

void list_directory(const char *path, void (*visit)(const char *name, void *context), void *context)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (descriptor < 0)
        return;
    list_open_directory(descriptor, visit, context);
    close(descriptor);
}

static void discard_signal(int signal)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, signal);
    sigtimedwait(&only, NULL, &(struct timespec){0});
}

bool write_quietly(int descriptor, const char *text, size_t length)
{
    sigset_t held_off;
    sigset_t program_mask;
    sigset_t already_pending;

    sigemptyset(&held_off);
    sigaddset(&held_off, SIGPIPE);
    sigaddset(&held_off, SIGXFSZ);
    /* While this is blocked, a terminal takes a write from the background and raises nothing. */
    sigaddset(&held_off, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &held_off, &program_mask);
    sigpending(&already_pending);

    while (length > 0) {
        ssize_t written = write(descriptor, text, length);

        if (written > 0) {
            text += written;
            length -= (size_t)written;
        } else if (written == 0 || errno != EINTR) {
            break;
        }
    }

    int reason = errno;
    int raised = reason == EPIPE ? SIGPIPE : SIGXFSZ;
    if (length > 0 && (reason == EPIPE || reason == EFBIG) && !sigismember(&already_pending, raised))
        discard_signal(raised);
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
    errno = reason;
    return length == 0;
}

struct kept_file file_keep(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    struct stat status;

    if (moved < 0 && descriptor <= STDERR_FILENO)
        moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved >= 0) {
        close(descriptor);
        descriptor = moved;
    }
    if (descriptor <= STDERR_FILENO || fstat(descriptor, &status) != 0) {
        close(descriptor);
        return (struct kept_file){0};
    }
    return (struct kept_file){.open = true, .descriptor = descriptor, .device = status.st_dev, .inode = status.st_ino};
}

bool file_still_ours(const struct kept_file *file)
{
    struct stat status;

    return file->open && fstat(file->descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

void file_release(struct kept_file *file)
{
    if (file_still_ours(file))
        close(file->descriptor);
    file->open = false;
}
