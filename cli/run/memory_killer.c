#include "run/memory_killer.h"

#include "base/system.h"
#include "command/processes.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_PATH (PATH_MAX + NAME_MAX)

/* A large process takes seconds to die. */
#define RECENTLY (30 * SECOND)

/* -1 if the file has no such count. */
static long count_in(const char *path)
{
    char text[16 * KIB];
    const char *line = strstr(read_start(path, text, sizeof text), "\noom_kill ");

    return line ? strtol(line + strlen("\noom_kill "), NULL, 10) : -1;
}

/* The top group of cgroup v1, which alone has this file, holds whatever on the machine is in no other. */
static bool is_top_group(const char *folder)
{
    char path[LONGEST_PATH];

    snprintf(path, sizeof path, "%s/release_agent", folder);
    return access(path, F_OK) == 0;
}

/* `marker` comes before our group's path in /proc/self/cgroup. A container may have a group that lies on that path
 * mounted as its root, so shorter ends of the path are tried too. */
static bool find_in_cgroup(char path[LONGEST_PATH], const char *marker, const char *root, const char *name)
{
    char groups[4 * KIB];
    char folder[PATH_MAX];
    const char *group = strstr(read_start("/proc/self/cgroup", groups, sizeof groups), marker);

    if (!group)
        return false;
    for (group += strlen(marker);; group += 1 + strcspn(group + 1, "/\n")) {
        snprintf(folder, sizeof folder, "%s%.*s", root, (int)strcspn(group, "\n"), group);
        snprintf(path, LONGEST_PATH, "%s/%s", folder, name);
        if (access(folder, F_OK) == 0 || *group != '/')
            return count_in(path) >= 0 && !is_top_group(folder);
    }
}

const char *memory_killer_look(void)
{
    static char path[LONGEST_PATH];
    static const char *scope;
    static long count;
    static int64_t struck_at;

    if (!scope) {
        scope = "cgroup";
        if (!find_in_cgroup(path, ":memory:", "/sys/fs/cgroup/memory", "memory.oom_control") &&
            !find_in_cgroup(path, "0::", "/sys/fs/cgroup", "memory.events")) {
            scope = "machine";
            strcpy(path, "/proc/vmstat");
        }
        count = count_in(path);
    }

    long latest = count_in(path);
    if (latest > count) {
        count = latest;
        struck_at = clock_now(CLOCK_MONOTONIC);
    }
    return struck_at && clock_now(CLOCK_MONOTONIC) - struck_at < RECENTLY ? scope : NULL;
}
