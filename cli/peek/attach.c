#include "peek/attach.h"

#include "base/system.h"
#include "base/text.h"
#include "command/processes.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a process's list of mappings shows. */
struct mapping {
    bool is_listed;
    bool has_library;
    bool has_region;
    uint64_t address;
    int64_t offset;
    uint64_t inode;
};

/* From: 7f0000000000-7f0007000000 rw-s 00100000 00:01 2049    /memfd:cudiag-run (deleted) */
static bool parse_region(const char *line, struct mapping *mapping)
{
    char *rest;

    if (!text_matches(line, "* rw-s * *memfd:cudiag*"))
        return false;
    mapping->address = strtoull(line, &rest, 16);

    uint64_t end = strtoull(rest + 1, &rest, 16);
    mapping->offset = strtoll(rest + strlen(" rw-s "), &rest, 16);
    mapping->inode = strtoull(strchrnul(rest + 1, ' '), NULL, 10);
    return end - mapping->address >= MIB;
}

/* By lines: the list may be of any size, and our memory may count against the job's limit. */
static struct mapping find_mapping(int pid)
{
    FILE *maps = fopen(text_format("/proc/%d/maps", living_thread_of(pid)), "re");
    struct mapping mapping = {0};
    char *line = NULL;

    if (!maps)
        return mapping;
    for (size_t size = 0; !mapping.has_region && getline(&line, &size, maps) > 0;) {
        mapping.is_listed = true;
        mapping.has_library |= strstr(line, "/libcudiag") != NULL;
        mapping.has_region = parse_region(line, &mapping);
    }
    free(line);
    fclose(maps);
    return mapping;
}

bool process_has_region(int pid)
{
    return find_mapping(pid).has_region;
}

struct search {
    int thread;
    uint64_t inode;
    int file;
};

static void open_if_region(const char *name, void *context)
{
    struct search *search = context;
    const char *path = text_format("/proc/%d/fd/%s", search->thread, name);
    char target[64] = "";
    struct stat status;

    if (search->file < 0 && readlink(path, target, sizeof target - 1) > 0 && strstr(target, "memfd:cudiag") &&
        stat(path, &status) == 0 && status.st_ino == search->inode)
        search->file = open(path, O_RDONLY | O_CLOEXEC);
}

static const char *why_there_is_none(int pid, const struct mapping *mapping)
{
    if (process_state(pid).is_dead)
        return "there is no such process on this machine";
    if (!mapping->is_listed)
        return "you may not look at it; it must be your own";
    return mapping->has_library ? "it has cudiag, but has made no CUDA call yet"
                                : "it was not started with libcudiag.so preloaded";
}

struct region *region_copy_of_process(int pid, const char **error)
{
    struct mapping mapping = find_mapping(pid);

    if (!mapping.has_region) {
        *error = why_there_is_none(pid, &mapping);
        return NULL;
    }

    struct search search = {living_thread_of(pid), mapping.inode, -1};
    list_directory(text_format("/proc/%d/fd", search.thread), open_if_region, &search);
    /* The program may have closed the descriptor. Its memory is open only to those who could trace it. */
    if (search.file < 0) {
        search.file = open(text_format("/proc/%d/mem", search.thread), O_RDONLY | O_CLOEXEC);
        mapping.offset = (int64_t)mapping.address;
    }
    if (search.file < 0) {
        *error = "it has no descriptor for its record, and you may not read its memory (see kernel.yama.ptrace_scope)";
        return NULL;
    }

    struct region *copy = region_copy(search.file, mapping.offset, error);
    close(search.file);
    return copy;
}
