#include "support/settings.h"

#include "base/text.h"
#include "host/environment.h"
#include "region/black_box.h"
#include "support/lock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEFAULT_TRACE_LIMIT_MB = 4096,
    LARGEST_TRACE_LIMIT_MB = 1 << 30,
    LOCK_WAIT_MILLISECONDS = 1000
};

struct origin origin;
static struct settings current;
static _Atomic bool is_read;
static struct lock lock;

bool settings_start(void)
{
    const char *library_path = variable("LD_LIBRARY_PATH");

    if (text_equal(variable("CUDIAG_DISABLE"), "1"))
        return false;
    struct stat file = {0};
    origin.has_stderr = fstat(STDERR_FILENO, &file) == 0;
    origin.stderr_inode = file.st_ino;
    /* Whoever starts a setuid program chooses its directory, and must not get a file made there in another's name. */
    if (getauxval(AT_SECURE))
        text_copy(origin.directory, sizeof origin.directory, "/tmp");
    /* Before glibc 2.27, a directory outside the root came back as "(unreachable)/...". */
    else if (!getcwd(origin.directory, sizeof origin.directory) || origin.directory[0] != '/')
        origin.directory[0] = '\0';
    if (variable(BOX_VARIABLE))
        text_copy(origin.black_box, sizeof origin.black_box, variable(BOX_VARIABLE));
    if (library_path)
        text_copy(origin.library_path, sizeof origin.library_path, library_path);
    return true;
}

static void complain(const char *name, const char *expected)
{
    size_t used = strlen(current.complaints);
    char value[48];

    text_copy(value, sizeof value, variable(name));
    value[strcspn(value, "\n")] = '\0';
    snprintf(current.complaints + used, sizeof current.complaints - used, "%s=%s is ignored: it takes %s\n", name,
             value, expected);
}

/* The position of the value among `choices`, the first of which is the default. */
static int choose(const char *name, const char *const choices[], const char *expected)
{
    const char *value = variable(name);

    for (int i = 0; value && choices[i]; i++) {
        if (text_equal(value, choices[i]))
            return i;
    }
    if (value)
        complain(name, expected);
    return 0;
}

bool is_trace_setting(const char *value)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_*?, ";
    /* A word such as "yes" could never match a function's name. */
    bool could_match = strpbrk(value, "*?") || text_matches(value, "0,1,*cu*,*nccl*,*nvrtc*,*nvJit*");

    return could_match && !value[strspn(value, allowed)] && strlen(value) < sizeof current.trace;
}

static void read_trace(void)
{
    const char *value = variable("CUDIAG_TRACE");

    if (!value || text_equal(value, "0"))
        return;
    if (text_equal(value, "1"))
        value = "*";
    if (!is_trace_setting(value)) {
        complain("CUDIAG_TRACE", "1, or globs such as cublas*gemm*,cuMem*");
        return;
    }
    for (char *end = current.trace; *value; value++) {
        if (*value != ' ')
            *end++ = *value;
    }
}

static void read_trace_limit(void)
{
    const char *value = variable("CUDIAG_TRACE_LIMIT_MB");
    char *end = NULL;
    long megabytes = value ? strtol(value, &end, 10) : DEFAULT_TRACE_LIMIT_MB;

    if (value && (*end || megabytes < 1 || megabytes > LARGEST_TRACE_LIMIT_MB)) {
        complain("CUDIAG_TRACE_LIMIT_MB", "a positive whole number");
        megabytes = DEFAULT_TRACE_LIMIT_MB;
    }
    current.trace_limit = megabytes * MIB;
}

static void read_settings(void)
{
    const char *directory = variable("CUDIAG_DIR");

    choose("CUDIAG_DISABLE", (const char *[]){"0", "1", NULL}, "0 or 1");
    current.tell_all = choose("CUDIAG_TELL", (const char *[]){"default", "all", NULL}, "all or default");
    current.stderr_style = choose("CUDIAG_STDERR", (const char *[]){"text", "json", "off", NULL}, "text, json or off");
    current.check = choose("CUDIAG_CHECK", (const char *[]){"0", "1", NULL}, "0 or 1");
    current.pinpoint = choose("CUDIAG_PINPOINT", (const char *[]){"0", "1", NULL}, "0 or 1");
    read_trace();
    read_trace_limit();
    if (directory && strlen(directory) >= sizeof current.directory)
        complain("CUDIAG_DIR", "a path of under 4096 bytes");
    else if (directory)
        text_copy(current.directory, sizeof current.directory, directory);
}

const struct settings *settings(void)
{
    static struct settings defaults;

    if (!is_read && lock_take(&lock, LOCK_WAIT_MILLISECONDS)) {
        if (!is_read)
            read_settings();
        is_read = true;
        lock_release(&lock);
    }
    return is_read ? &current : &defaults;
}

void settings_after_fork(void)
{
    lock_reset(&lock);
}

const char *starting_folder(void)
{
    return origin.directory[0] ? origin.directory : ".";
}

const char *log_folder(void)
{
    const char *chosen = settings()->directory;

    if (!*chosen)
        return starting_folder();
    return *chosen == '/' ? chosen : text_format("%s/%s", starting_folder(), chosen);
}
