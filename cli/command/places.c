#include "command/places.h"

#include "base/text.h"
#include "command/output.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *resolved(const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? text_slice(real, strlen(real)) : NULL;
}

const char *find_self(void)
{
    char self[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", self, sizeof self);

    if (length > 0)
        return text_slice(self, (size_t)length);
    complain("can't find where this command is: is /proc mounted?");
    return NULL;
}

/* Beside us in a build, in ../lib once installed, and in ../libexec from a wheel: pip's --target drops lib. */
const char *find_library(void)
{
    const char *places = ". ../libexec ../lib ../lib64";
    const char *self = find_self();

    if (!self)
        return NULL;
    for (const char *place; (place = text_split(&places, ' '));) {
        const char *library = resolved(text_format("%s/%s/libcudiag.so", directory_name(self), place));

        if (library)
            return library;
    }
    complain("libcudiag.so is neither in %s nor in its ../libexec, ../lib or ../lib64", directory_name(self));
    return NULL;
}

const char *find_program(const char *name)
{
    const char *folders = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";
    struct stat status;

    if (strchr(name, '/'))
        return name;
    for (const char *folder; (folder = text_split(&folders, ':'));) {
        const char *path = text_format("%s/%s", *folder ? folder : ".", name);

        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
    }
    return NULL;
}
