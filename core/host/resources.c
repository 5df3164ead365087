#include "host/resources.h"

#include "base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

static int64_t limit_on(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur <= INT64_MAX ? (int64_t)limit.rlim_cur : UNKNOWN;
}

void describe_limits(struct process_limits *limits)
{
    process_limits_init(limits);
    limits->address_space = limit_on(RLIMIT_AS);
    limits->data = limit_on(RLIMIT_DATA);
    limits->locked_memory = limit_on(RLIMIT_MEMLOCK);
    limits->open_files = limit_on(RLIMIT_NOFILE);
}

void describe_resources(struct resource_use *resources)
{
    const int plenty = 64;
    int64_t used = limit_on(RLIMIT_AS) == UNKNOWN ? 0 : address_space_used();
    int64_t most_descriptors = limit_on(RLIMIT_NOFILE);
    int left = 0;

    resource_use_init(resources);
    if (used)
        resources->address_space = used;
    if (most_descriptors == UNKNOWN || most_descriptors > INT_MAX)
        return;
    for (int descriptor = (int)most_descriptors - 1; descriptor >= 0 && left < plenty; descriptor--)
        left += fcntl(descriptor, F_GETFD) < 0;
    if (left < plenty)
        resources->descriptors_left = left;
}
