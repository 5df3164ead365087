/* libcudnn_graph.so.9, which does the work and keeps each thread's last message. It stands in for libcudnn.so.8 too. */
#include <stdio.h>
#include <stdlib.h>

#include "cudnn.h"
#include "settings.h"

static _Thread_local const char *last_message = "";

static int status_of(const char *function)
{
    int status = injected_status(function);

    if (status)
        last_message = text_setting("SIMULATED_ERROR_TEXT", last_message);
    return status;
}

int cudnnCreate(void **handle)
{
    RETURN_IF_FAILED(status_of(__func__));
    *handle = malloc(1);
    return 0;
}

int cudnnSetStream(void *handle, void *stream)
{
    return status_of(__func__);
}

int cudnnBackendFinalize(void *descriptor)
{
    return status_of(__func__);
}

/* As in the real one, a message that does not fit is cut short, and any read clears it. */
void cudnnGetLastErrorString(char *message, size_t size)
{
    if (message)
        snprintf(message, size, "%s", last_message);
    last_message = "";
}
