/* Arguments: what has gone before, where the program ends, and with which function. From then on it prints the name of
 * each function that is called and is not async-signal-safe. */
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

#include "../../checked_fork.h"
#include "../../simulated/stack/libraries.h"

enum {
    STATUS = 3
};

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void __libc_free(void *pointer);
// NOLINTEND(bugprone-reserved-identifier)

static volatile sig_atomic_t is_watching;
static const char *ending;

static void report(const char *line)
{
    if (is_watching && write(STDOUT_FILENO, line, strlen(line)) < 0)
        is_watching = false;
}

void *malloc(size_t size)
{
    report("malloc\n");
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    report("calloc\n");
    return __libc_calloc(count, size);
}

void *realloc(void *pointer, size_t size)
{
    report("realloc\n");
    return __libc_realloc(pointer, size);
}

void free(void *pointer)
{
    report("free\n");
    __libc_free(pointer);
}

char *strerror(int number)
{
    report("strerror\n");
    return number ? "some error" : "no error";
}

/* The simulated libraries ask this at every call. */
int sabotaged_status(void)
{
    report("CUDA\n");
    return 0;
}

static bool is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

static void end(int received)
{
    is_watching = true;
    if (is(ending, "ask-cuda"))
        cudaGetDeviceCount(&(int){0});
    if (is(ending, "_Exit"))
        _Exit(STATUS);
    if (is(ending, "abort"))
        abort();
    if (is(ending, "quick_exit"))
        quick_exit(STATUS);
    if (is(ending, "raise") || is(ending, "kill")) {
        sigset_t none;

        sigemptyset(&none);
        sigaction(received, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (is(ending, "raise"))
            raise(received);
        kill(getpid(), received);
    }
    if (is(ending, "assert"))
        assert(!ending);
    if (is(ending, "exec"))
        execv("/bin/false", (char *[]){"false", NULL});
    if (is(ending, "kill-and-wait")) {
        kill(getpid(), SIGCONT);
        waitpid(-1, NULL, 0);
    }
    _exit(STATUS);
}

static void go_before(const char *steps)
{
    void *memory;

    cudaMalloc(&memory, 1);
    if (strstr(steps, "child") && checked_fork() == 0)
        _exit(0);
    if (strstr(steps, "unwinder"))
        dlopen("libgcc_s.so.1", RTLD_NOW);
    if (strstr(steps, "refusal"))
        cudaMalloc(&memory, (size_t)1 << 40);
    if (strstr(steps, "other-load"))
        dlopen("libabsent.so.1", RTLD_NOW);
    if (strstr(steps, "cuda-load"))
        dlopen("libcudnn.so.7", RTLD_NOW);
    if (strstr(steps, "lookup"))
        (void)!dlsym(RTLD_DEFAULT, "absent");
    if (strstr(steps, "read-error"))
        dlerror();
}

int main(int count, char **words)
{
    static char stack[256 << 10];
    int status;

    if (count != 4)
        return EXIT_FAILURE;

    const char *place = words[2];
    ending = words[3];
    go_before(words[1]);
    if (is(place, "main"))
        end(0);
    if (is(place, "forked")) {
        if (checked_fork() == 0)
            end(0);
        return wait(&status) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
    }
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);

    int flags = is(place, "unblocked") ? SA_NODEFER | SA_RESETHAND : is(place, "signal-stack") ? SA_ONSTACK : 0;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = end, .sa_flags = flags}, NULL);
    return raise(SIGTERM);
}
