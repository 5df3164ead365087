/* Judges the facts of each failure on standard input with today's rules, and prints the diagnostic. */
#include "base/arena.h"
#include "causes/diagnose.h"
#include "render/render.h"

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, stdin) > 0) {
        struct any_record record;

        arena_open();
        if (record_from_line(&record, line) && record.type == RECORD_FAILURE) {
            record.failure.causes = (struct diagnosis_list){0};
            diagnose(&record.failure.facts, &record.failure.causes);
            fputs(render_failure(&record.failure, &(struct style){.who = "", .log = "LOG"}), stdout);
        }
        arena_close();
    }
    free(line);
    return 0;
}
