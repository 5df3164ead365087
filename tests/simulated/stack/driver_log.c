/* libcuda.so.1: its log, which it hands to whoever has subscribed. */
#include <string.h>

#include "driver_state.h"

enum {
    MOST_SUBSCRIBERS = 8,
    CU_LOG_LEVEL_ERROR = 0,
};

static struct {
    log_listener *callback;
    void *data;
} subscribers[MOST_SUBSCRIBERS];
static int subscriber_count;

int cuLogsRegisterCallback(log_listener *callback, void *data, void **subscription)
{
    ENTER(NEEDS_REAL_DRIVER);
    if (subscriber_count == MOST_SUBSCRIBERS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    subscribers[subscriber_count].callback = callback;
    subscribers[subscriber_count].data = data;
    *subscription = &subscribers[subscriber_count++];
    return CUDA_SUCCESS;
}

void simulated_log(int level, char *text)
{
    for (int index = 0; index < subscriber_count; index++)
        subscribers[index].callback(subscribers[index].data, level, text, strlen(text));
}

void log_failure(void)
{
    const char *words = text_setting("SIMULATED_ERROR_TEXT", NULL);

    if (words)
        simulated_log(CU_LOG_LEVEL_ERROR, (char *)words);
}
