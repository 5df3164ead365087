#include "report/gaps.h"

enum {
    MOST_WARNINGS = 256
};

static cJSON *describe_warning(const struct log_file *file, const struct log_warning *warning)
{
    cJSON *object = cJSON_CreateObject();

    json_add_text(object, "file", file->path);
    if (warning->line > 0)
        json_add_integer(object, "line", warning->line);
    json_add_text(object, "reason", warning->reason);
    return object;
}

void describe_gaps(cJSON *report, const struct log_files *files)
{
    cJSON *warnings = cJSON_CreateObject();
    cJSON *first = cJSON_CreateArray();
    int64_t count = 0;
    int64_t unread = 0;

    for (const struct log_file *file = files->items; file < files->items + files->count; file++) {
        unread += file->may_lack_failure;
        for (size_t i = 0; i < file->warning_count; i++) {
            if (++count <= MOST_WARNINGS)
                json_append(first, describe_warning(file, &file->warnings[i]));
        }
    }
    json_add_integer(warnings, "count", count);
    json_add(warnings, "first", first);
    json_add(report, "incomplete", cJSON_CreateBool(count > 0 || json_get(json_get(report, "no_log"), "ranks")));
    json_add(report, "warnings", warnings);
    json_add_integer(report, "unread", unread);
}
