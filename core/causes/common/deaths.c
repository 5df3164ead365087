#include "causes/common/deaths.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    THREADS_SHOWN = 6
};

/* As in "cudaMemcpy > cuMemcpyDtoH". */
static const char *calls_in_flight(const struct thread_in_flight *thread)
{
    const char *calls = "";

    EACH (call, thread->calls)
        calls = text_join(calls, " > ", call_name(call));
    return calls;
}

const struct call_record *last_finished_call(const struct snapshot *snapshot)
{
    const struct call_record *last = NULL;

    EACH (entry, snapshot->history) {
        if (entry->call.depth == 0 && entry->call.status.present)
            last = &entry->call;
    }
    return last;
}

void list_threads(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    const struct call_record *last = last_finished_call(snapshot);
    int shown = 0;

    EACH (thread, snapshot->death.threads) {
        if (shown < THREADS_SHOWN)
            add_evidence(
                diagnosis, shown++ ? "" : "threads", "%" PRId64 " was in %s%s", thread->thread, calls_in_flight(thread),
                thread->duration / SECOND > 1 ? text_format(", for %" PRId64 " s", thread->duration / SECOND) : "");
    }
    if (snapshot->death.threads.count > THREADS_SHOWN)
        add_evidence(diagnosis, "", "and %d more, in the log", snapshot->death.threads.count - THREADS_SHOWN);
    if (!shown)
        add_evidence(diagnosis, "threads", "none was in a CUDA call");
    if (last && *last->function && (!shown || last->status.value != 0))
        add_evidence(diagnosis, "last", "%s = %s", call_name(last), status_for_people(last));
}
