#include "run/recover_trace.h"

#include "region/traced_call.h"

#include <string.h>
#include <unistd.h>

/* The process died during a write, so any part of those lines may be there. They are all still in the queue. A larger
 * difference is not that write's, and is left alone. False if the log can't be cut. */
static bool undo_last_write(struct log_file *log, const struct trace_counts *counts)
{
    int64_t size_before = counts->log_size;
    int64_t size = log_file_size(log);

    if (counts->writing_until <= counts->written || size_before <= 0 || size <= size_before ||
        size - size_before > LONGEST_TRACE_WRITE)
        return true;
    return ftruncate(log->file.descriptor, size_before) == 0;
}

void recover_trace(struct log_file *log, const struct region_reader *reader)
{
    const struct trace_counts *counts = &reader->region->trace;
    bool has_room = counts->state == TRACE_RUNNING && undo_last_write(log, counts);
    int64_t room = counts->room;

    for (uint64_t number = counts->written; has_room && number != counts->added; number++) {
        const struct traced_call *traced = waiting_call(reader->region, number);
        struct call_record record;

        if (traced->call.state != CALL_RETURNED)
            continue;
        describe_traced_call(&record, reader, traced, false);

        const char *line = call_record_to_line(&record);
        const int64_t size = (int64_t)strlen(line) + 1;
        if (size > room) {
            const struct trace_limit_record limit = {.present = true, .bytes = counts->limit};

            log_file_write(log, trace_limit_record_to_line(&limit));
            return;
        }
        room -= size;
        has_room = log_file_write(log, line);
    }
}
