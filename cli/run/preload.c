#include "run/preload.h"

#include "base/elf.h"
#include "base/text.h"
#include "command/places.h"
#include "command/verb.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

bool preload_library(void)
{
    const char *library = find_library();
    const char *others = getenv("LD_PRELOAD");
    const char *list = "";

    if (!library)
        return false;
    if (strpbrk(library, " :")) {
        complain("LD_PRELOAD can't name %s, which has a space or a colon in it; move cudiag to another folder",
                 library);
        return false;
    }
    /* Of two copies the first would be the one to work, and it may not know our black box. */
    for (const char *rest = others ? others : ""; *rest; rest += strspn(rest, " :")) {
        const char *entry = text_slice(rest, strcspn(rest, " :"));

        if (*entry && !text_equal(base_name(entry), "libcudiag.so"))
            list = text_join(list, ":", entry);
        rest += strcspn(rest, " :");
    }
    return setenv("LD_PRELOAD", text_join(list, ":", library), true) == 0;
}

static bool gives_capabilities(const char *path)
{
    struct vfs_cap_data given;

    return getuid() != 0 && getxattr(path, "security.capability", &given, sizeof given) == sizeof given &&
           (given.data[0].permitted || given.data[1].permitted);
}

/* The loader preloads nothing of ours into a program that gains privileges. Setgid counts only with S_IXGRP. */
static const char *privileges_of(const char *path)
{
    const mode_t setgid = S_ISGID | S_IXGRP;
    struct stat status;
    struct statvfs mount;

    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1)
        return NULL;
    if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
        ((status.st_mode & setgid) == setgid && status.st_gid != getgid()))
        return "is setuid or setgid";
    return gives_capabilities(path) ? "has file capabilities" : NULL;
}

static const char *obstacle_in(const struct elf *elf, const char *path)
{
    Elf64_Phdr segment;

    if (!elf_is_valid(elf))
        return NULL;
    if (privileges_of(path))
        return privileges_of(path);
    if (!elf_is_64_bit(elf))
        return "is a 32-bit program";
    for (int i = 0; i < elf->header.e_phnum; i++) {
        if (!elf_segment(elf, i, &segment) || segment.p_type == PT_INTERP)
            return NULL;
    }
    return starts_with(base_name(path), "ld-") ? NULL : "is statically linked";
}

/* A pipe or a device is not ours to read from. */
static int open_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

void preload_check_program(const char *name)
{
    const char *path = find_program(name);
    char line[256] = "";

    if (!path)
        return;

    int file = open_program(path);
    if (file >= 0 && read(file, line, sizeof line - 1) > 0 && starts_with(line, "#!")) {
        const char *start = line + strspn(line, "#! \t");

        close(file);
        file = open_program(path = text_slice(start, strcspn(start, " \t\r\n")));
    }

    struct elf elf = file >= 0 ? elf_map(path) : (struct elf){0};
    const char *obstacle = file >= 0 ? obstacle_in(&elf, path) : privileges_of(path);
    elf_unmap(&elf);
    if (file >= 0)
        close(file);
    if (obstacle)
        complain("%s %s, so no library can be preloaded and nothing in it is observed", path, obstacle);
}
