#include "region/black_box.h"

#include <sys/stat.h>

uint64_t black_box_pid_namespace(void)
{
    struct stat status;

    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}
