#include "command/verb.h"
#include "base/arena.h"
#include "command/heap.h"
#include "logs/reader.h"
#include "repro/program.h"

#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "Usage: cudiag repro LOG > repro.c\n"
    "\n"
    "Writes a C program that makes the log's failing cuBLAS, cuBLASLt or cuSOLVER call again, with the same sizes,\n"
    "types, alignment and handle state. Its first comment has the command that builds it. LOG may be - for stdin.\n"
    "\n"
    "Exits with 1, and says why, if no such program would show the failure.\n";

/* The first error, or else the first warning. */
struct failure {
    char *text;
    bool is_error;
};

static void consider(const struct log_record *record, void *context)
{
    struct failure *failure = context;

    if (failure->is_error || record->type != RECORD_FAILURE)
        return;
    arena_open();

    struct any_record parsed;
    bool is_valid = parse_record(record, &parsed) && parsed.type == RECORD_FAILURE;
    failure->is_error = is_valid && parsed.failure.severity == SEVERITY_ERROR;
    if (is_valid && (failure->is_error || !failure->text)) {
        free(failure->text);
        failure->text = heap_copy(record->text, record->length);
    }
    arena_close();
}

static bool write_program(const char *line)
{
    struct failure_record failure;
    struct subject subject;

    arena_open();
    failure_record_from_text(&failure, line);

    const char *objection = read_subject(&subject, &failure);
    if (objection)
        complain("%s", objection);
    else
        print_program(&subject);
    if (!objection && !isatty(STDOUT_FILENO))
        complain("save it as repro.c, and build it with: %s", build_command(&subject));
    arena_close();
    return !objection;
}

static int repro(int count, char **arguments)
{
    take_no_options(count, arguments);
    if (optind != count - 1)
        usage_error("it takes one log");

    struct input_file file = {.path = arguments[optind]};
    struct failure failure = {0};
    read_log(&file, consider, &failure);
    free(file.warnings);
    if (!failure.text && !file.failed)
        complain("%s holds no failure", file.path);
    if (file.may_lack_failure && (failure.text || !file.failed))
        complain("%s could not be read in full, so its first failure may be missing", file.path);

    bool is_written = failure.text && write_program(failure.text);
    free(failure.text);
    return is_written ? EXIT_FINE : EXIT_TROUBLE;
}

const struct verb repro_verb = {help, repro};
