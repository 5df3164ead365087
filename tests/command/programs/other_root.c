/* A preload under which the kernel's files about cgroups and memory are those in the folder OTHER_ROOT. */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *redirect(const char *path, char buffer[PATH_MAX])
{
    static const char *const prefixes[] = {"/proc/self/cgroup", "/proc/vmstat", "/sys/fs/cgroup", NULL};

    for (const char *const *prefix = prefixes; *prefix; prefix++) {
        if (strncmp(path, *prefix, strlen(*prefix)) == 0) {
            snprintf(buffer, PATH_MAX, "%s%s", getenv("OTHER_ROOT"), path);
            return buffer;
        }
    }
    return path;
}

int open(const char *path, int flags, ...)
{
    char buffer[PATH_MAX];
    va_list rest;

    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat(AT_FDCWD, redirect(path, buffer), flags, mode);
}

int access(const char *path, int mode)
{
    char buffer[PATH_MAX];

    return faccessat(AT_FDCWD, redirect(path, buffer), mode, 0);
}
