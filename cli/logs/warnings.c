#include "logs/warnings.h"

#include "base/text.h"
#include "command/heap.h"
#include "command/verb.h"
#include "logs/progress.h"

#include <inttypes.h>

enum {
    MOST_GAPS = 3,
    MOST_FAILURES = 8
};

static bool is_known(const struct input_file *file, int64_t line, const char *reason)
{
    for (size_t i = 0; i < file->warning_count; i++) {
        if (file->warnings[i].line == line && text_equal(file->warnings[i].reason, reason))
            return true;
    }
    return false;
}

static void add_warning(struct input_file *file, int64_t line, const char *reason, size_t most)
{
    if (file->warning_count > most || is_known(file, line, reason))
        return;
    reason = file->warning_count < most ? reason : "more lines can't be read, from here on";
    HEAP_APPEND(file->warnings, file->warning_count, (struct log_warning){line, heap_share(reason)});
    progress_clear();
    if (line > 0)
        complain("%s:%" PRId64 ": %s", file->path, line, reason);
    else
        complain("%s: %s", file->path, reason);
}

void warn_of_gap(struct input_file *file, int64_t line, const char *reason)
{
    add_warning(file, line, reason, MOST_GAPS);
}

void warn_of_loss(struct input_file *file, int64_t line, const char *reason)
{
    file->may_lack_failure = true;
    warn_of_gap(file, line, reason);
}

void warn_of_failure(struct input_file *file, int64_t line, const char *reason)
{
    file->may_lack_failure = file->failed = true;
    add_warning(file, line, reason, MOST_FAILURES);
}
