/* Shows what a live process is doing in CUDA, from its region, without stopping it. */
#include "command/verb.h"
#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "causes/common/names.h"
#include "causes/common/titles.h"
#include "command/processes.h"
#include "peek/attach.h"
#include "region/calls.h"
#include "region/describe.h"
#include "region/threads.h"
#include "render/render.h"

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

static bool is_finished_and_outermost(const struct history_entry *entry)
{
    return entry->call.depth <= 0 && !entry->call.unfinished;
}

static void show_last_calls(const struct region_reader *reader, const struct thread *thread)
{
    struct call calls[CALL_RING];
    struct history_entry_list history = {0};
    const char *label = "last";
    int left = 0;

    describe_history(&history, reader, calls, history_copy(thread, calls, CALL_RING), thread->id);
    EACH (entry, history)
        left += is_finished_and_outermost(entry);
    EACH (entry, history) {
        if (is_finished_and_outermost(entry) && left-- <= CALLS_SHOWN)
            show(&label, entry->is_mark ? text_format("mark: %s", entry->mark) : render_call(&entry->call));
    }
}

static void show_calls_in_flight(const struct region_reader *reader, const struct thread *thread)
{
    const struct call *outermost = open_call(thread, 0);
    struct call_record_list calls = {0};
    struct native_frame place;
    const char *label = "call";

    print("\nthread %d has been in %s for %s\n", thread->id, function_for_people(api_name(outermost->function)),
          duration(clock_now(CLOCK_REALTIME) - outermost->time));
    describe_calls_in_flight(&calls, reader, thread);
    EACH (call, calls)
        show(&label, text_format("%*s%s", 2 * (int)(call->depth % MOST_DEPTH), "", render_call(call)));
    describe_code_address(&place, reader, outermost->return_address);
    print("%s", render_line("at", native_place(&place)));
}

static void show_kernels(const struct region_reader *reader)
{
    struct unfinished_kernels kernels;
    const char *label = "kernel";
    int shown = 0;

    describe_unfinished_kernels(&kernels, reader, NO_DEVICE);
    if (kernels.launched.count > 0)
        print("\nlaunched, and not yet waited for; the latest first\n");
    EACH (kernel, kernels.launched) {
        if (shown++ < KERNELS_SHOWN)
            show(&label, kernel->is_graph ? "a graph" : kernel_for_people(kernel->name));
    }
    if (shown > KERNELS_SHOWN)
        show(&label, text_format("and %d more", shown - KERNELS_SHOWN));
}

static void show_memory(const struct region *region)
{
    struct memory_owner_list owners = {0};

    describe_owners(&owners, region, region->accounts, region->account_count);
    print("\n%s\n", owners.count > 0 ? "memory by owner" : "no memory is allocated");
    EACH (owner, owners) {
        const char *label =
            owner->device != UNKNOWN ? text_format("GPU %" PRId64, owner->device) : allocation_kind_name(owner->kind);

        show(&label, text_format("%10s  %s", text_bytes(owner->bytes), owner_title(owner->path)));
    }
}

static void show_process(int pid, const struct region *region)
{
    const struct region_reader reader = {.region = region};

    print("process %d%s\n", pid,
          region->object_count ? text_format(": %s", text_printable(region->names + region->objects[0].path)) : "");
    if (region->mark[0])
        print("%s", render_line("after", region->mark));
    if (region->log_path[0])
        print("%s", render_line("log", region->log_path));
    /* Those in a call come first. */
    for (int in_call = 1; in_call >= 0; in_call--) {
        for (const struct thread *thread = region->threads; thread < region->threads + region->threads_used; thread++) {
            if (!thread->taken || thread_is_in_call(thread) != in_call)
                continue;
            if (in_call)
                show_calls_in_flight(&reader, thread);
            else
                print("\nthread %d is not in a CUDA call\n", thread->id);
            show_last_calls(&reader, thread);
        }
    }
    show_kernels(&reader);
    show_memory(region);
}

static int show_one(int pid)
{
    const char *error;
    struct region *region = region_copy_of_process(pid, &error);

    if (!region) {
        complain("process %d: %s", pid, error);
        return EXIT_TROUBLE;
    }
    show_process(pid, region);
    region_free_copy(region);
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
    if (above != family->ancestor || !process_has_region(pid))
        return;
    print("%s", family->shown++ ? "\n\n" : "");
    family->code |= show_one(pid);
    /* A job may have hundreds. */
    arena_close();
    arena_open();
}

static int peek_at(int count, char **arguments)
{
    char *end;

    take_no_options(count, arguments);
    if (optind != count - 1)
        usage_error("one process id is needed");

    long pid = strtol(arguments[optind], &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        usage_error("'%s' is not a process id", arguments[optind]);

    struct family family = {.ancestor = (int)pid};
    arena_open();
    if (!process_has_region(family.ancestor))
        list_directory("/proc", show_if_descendant, &family);
    return family.shown ? family.code : show_one(family.ancestor);
}

const struct verb peek_verb = {help, peek_at};
