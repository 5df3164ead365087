#include "report/processes.h"

#include "base/arena.h"
#include "base/text.h"
#include "causes/common/queries.h"
#include "heap.h"
#include "logs/progress.h"
#include "logs/reader.h"
#include "logs/tame.h"
#include "render/render.h"
#include "report/differences.h"
#include "report/judge.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 9,
    MOST_RANKS = 1000000000,
    LONGEST_NAME = 64,
    LONGEST_HEADLINE = 400,
    LONGEST_AFTERMATH = 900 /* seconds: a process that lasts longer may have got over its failure */
};

struct survey {
    struct processes processes;
    size_t first_of_file;
};

static int64_t count_in(const cJSON *object, const char *name)
{
    const char *text = json_get_text(object, name);
    size_t digits = strspn(text, "0123456789");
    int64_t number = json_get_integer(object, name);

    if (digits > 0 && digits <= MOST_DIGITS && !text[digits])
        return strtol(text, NULL, 10);
    return number >= 0 && number < MOST_RANKS ? number : JSON_UNKNOWN;
}

static const char *name_in(const cJSON *object, const char *name)
{
    return heap_share(text_format("%.*s", LONGEST_NAME, json_get_text(object, name)));
}

static struct process new_process(const struct log_record *record, const cJSON *header)
{
    return (struct process){
        .file = record->file,
        .place = record->process,
        .version = name_in(header, "version"),
        .job = name_in(header, "job"),
        .array_task = name_in(header, "array_task"),
        .step = name_in(header, "step"),
        .host = name_in(header, "host"),
        .restart = count_in(header, "restart") > 0 ? count_in(header, "restart") : 0,
        .pid = count_in(header, "pid"),
        .rank = header ? count_in(header, "rank") : record->rank,
        .prefix = header ? "" : heap_share(text_format("%.*s", LONGEST_NAME, record->prefix)),
        .ranks = count_in(header, "ranks"),
        .began = time_of(header),
        .latest = time_of(header),
        .failure = {.standing = NO_FAILURE, .time = time_of(header), .cause = "", .signal = "", .headline = ""},
        .system_traits = heap_share(system_traits(header)),
        .traits = "",
        .free_bytes = JSON_UNKNOWN,
        .neighbour_bytes = JSON_UNKNOWN,
    };
}

/* NCCL's watchdog aborts the ranks that wait for a dead one, so SIGABRT proves less than the other crashes do. */
static enum standing standing_of_death(const char *cause, const char *signal)
{
    if (!*signal || text_matches(signal, "SIGKILL,SIGABRT"))
        return DIED;
    return text_equal(cause, "crash") ? OWN_CAUSE : STOPPED;
}

static enum standing standing_of(const cJSON *failure, const char *cause, const char *signal)
{
    bool is_named = !text_equal(cause, "unknown");

    if (text_equal(cause, "peer-failed"))
        return PEER_FAILED;
    if (text_matches(cause, "crash,killed"))
        return standing_of_death(cause, signal);
    if (text_equal(json_get_text(failure, "severity"), "error"))
        return is_named ? OWN_CAUSE : UNEXPLAINED;
    if (json_get(json_get(failure, "facts"), "held_until"))
        return is_named ? HELD_CAUSE : DOUBTFUL;
    return WARNED;
}

static void note_surroundings(struct process *process, const cJSON *json)
{
    struct snapshot facts = *snapshot_of_json(json);

    process->traits = heap_share(traits_of(json, &facts));
    if (process->ranks == JSON_UNKNOWN)
        process->ranks = count_in(json_get(json, "variables"), "WORLD_SIZE");
    if (!gpu_in_use(&facts))
        return;
    process->free_bytes = gpu_in_use(&facts)->free;
    process->neighbour_bytes = neighbour_bytes(gpu_in_use(&facts));
}

/* Whether a failure matters more than those that the process had before it. Here the times are from one clock.
 * What comes after the loss of a peer is a consequence, and so is being killed after an error, however much later. */
static bool takes_over(struct process *process, enum standing standing, double time)
{
    enum standing *before = &process->failure.standing;

    if (*before < DIED && time > process->failure.time + LONGEST_AFTERMATH)
        *before = DOUBTFUL;
    if ((*before == PEER_FAILED && time >= process->failure.time) || (*before == DOUBTFUL && standing == DIED))
        return false;
    return standing < *before;
}

static void note_failure(struct process *process, cJSON *failure)
{
    const cJSON *facts = json_get(failure, "facts");
    double time = time_of(failure);
    int index = process->failures++;

    judge_again(failure, process->version);

    const char *cause = name_in(best_cause(failure), "id");
    const char *signal = name_in(json_get(facts, "death"), "signal");
    enum standing standing = standing_of(failure, cause, signal);
    if (!takes_over(process, standing, time))
        return;
    process->failure.standing = standing;
    process->failure.index = index;
    process->failure.time = time;
    process->failure.cause = cause;
    process->failure.signal = signal;
    process->failure.headline = heap_share(text_format("%.*s", LONGEST_HEADLINE, render_headline(failure, false)));
    note_surroundings(process, facts);
}

static void note_end(struct process *process, const cJSON *end)
{
    enum standing *standing = &process->failure.standing;
    int64_t status = json_get_integer(end, "status");
    bool outlived_error = status == 0 && *standing < DIED;
    bool failed_after_warning = *standing == WARNED && (status > 0 || json_get_flag(end, "aborted"));

    if (outlived_error || failed_after_warning)
        *standing = DOUBTFUL;
}

static void visit(const struct log_record *record, void *context)
{
    struct survey *survey = context;
    size_t index = survey->first_of_file + record->process;
    bool is_new = index == survey->processes.count;

    if (!is_new && !text_matches(record->type, "failure,snapshot,end,memory"))
        return;
    arena_open();

    cJSON *json = tame(parse_record(record));
    if (is_new)
        HEAP_APPEND(survey->processes.items, survey->processes.count,
                    new_process(record, text_equal(record->type, "process") ? json : NULL));

    struct process *process = &survey->processes.items[index];
    process->latest = time_of(json) > process->latest ? time_of(json) : process->latest;
    if (text_equal(record->type, "failure") && json_get(json, "facts"))
        note_failure(process, json);
    else if (text_equal(record->type, "snapshot") && json_get(json, "facts") && process->failures == 0)
        note_surroundings(process, json_get(json, "facts"));
    else if (text_equal(record->type, "end") && json_get(json, "counted"))
        note_end(process, json);
    cJSON_Delete(json);
    arena_close();
}

struct processes survey(struct log_files *files)
{
    struct survey survey = {0};

    progress_begin("reading the logs", files->size);
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].is_skipped)
            continue;
        survey.first_of_file = survey.processes.count;
        files->items[i].is_read_twice = true;
        read_log(&files->items[i], visit, &survey);
        files->failed |= files->items[i].failed;
    }
    progress_clear();
    return survey.processes;
}
