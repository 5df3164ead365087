#include "intercept/driver_log.h"

#include "intercept/guard.h"
#include "track/error_text.h"
#include "track/objects.h"
#include "track/region.h"

#include <errno.h>
#include <stdatomic.h>

enum {
    LEVEL_ERROR = 0
};

typedef void listener(void *data, int level, char *text, size_t length);

static void hear(void *data, int level, char *text, size_t length)
{
    int program_errno = errno;

    (void)data;
    if (region && !in_shim && level == LEVEL_ERROR && text)
        error_text_add_driver_log(text, length);
    errno = program_errno;
}

void listen_to_driver(void)
{
    static atomic_bool listening;
    int (*subscribe)(listener * callback, void *data, void **subscription);
    void *subscription;

    if (!atomic_exchange(&listening, true) &&
        FIND_FUNCTION(subscribe, object_of_library(LIBRARY_DRIVER), "cuLogsRegisterCallback"))
        subscribe(hear, NULL, &subscription);
}
