/* A call is logged when it returns, so a thread's inner calls wait here for the call that made them. */
#include "base/text.h"
#include "heap.h"
#include "render/render.h"
#include "trace/forms.h"
#include "trace/wording.h"
#include "verbs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WAITING_BYTES = 32 * MIB,
    MOST_WAITING_THREADS = 1024,
    LONGEST_LIST = 4 * KIB,
    DEEPEST = 32
};

struct line {
    int64_t time;
    int depth;
    char *text;
};

/* Its lines are in the order of printing. */
struct thread {
    size_t process;
    int64_t id;
    struct line *lines;
    size_t count;
};

static struct {
    struct thread threads[MOST_WAITING_THREADS];
    size_t thread_count;
    size_t waiting_bytes;
    int64_t registrations;
    int64_t start;
    size_t process; /* of the last line */
} page;

static void print_line(size_t process, int64_t thread, int64_t time, int depth, const char *text)
{
    if (process != page.process)
        print("-- process %zu\n", process + 1);
    page.process = process;
    page.start = page.start ? page.start : time;
    if (time)
        print("%11.6f ", (double)(time - page.start) / 1e6);
    else
        print("%11s ", "");
    if (thread >= 0)
        print("%7" PRId64 "  %*s%s\n", thread, 2 * depth, "", text);
    else
        print("%7s  %*s%s\n", "", 2 * depth, "", text);
}

static void release(struct thread *thread)
{
    int depth = -1;

    for (struct line *line = thread->lines; line < thread->lines + thread->count; line++) {
        if (line->depth > depth + 1)
            print_line(thread->process, thread->id, 0, line->depth - 1, "(inside a call that is not shown here)");
        print_line(thread->process, thread->id, line->time, line->depth, line->text);
        depth = line->depth;
        page.waiting_bytes -= sizeof *line + strlen(line->text);
        free(line->text);
    }
    free(thread->lines);
    *thread = page.threads[--page.thread_count];
}

static void release_all(void)
{
    while (page.thread_count > 0)
        release(page.threads);
}

/* NULL if none of its lines is waiting. */
static struct thread *waiting_thread(const struct event *event)
{
    int64_t id = json_get_integer(event->record, "thread");

    for (struct thread *thread = page.threads; thread < page.threads + page.thread_count; thread++) {
        if (thread->process == event->process && thread->id == id)
            return thread;
    }
    return NULL;
}

static struct thread *thread_of(const struct event *event)
{
    struct thread *thread = waiting_thread(event);

    if (thread)
        return thread;
    if (page.thread_count == MOST_WAITING_THREADS)
        release_all();
    thread = &page.threads[page.thread_count++];
    *thread = (struct thread){.process = event->process, .id = json_get_integer(event->record, "thread")};
    return thread;
}

static const char *call_as_text(const struct event *event)
{
    const cJSON *call = event->record;
    const char *text = "";

    JSON_EACH (argument, json_get(call, "args")) {
        if (argument->string && strlen(text) < LONGEST_LIST)
            text = text_join(text, ", ", render_argument(argument));
    }
    text = text_format("%s(%s)", json_get_text(call, "function"), text);
    if (*how_it_ended(call) && json_get_integer(call, "status") != 0)
        text = text_format("%s = %s", text, how_it_ended(call));
    if (json_get(call, "created"))
        text = text_format("%s -> %s", text, json_get_text(call, "created"));
    if (json_get(call, "kernel"))
        text = text_format("%s [%s]", text, json_get_text(call, "kernel"));
    return text_printable(text_format("%s <%s>", text, duration_as_text(event->duration)));
}

/* A framework registers tens of thousands of kernels as it loads. One that made calls of its own is worth a line. */
static bool is_mere_registration(const struct event *event)
{
    if (!text_matches(json_get_text(event->record, "function"), "__cudaRegister*,__cudaUnregister*"))
        return false;

    const struct thread *thread = waiting_thread(event);
    return !thread || thread->lines[thread->count - 1].time < event->time;
}

/* A trace of some functions only may lack the call that made the waiting ones, so depth alone does not decide. */
static void take_call(const struct event *event)
{
    int64_t depth = json_get_integer(event->record, "depth");
    const char *text = call_as_text(event);
    struct line line = {event->time,
                        depth < 0         ? 0
                        : depth > DEEPEST ? DEEPEST
                                          : (int)depth,
                        heap_copy(text, strlen(text))};
    struct thread *thread = thread_of(event);
    size_t place = thread->count;

    while (place > 0 && thread->lines[place - 1].depth > line.depth && thread->lines[place - 1].time >= line.time)
        place--;
    HEAP_APPEND(thread->lines, thread->count, line);
    memmove(&thread->lines[place + 1], &thread->lines[place], (thread->count - 1 - place) * sizeof line);
    thread->lines[place] = line;
    page.waiting_bytes += sizeof line + strlen(text);
    if (line.depth == 0)
        release(thread);
    if (page.waiting_bytes > MOST_WAITING_BYTES)
        release_all();
}

static const char *memory_as_text(const cJSON *record)
{
    const char *list = "";

    if (json_get(record, "free"))
        list = text_format("GPU %" PRId64 " has %s free of %s", json_get_integer(record, "device"),
                           text_bytes(json_get_integer(record, "free")), text_bytes(json_get_integer(record, "total")));
    JSON_EACH (owner, json_get(record, "owners")) {
        const char *kind = json_get_text(owner, "kind");

        if (strlen(list) < LONGEST_LIST)
            list = text_join(list, "; ",
                             text_format("%s holds %s%s%s", base_name(json_get_text(owner, "path")),
                                         text_bytes(json_get_integer(owner, "bytes")), *kind ? " " : "", kind));
    }
    return *list ? text_format("memory: %s", list) : NULL;
}

/* NULL for a record that has no line. */
static const char *note_of(const struct event *event)
{
    if (text_equal(event->type, "memory"))
        return memory_as_text(event->record);
    if (text_equal(event->type, "mark"))
        return text_format("mark: %s", json_get_text(event->record, "text"));
    if (text_equal(event->type, "failure"))
        return render_headline(event->record, false);
    if (text_equal(event->type, "trace_limit"))
        return "the trace stops here, at its limit";
    return NULL;
}

static void take(const struct event *event)
{
    const char *note = note_of(event);

    if (is_mere_registration(event)) {
        page.registrations++;
    } else if (text_equal(event->type, "call")) {
        take_call(event);
    } else if (text_equal(event->type, "process")) {
        print("-- process %zu: %s\n", event->process + 1, text_printable(process_as_text(event->record)));
        page.process = event->process;
    } else if (note) {
        print_line(event->process, json_get_integer(event->record, "thread"), event->time, 0,
                   text_format("-- %s", text_printable(note)));
    }
}

static void finish(void)
{
    release_all();
    if (page.registrations)
        print("-- not shown: %" PRId64 " calls of __cudaRegister* and __cudaUnregister*\n", page.registrations);
    page.registrations = page.start = 0;
    page.process = 0;
}

const struct trace_form nested_form = {take, finish};
