#include "run/autopsy.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/calls.h"
#include "capture/incident.h"
#include "capture/kernels.h"
#include "capture/ledgers.h"
#include "capture/machine.h"
#include "capture/particulars.h"
#include "causes/diagnose.h"
#include "host/environment.h"
#include "host/identity.h"
#include "log/log_file.h"
#include "logs/tame.h"
#include "output/stderr.h"
#include "remains/remains.h"
#include "remains/threads.h"
#include "render/render.h"
#include "signals.h"
#include "support/settings.h"
#include "support/signals.h"
#include "track/box.h"
#include "track/history.h"
#include "track/loads.h"
#include "track/region.h"
#include "verbs.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_SECONDS = 20,
    LONGEST_OVERTIME = 300 /* seconds from Slurm's limit until its signals have ended a job */
};

static const char *signal_name(int number)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP), NAMED(SIGABRT),
        NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1), NAMED(SIGSEGV), NAMED(SIGUSR2),
        NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS),
    };

    if (number <= 0)
        return NULL;
    return (size_t)number < COUNT(names) && names[number] ? names[number] : text_format("signal %d", number);
}

/* The variable is the end as it was when we started. A job that runs long past that has been given more time. */
static int64_t seconds_to_limit(void)
{
    const char *limit = variable("SLURM_JOB_END_TIME");
    int64_t end = limit ? strtoll(limit, NULL, 10) : 0;
    int64_t now = clock_now(CLOCK_REALTIME) / SECOND;

    if (end < now - LONGEST_OVERTIME)
        return JSON_UNKNOWN;
    return end > now ? end - now : 0;
}

static cJSON *describe_death(const struct death *death)
{
    cJSON *described = cJSON_CreateObject();

    json_add_text(described, "signal", signal_name(death->signal));
    json_add(described, "whole_job", cJSON_CreateBool(death->whole_job));
    if (death->is_foreseen)
        json_add(described, "is_foreseen", cJSON_CreateTrue());
    json_add_text(described, "memory_killer", death->memory_killer);
    json_add_if_known(described, "seconds_to_limit", seconds_to_limit());
    json_add(described, "threads", describe_threads());
    return described;
}

static void add_call_in_flight(cJSON *facts, const struct thread *thread)
{
    const struct call *call = open_call(thread, 0);
    cJSON *inside = json_add(facts, "inside", cJSON_CreateArray());

    if (!thread_is_in_call(thread))
        return;
    json_add(facts, "call", describe_call(cJSON_CreateObject(), call, thread->id, false));
    for (int i = 0; i < thread->inside_count; i++)
        json_append(inside, describe_call(cJSON_CreateObject(), &thread->inside[i], thread->id, false));
    describe_particulars(facts, thread, call, true);
    json_add(facts, "stack",
             describe_stacks(&(struct stacks){.native_count = 1, .native = {(void *)call->return_address}}));
}

static void add_remains(cJSON *facts, const struct death *death)
{
    const struct thread *thread = foremost_thread();

    json_add_text(facts, "occasion", "death");
    json_add(facts, "death", describe_death(death));
    add_call_in_flight(facts, thread);
    if (thread->device != NO_DEVICE)
        json_add_integer(facts, "device", thread->device);
    json_add_text(facts, "mark", region->mark);
    json_add(facts, "owners", describe_owners(region->accounts, region->account_count));
    json_add(facts, "kernels", describe_unfinished_kernels(thread->device));

    struct snapshot snapshot;
    describe_failed_loads(&snapshot_init(&snapshot)->failed_loads);
    capture_installation(&snapshot, 0);
    json_add_members(facts, snapshot_to_text(&snapshot), "libraries copies failed_loads frameworks");
    json_add(facts, "history", describe_last_calls(thread, HISTORY_LENGTH));

    cJSON *missing = json_add(facts, "missing", cJSON_CreateObject());
    json_add_text(missing, "nvml", "the process's memory had been given back");
    json_add_text(missing, "stack", "only the caller of a call in flight outlives the process");
}

static void describe_log(struct log_setup *setup, const void *fixed_facts)
{
    process_record_from_text(&setup->process, json_as_text(json_get(fixed_facts, "process")));
    setup->chosen_folder = json_get_text(fixed_facts, "folder");
    setup->starting_folder = starting_folder();
    setup->temporary_folder = variable("TMPDIR");
}

static void publish_death(struct log_file *log, cJSON *facts, bool aloud)
{
    cJSON *parsed = cJSON_Parse(json_finish(facts));
    cJSON *record = json_record("failure");

    json_add_text(record, "severity", "error");
    json_add_seconds(record, "time", clock_now(CLOCK_REALTIME));
    json_add(record, "call", cJSON_Duplicate(json_get(parsed, "call"), true));
    json_add(record, "causes", diagnose_json(parsed));
    json_add(record, "facts", parsed);

    const char *line = json_as_text(record);
    log_file_write_anywhere(log, line);

    struct log_setup setup;
    describe_log(&setup, log->context);

    struct style style = {wants_colour(STDERR_FILENO), rank_and_host(&setup.process),
                          log_file_location(log, origin.directory)};
    if (aloud)
        stderr_print(settings()->stderr_style == STDERR_JSON ? text_format("%s\n", line)
                                                             : render_failure(record, &style));
}

static void examine(int box_file, int seat, const struct death *death, int answer)
{
    const char *excuse = remains_adopt(box_file, box_offset(seat));
    cJSON *fixed_facts = excuse ? NULL : tame(cJSON_Parse(region->fixed_facts));
    cJSON *facts = cJSON_DetachItemFromObject(fixed_facts, "facts");

    /* A process that has only tried to load a library has no history. */
    if (!excuse && !region->fixed_facts[0])
        return;
    if (!facts || !foremost_thread() || region->object_count == 0) {
        if (!death->is_foreseen)
            complain("a process died on a signal, but %s", excuse ? excuse : "its record is damaged");
        return;
    }
    /* An abort is how many programs pass on an error, and that has been told. */
    if (region->has_printed && (death->signal == SIGABRT || death->is_foreseen))
        return;
    text_copy(origin.library_path, sizeof origin.library_path, json_get_text(fixed_facts, "library_path"));

    struct log_file log = {.describe = describe_log, .context = fixed_facts, .error_text = error_text};
    /* The process wrote these members empty, and they are filled in here. */
    for (const char *
             names = "occasion inside has_context owners libraries copies failed_loads frameworks history missing",
            *name;
         (name = text_split(&names, ' '));)
        cJSON_DeleteItemFromObject(facts, name);
    if (!death->is_foreseen)
        log_file_adopt(&log, region->log_path);
    add_remains(facts, death);
    publish_death(&log, facts, !death->is_foreseen);
    write_quietly(answer, log.path, strlen(log.path));
}

void autopsy(int box_file, int seat, const struct death *death, char *log, size_t size)
{
    int answer[2];
    int status = 0;

    if (pipe2(answer, O_CLOEXEC) != 0)
        return;

    pid_t examiner = fork();
    if (examiner == 0) {
        signal_allow(SIGALRM);
        alarm(MOST_SECONDS);
        arena_open();
        examine(box_file, seat, death, answer[1]);
        _exit(0);
    }
    close(answer[1]);

    ssize_t length = read(answer[0], log, size - 1);
    log[length > 0 ? length : 0] = '\0';
    close(answer[0]);
    if (examiner < 0 || waitpid(examiner, &status, 0) < 0 || status != 0)
        complain("a process died on a signal, but its record could not be read");
}
