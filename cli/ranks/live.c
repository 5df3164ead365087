#include "ranks/live.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "causes/diagnose.h"
#include "command/heap.h"
#include "command/processes.h"
#include "host/libraries.h"
#include "host/packages.h"
#include "host/sources.h"
#include "ranks/verdict.h"
#include "region/hang.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int open_memory_of(int pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/mem", living_thread_of(pid));
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* A process leaves a context only under `cudiag run`. */
static void make_up_context(struct process_context *context, int pid, const struct region *copy)
{
    char folder[PATH_MAX] = "";

    process_record_init(&process_context_init(context)->process);
    snapshot_init(&context->facts);
    if (readlink(text_format("/proc/%d/cwd", living_thread_of(pid)), folder, sizeof folder - 1) > 0)
        context->facts.starting_folder = text_format("%s", folder);
    context->started = copy->progress.started;
}

struct live_rank live_rank_read(int pid, const struct region *copy, int memory, enum run_state state)
{
    struct process_context context;
    struct snapshot *facts = &context.facts;

    arena_open();
    if (!process_context_from_text(&context, copy->fixed_facts) || !facts->present)
        make_up_context(&context, pid, copy);

    struct process_image process = {.objects = region_objects(copy), .library_path = context.library_path};
    snapshot_add_hang(facts, &(struct region_reader){.region = copy}, memory);
    facts->progress.state = state;
    if (state == RUN_EXITED || state == RUN_DIED)
        facts->progress.waited = UNKNOWN;
    if (copy->object_count > 0) {
        describe_libraries(facts, &process, 0);
        describe_frameworks(&facts->frameworks, &process);
    }
    describe_sources(facts, context.started, !context.omits_source,
                     read_file(text_format("/proc/%d/maps", living_thread_of(pid)), MIB, NULL));

    const char *text = process_context_to_text(&context);
    struct live_rank rank = {pid, heap_copy(text, strlen(text)), member_of(facts)};
    arena_close();
    return rank;
}

static const struct live_rank *rank_of(const struct live_rank *ranks, size_t count, const struct member *member)
{
    for (size_t i = 0; i < count; i++) {
        if (ranks[i].member == member)
            return &ranks[i];
    }
    return NULL;
}

const struct live_rank *judge_live_ranks(const struct live_rank *ranks, size_t count, int64_t shortest_wait,
                                         struct failure_record *failure)
{
    const struct live_rank *longest = ranks;
    struct member **members = NULL;
    size_t member_count = 0;

    for (const struct live_rank *rank = ranks; rank < ranks + count; rank++) {
        HEAP_APPEND(members, member_count, rank->member); /* NOLINT(bugprone-sizeof-expression) */
        longest = rank->member->waited > longest->member->waited ? rank : longest;
    }

    struct verdict verdict = compare_ranks(members, count, false);
    free(members);
    if (count == 0 || !longest->member->waited || longest->member->waited < shortest_wait)
        return NULL;

    const struct live_rank *odd = rank_of(ranks, count, verdict.odd.member);
    const struct live_rank *waiting = rank_of(ranks, count, verdict.waiting.member);
    const struct live_rank *subject = odd ? odd : waiting ? waiting : longest;
    struct process_context context;

    process_context_from_text(&context, subject->context);
    failure_record_init(failure)->facts = context.facts;
    if (waiting) {
        process_context_from_text(&context, waiting->context);
        verdict_describe(&verdict, odd ? &failure->facts.progress : NULL, &context.facts.progress);
        failure->facts.comparison = verdict.comparison;
    }
    failure->severity = SEVERITY_WARNING;
    failure->time = clock_now(CLOCK_REALTIME);
    diagnose(&failure->facts, &failure->causes);
    return subject;
}
