/* There are two processes, because exec makes any child one that raises SIGCHLD and that `wait` finds. The supervisor
 * has no exit signal and never calls exec. It starts the worker, and reaps or kills it. Both start in our memory, as
 * after vfork, so no page table is copied. They make their system calls directly: another preload's wrappers would note
 * them in that memory as the program's own. ThreadSanitizer then sees a race between two supervisors' descriptors, and
 * overflows a supervisor's stack to report it, with its locks held. */
#include "host/helper_process.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 64 * KIB,
    DATA_FILE = STDIN_FILENO,
    KERNEL_MASK_SIZE = 8,
    STILL_RUNNING = -1
};

/* clone, under the name that ThreadSanitizer does not take for a fork. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...); // NOLINT(bugprone-reserved-identifier)

struct task {
    void *data;
    size_t size;
    int seconds;
    const char *arguments[5];
    const char **environment;
    char *stacks;
    enum helper_outcome outcome;
};

/* The worker has no use for preloads, and some would write a report of their own about it. */
static const char **worker_environment(void)
{
    char **inherited = environ;
    size_t count = 0;

    while (inherited && inherited[count])
        count++;

    const char **environment = arena_allocate((count + 2) * sizeof *environment);
    if (!environment)
        return NULL;
    environment[0] = "CUDIAG_DISABLE=1";
    for (size_t i = 0, kept = 1; i < count && inherited[i]; i++) {
        if (!starts_with(inherited[i], "LD_PRELOAD="))
            environment[kept++] = inherited[i];
    }
    return environment;
}

static int become_worker(void *argument)
{
    const struct task *task = argument;

    syscall(SYS_execve, task->arguments[0], task->arguments, task->environment);
    return EXIT_FAILURE;
}

/* Descriptor 0 is the listing's own. */
static void close_inherited(const char *name, void *unused)
{
    (void)unused;
    if (!text_equal(name, "0"))
        syscall(SYS_close, strtol(name, NULL, 10));
}

/* A worker that can't be killed must not hold the program's pipes or its GPU. Nor may it print, or dump core. */
static bool set_up_worker(const struct task *task)
{
    const uint64_t default_action[4] = {0};

    syscall(SYS_close, DATA_FILE);
    list_open_directory((int)syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY), close_inherited, NULL);
    syscall(SYS_close, DATA_FILE);
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, KERNEL_MASK_SIZE);
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0}, NULL);
    if (syscall(SYS_memfd_create, "cudiag-helper", 0) != DATA_FILE)
        return false;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY);
    return syscall(SYS_write, DATA_FILE, task->data, task->size) == (long)task->size;
}

static int status_within(int worker, int64_t timeout)
{
    const int64_t deadline = clock_now(CLOCK_MONOTONIC) + timeout;
    const uint64_t child_signal = 1 << (SIGCHLD - 1);
    int status = STILL_RUNNING;

    while (syscall(SYS_wait4, worker, &status, WNOHANG, NULL) == 0 && timeout > 0) {
        syscall(SYS_rt_sigtimedwait, &child_signal, NULL, &(struct timespec){timeout / SECOND, timeout % SECOND},
                KERNEL_MASK_SIZE);
        timeout = deadline - clock_now(CLOCK_MONOTONIC);
    }
    return status;
}

static int supervise_worker(void *argument)
{
    struct task *task = argument;

    if (!set_up_worker(task))
        return 0;

    int worker = __clone(become_worker, task->stacks + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, task);
    if (worker < 0)
        return 0;

    int status = status_within(worker, task->seconds * SECOND);
    if (status == STILL_RUNNING) {
        syscall(SYS_kill, worker, SIGKILL);
        status_within(worker, SECOND);
    } else if (status != 0) {
        return 0;
    }
    if (syscall(SYS_pread64, DATA_FILE, task->data, task->size, 0L) == (long)task->size)
        task->outcome = status == 0 ? HELPER_DONE : HELPER_TIMED_OUT;
    return 0;
}

enum helper_outcome helper_run(const struct helper_program *program, void *data, size_t size, int seconds)
{
    struct task task = {
        .data = data,
        .size = size,
        .seconds = seconds,
        .arguments = {program->loader, "--library-path", program->library_path, program->library},
        .environment = worker_environment(),
        .stacks = arena_allocate(2 * STACK_SIZE),
    };
    sigset_t every_signal;
    sigset_t program_mask;

    if (!task.environment || !task.stacks)
        return HELPER_FAILED;

    /* The program's handlers must not run in the supervisor, when a signal goes to the whole process group. */
    sigfillset(&every_signal);
    pthread_sigmask(SIG_BLOCK, &every_signal, &program_mask);
    int supervisor = __clone(supervise_worker, task.stacks + 2 * STACK_SIZE, CLONE_VM | CLONE_VFORK, &task);
    if (supervisor > 0)
        syscall(SYS_wait4, supervisor, NULL, __WCLONE, NULL);
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
    return task.outcome;
}

void helper_serve(void (*work)(void *data), size_t size)
{
    /* The file of the library may be another release's by now, or someone may have run it by hand. */
    bool is_for_us = lseek(DATA_FILE, 0, SEEK_END) == (off_t)size;
    void *data = is_for_us ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, DATA_FILE, 0) : MAP_FAILED;

    if (data == MAP_FAILED)
        _exit(EXIT_FAILURE);
    work(data);
    _exit(EXIT_SUCCESS);
}
