/* Reads calls as JSON Lines, and prints a line for each: what the checker says before the call, and after a rejection.
 */
#include "base/arena.h"
#include "base/text.h"
#include "checker/check.h"

#include <stdio.h>
#include <stdlib.h>

/* As in "lda,m,transa": the argument, then the others that the message names. */
static void print_objection(bool found, const struct objection *objection)
{
    if (!found) {
        printf("-");
        return;
    }
    printf("%s", objection->argument);
    for (size_t i = 0; i < COUNT(objection->bound_names); i++) {
        if (objection->bound_names[i])
            printf(",%s", objection->bound_names[i]);
    }
    for (int i = 0; i < objection->type_count; i++)
        printf(",%s", objection->types[i].name);
}

static void judge(const char *line)
{
    const char *architecture = text_between(line, "\"architecture\":", ",");
    struct call_record call;
    struct objection objection;
    struct request request;

    if (!call_record_from_text(&call, line) || !request_from_call(&request, &call)) {
        puts("unknown unknown");
        return;
    }
    const char *status = api_value_name(api_status_enum(request.function), call.status.value);
    request.architecture = architecture ? (int)strtol(architecture, NULL, 10) : 0;
    print_objection(check_constraints(&request, &objection), &objection);
    printf(" ");
    print_objection(status && check_rejection(&request, status, &objection), &objection);
    printf("\n");
}

int main(void)
{
    char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, stdin) > 0) {
        arena_open();
        judge(line);
        arena_close();
    }
    free(line);
    return 0;
}
