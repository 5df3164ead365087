/* Reads each line of a log into the model and writes it again. With "exhaust", memory runs out between the two. */
#include "base/arena.h"
#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static void exhaust_while_appending(struct snapshot *snapshot)
{
    struct rlimit before;

    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, before.rlim_max});
    while (!snapshot->gpus.lost_item)
        APPEND(gpu_user, APPEND(gpu_info, snapshot->gpus)->processes)->pid = 1;
    setrlimit(RLIMIT_AS, &before);
}

int main(int count, char **arguments)
{
    char *line = NULL;
    size_t size = 0;

    (void)arguments;
    while (getline(&line, &size, stdin) > 0) {
        struct any_record record;

        arena_open();
        bool was_read = record_from_line(&record, line);

        if (count > 1 && record.type == RECORD_SNAPSHOT)
            exhaust_while_appending(&record.snapshot.facts);
        puts(was_read ? record_to_line(&record) : "unreadable");
        arena_close();
    }
    free(line);
    return 0;
}
