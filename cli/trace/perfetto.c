/* The Chrome trace format. Its readers sort the events, so each is written as it comes. */
#include "base/text.h"
#include "render/render.h"
#include "trace/forms.h"
#include "trace/wording.h"
#include "verbs.h"

#include <inttypes.h>

#define OPENING "{\"traceEvents\":["

static bool has_begun;

/* The last value of the counter, which is written again only when it changes. */
static struct {
    size_t process;
    int64_t bytes;
} held = {.bytes = JSON_UNKNOWN};

/* Ranks on two hosts may share a pid, so a process goes by its place in the log. */
static cJSON *begin(const struct event *event, const char *phase, const char *name, int64_t time)
{
    cJSON *json = cJSON_CreateObject();

    json_add_text(json, "ph", phase);
    json_add(json, "name", json_text(name));
    json_add_integer(json, "pid", (int64_t)event->process + 1);
    json_add_integer(json, "ts", time);
    if (json_get(event->record, "thread"))
        json_add_integer(json, "tid", json_get_integer(event->record, "thread"));
    return json;
}

static void write_event(cJSON *json)
{
    print("%s\n%s", has_begun ? "," : OPENING, text_valid(json_finish(json)));
    has_begun = true;
}

static void write_with(cJSON *json, const char *name, cJSON *value)
{
    json_add(json_add(json, "args", cJSON_CreateObject()), name, value);
    write_event(json);
}

static void write_call(const struct event *event)
{
    const cJSON *call = event->record;
    const cJSON *given = json_get(call, "args");
    cJSON *json = begin(event, "X", json_get_text(call, "function"), event->time);
    cJSON *arguments =
        json_add(json, "args", cJSON_IsObject(given) ? cJSON_Duplicate(given, true) : cJSON_CreateObject());

    json_add_integer(json, "dur", event->duration);
    json_add_text(json, "cat", json_get_text(call, "library"));
    json_add_text(arguments, "returned", how_it_ended(call));
    json_add_text(arguments, "launched", json_get_text(call, "kernel"));
    write_event(json);
}

static void write_held_memory(const struct event *event)
{
    int64_t bytes = json_get_integer(event->record, "device_bytes");

    if (bytes < 0 || (held.process == event->process && held.bytes == bytes))
        return;
    held.process = event->process;
    held.bytes = bytes;
    write_with(begin(event, "C", "device memory", event->time + event->duration), "held", json_integer(bytes));
}

static void write_free_memory(const struct event *event)
{
    const char *name = text_format("GPU %" PRId64, json_get_integer(event->record, "device"));

    write_with(begin(event, "C", name, event->time), "free", json_integer(json_get_integer(event->record, "free")));
}

static void write_instant(const struct event *event, const char *name)
{
    cJSON *json = begin(event, "i", name, event->time);

    json_add_text(json, "s", "p");
    write_event(json);
}

static void take(const struct event *event)
{
    if (text_equal(event->type, "call")) {
        write_call(event);
        write_held_memory(event);
    } else if (text_equal(event->type, "process")) {
        write_with(begin(event, "M", "process_name", event->time), "name", json_text(process_as_text(event->record)));
    } else if (text_equal(event->type, "memory") && json_get(event->record, "free")) {
        write_free_memory(event);
    } else if (text_equal(event->type, "mark")) {
        write_instant(event, json_get_text(event->record, "text"));
    } else if (text_equal(event->type, "failure")) {
        write_instant(event, render_headline(event->record, false));
    }
}

static void finish(void)
{
    print("%s\n]}\n", has_begun ? "" : OPENING);
    has_begun = false;
    held.bytes = JSON_UNKNOWN;
}

const struct trace_form perfetto_form = {take, finish};
