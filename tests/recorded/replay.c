/* Judges the facts of each failure on standard input with today's rules, and prints the diagnostic. */
#include "base/arena.h"
#include "causes/diagnose.h"
#include "render/render.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *line = NULL;
    size_t size = 0;

    json_start();
    while (getline(&line, &size, stdin) > 0) {
        arena_open();

        cJSON *record = cJSON_Parse(line);
        if (strcmp(json_get_text(record, "type"), "failure") == 0) {
            cJSON_DeleteItemFromObject(record, "causes");
            json_add(record, "causes", diagnose(json_get(record, "facts")));
            fputs(render_failure(record, &(struct style){.who = "", .log = "LOG"}), stdout);
        }
        cJSON_Delete(record);
        arena_close();
    }
    free(line);
    return 0;
}
