/* Shows what a live process is doing in CUDA, from its region, without stopping it. */
#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/kernels.h"
#include "capture/ledgers.h"
#include "capture/stacks.h"
#include "causes/causes.h"
#include "causes/names.h"
#include "processes.h"
#include "remains/remains.h"
#include "remains/threads.h"
#include "render/render.h"
#include "track/history.h"
#include "track/objects.h"
#include "verbs.h"

#include <inttypes.h>
#include <stdlib.h>

static const char help[] =
    "Usage: cudiag peek PID\n"
    "\n"
    "Shows each thread's CUDA call in flight and for how long, the kernels that are not known to have finished,\n"
    "the last calls, and device memory by owner. The process must be yours, on this machine, with libcudiag.so\n"
    "preloaded. It is not stopped. For a launcher or a shell, it shows the CUDA processes under it.\n";

enum {
    CALLS_SHOWN = 8,
    KERNELS_SHOWN = 6,
    MOST_GENERATIONS = 32
};

static const char *duration(int64_t nanoseconds)
{
    int64_t seconds = nanoseconds / SECOND;

    if (seconds < 120)
        return text_format("%.1f s", nanoseconds > 0 ? (double)nanoseconds / SECOND : 0);
    return text_format("%" PRId64 " h %" PRId64 " min %" PRId64 " s", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static void show(const char **label, const char *text)
{
    print("%s", render_line(*label, text));
    *label = "";
}

static void show_last_calls(const struct thread *thread)
{
    const cJSON *history = describe_last_calls(thread, CALL_RING);
    const char *label = "last";
    int outermost = 0;

    JSON_EACH (call, history)
        outermost += json_get_integer(call, "depth") <= 0 && !json_get(call, "unfinished");
    JSON_EACH (call, history) {
        if (json_get_integer(call, "depth") > 0 || json_get(call, "unfinished") || outermost-- > CALLS_SHOWN)
            continue;
        if (json_get(call, "mark"))
            show(&label, text_format("mark: %s", json_get_text(call, "mark")));
        else
            show(&label, render_call(call));
    }
}

static void show_thread(const struct thread *thread)
{
    int64_t now = clock_now(CLOCK_REALTIME);
    const struct call *outermost = open_call(thread, 0);
    const char *label = "call";

    if (!thread_is_in_call(thread)) {
        print("\nthread %d is not in a CUDA call\n", thread->id);
    } else {
        print("\nthread %d has been in %s for %s\n", thread->id, function_for_people(api_name(outermost->function)),
              duration(now - outermost->time));
        JSON_EACH (call, describe_calls_in_flight(thread))
            show(&label,
                 text_format("%*s%s", 2 * (int)(json_get_integer(call, "depth") % MOST_DEPTH), "", render_call(call)));
        label = "at";
        show(&label, native_place(describe_code_address(outermost->return_address)));
    }
    show_last_calls(thread);
}

static void show_kernels(void)
{
    const cJSON *launched = json_get(describe_unfinished_kernels(NO_DEVICE), "launched");
    const char *label = "kernel";
    int shown = 0;

    if (cJSON_GetArraySize(launched) > 0)
        print("\nlaunched, and not yet waited for; the latest first\n");
    JSON_EACH (kernel, launched) {
        if (shown++ < KERNELS_SHOWN)
            show(&label,
                 json_get_flag(kernel, "is_graph") ? "a graph" : kernel_for_people(json_get_text(kernel, "name")));
    }
    if (shown > KERNELS_SHOWN)
        show(&label, text_format("and %d more", shown - KERNELS_SHOWN));
}

static void show_memory(void)
{
    const cJSON *owners = describe_owners(region->accounts, region->account_count);

    print("\n%s\n", cJSON_GetArraySize(owners) > 0 ? "memory by owner" : "no memory is allocated");
    JSON_EACH (owner, owners) {
        const char *label = json_get(owner, "device") ? text_format("GPU %" PRId64, json_get_integer(owner, "device"))
                                                      : json_get_text(owner, "kind");

        show(&label, text_format("%10s  %s", text_bytes(json_get_integer(owner, "bytes")),
                                 owner_title(json_get_text(owner, "path"))));
    }
}

static void show_process(int pid)
{
    print("process %d%s\n", pid, object_count() ? text_format(": %s", text_printable(object_number(0)->path)) : "");
    if (region->mark[0])
        print("%s", render_line("after", region->mark));
    if (region->log_path[0])
        print("%s", render_line("log", region->log_path));
    /* Those in a call come first. */
    for (int in_call = 1; in_call >= 0; in_call--) {
        for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
            if (thread->taken && thread_is_in_call(thread) == in_call)
                show_thread(thread);
        }
    }
    show_kernels();
    show_memory();
}

static int show_one(int pid)
{
    const char *excuse = remains_adopt_process(pid);

    if (excuse) {
        complain("process %d: %s", pid, excuse);
        return EXIT_TROUBLE;
    }
    show_process(pid);
    return EXIT_FINE;
}

struct family {
    int ancestor;
    int shown;
    int code;
};

static void show_if_descendant(const char *name, void *context)
{
    struct family *family = context;
    int pid = (int)strtol(name, NULL, 10);
    int above = pid;

    for (int i = 0; i < MOST_GENERATIONS && above > 0 && above != family->ancestor; i++)
        above = process_state(above).parent;
    if (above != family->ancestor || !remains_are_in(pid))
        return;
    print("%s", family->shown++ ? "\n\n" : "");
    family->code |= show_one(pid);
    /* A job may have hundreds. */
    arena_close();
    arena_open();
}

static int peek_at(int count, char **words)
{
    char *end;

    take_no_options(count, words);
    if (optind != count - 1)
        usage_error("one process id is needed");

    long pid = strtol(words[optind], &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        usage_error("'%s' is not a process id", words[optind]);

    struct family family = {.ancestor = (int)pid};
    arena_open();
    if (!remains_are_in(family.ancestor))
        list_directory("/proc", show_if_descendant, &family);
    return family.shown ? family.code : show_one(family.ancestor);
}

const struct verb peek_verb = {help, peek_at};
