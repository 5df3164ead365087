/* Carries out its arguments in order, and then prints what the kernel knows of it. It links no CUDA library. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Root may lock any amount. */
static int limit_locking(rlim_t bytes)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};

    return syscall(SYS_capset, &header, none) || setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes});
}

/* As a sandbox does that lists the calls which its program makes. */
static int die_at_readlinkat(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_readlinkat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter});
}

static int leave_address_space(rlim_t bytes)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char pages[32];

    if (!file || !fgets(pages, sizeof pages, file))
        return -1;
    fclose(file);
    bytes += strtoul(pages, NULL, 10) * getpagesize();
    return setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes});
}

static int allocate_on_device(size_t bytes)
{
    void *runtime = dlopen("libcudart.so.12", RTLD_NOW);
    int (*allocate)(void **memory, size_t bytes) = runtime ? dlsym(runtime, "cudaMalloc") : NULL;
    void *memory;

    return allocate ? allocate(&memory, bytes) : -1;
}

static int wait_for_main(void)
{
    while (access("/proc/self/exe", F_OK) == 0)
        usleep(1000);
    return 0;
}

/* Of a page that nothing has touched. */
static int is_filled_in(void)
{
    static char untouched[2 << 16];
    unsigned char is_resident = 0;

    mincore((void *)((uintptr_t)(untouched + sizeof untouched / 2) / getpagesize() * getpagesize()), 1, &is_resident);
    return is_resident & 1;
}

/* A number after = is in MiB, but for mlockall's flags. main-ends must be the first step. */
static int carry_out(const char *step)
{
    size_t number = strchr(step, '=') ? strtoul(strchr(step, '=') + 1, NULL, 10) : 0;

    if (strstr(step, "limit-locking="))
        return limit_locking(number << 20);
    if (strcmp(step, "main-ends") == 0)
        return wait_for_main();
    if (strcmp(step, "die-at-readlinkat") == 0)
        return die_at_readlinkat();
    if (strcmp(step, "is-filled-in") == 0)
        return is_filled_in();
    if (strstr(step, "leave="))
        return leave_address_space(number << 20);
    if (strstr(step, "mlockall="))
        return mlockall((int)number) ? errno : 0;
    if (strstr(step, "map="))
        return mmap(NULL, number << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
    if (strstr(step, "allocate="))
        return allocate_on_device(number << 20);
    return !dlopen(step, RTLD_NOW) && dlerror();
}

static void *carry_out_all(void *steps)
{
    char line[256];
    int descriptors = 0;

    for (char **step = steps; *step; step++)
        printf("%s: %d\n", *step, carry_out(*step));

    DIR *listing = opendir("/proc/thread-self/fd");
    while (listing && readdir(listing))
        descriptors++;
    printf("Descriptors: %d\n", descriptors);

    FILE *status = fopen("/proc/thread-self/status", "r");
    while (status && fgets(line, sizeof line, status))
        fputs(line, stdout);
    exit(3);
}

int main(int count, char **words)
{
    pthread_attr_t attributes;
    pthread_t other;

    if (count < 2 || strcmp(words[1], "main-ends") != 0)
        carry_out_all(words + 1);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 << 16);
    pthread_create(&other, &attributes, carry_out_all, words + 1);
    pthread_exit(NULL);
}
