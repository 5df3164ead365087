#include "model/json.h"

#include "base/arena.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef CUDIAG_SYSTEM_CJSON
/* The system's cJSON is shared with the program, so its allocator is not ours to change. */
void json_start(void)
{
}
#else
static void leave_to_arena(void *memory)
{
    (void)memory;
}

void json_start(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = arena_allocate, .free_fn = leave_to_arena});
}
#endif

cJSON *json_text(const char *text)
{
    return cJSON_CreateString(text_valid(text));
}

/* cJSON's own numbers are doubles, which round above 2^53. */
static cJSON *json_number(const char *digits)
{
    return *digits ? cJSON_CreateRaw(digits) : NULL;
}

cJSON *json_integer(int64_t value)
{
    return json_number(text_format("%" PRId64, value));
}

cJSON *json_unsigned(uint64_t value)
{
    return json_number(text_format("%" PRIu64, value));
}

cJSON *json_address(uint64_t address)
{
    return cJSON_CreateString(text_format("0x%" PRIx64, address));
}

cJSON *json_add(cJSON *object, const char *name, cJSON *item)
{
    if (cJSON_AddItemToObject(object, name, item))
        return item;
    cJSON_Delete(item);
    return NULL;
}

cJSON *json_append(cJSON *array, cJSON *item)
{
    if (cJSON_AddItemToArray(array, item))
        return item;
    cJSON_Delete(item);
    return NULL;
}

void json_add_text(cJSON *object, const char *name, const char *text)
{
    if (text && *text)
        json_add(object, name, json_text(text));
}

void json_add_integer(cJSON *object, const char *name, int64_t value)
{
    json_add(object, name, json_integer(value));
}

void json_add_seconds(cJSON *object, const char *name, int64_t nanoseconds)
{
    int64_t microseconds = nanoseconds < 0 ? 0 : nanoseconds / 1000;

    json_add(object, name,
             json_number(text_format("%" PRId64 ".%06" PRId64, microseconds / 1000000, microseconds % 1000000)));
}

void json_add_if_known(cJSON *object, const char *name, int64_t number)
{
    if (number != JSON_UNKNOWN)
        json_add_integer(object, name, number);
}

void json_add_members(cJSON *object, const char *text, const char *names)
{
    cJSON *source = cJSON_Parse(text);

    for (const char *name; (name = text_split(&names, ' '));)
        json_add(object, name, cJSON_DetachItemFromObjectCaseSensitive(source, name));
    cJSON_Delete(source);
}

cJSON *json_record(const char *type)
{
    cJSON *record = cJSON_CreateObject();

    json_add_text(record, "type", type);
    return record;
}

const char *json_finish(cJSON *item)
{
    char *printed = cJSON_PrintUnformatted(item);
    const char *text = printed ? text_printable_json(printed) : "";

    cJSON_free(printed);
    cJSON_Delete(item);
    return text;
}

const cJSON *json_get(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

const char *json_get_text(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(json_get(object, name));

    return text ? text : "";
}

int64_t json_get_integer(const cJSON *object, const char *name)
{
    const cJSON *item = json_get(object, name);

    if (cJSON_IsRaw(item))
        return strtoll(item->valuestring, NULL, 10);
    if (!cJSON_IsNumber(item) || item->valuedouble <= (double)INT64_MIN)
        return JSON_UNKNOWN;
    return item->valuedouble >= (double)INT64_MAX ? INT64_MAX : (int64_t)item->valuedouble;
}

bool json_get_flag(const cJSON *object, const char *name)
{
    return cJSON_IsTrue(json_get(object, name));
}

const char *json_as_text(const cJSON *value)
{
    return cJSON_IsString(value) ? value->valuestring : json_finish(cJSON_Duplicate(value, true));
}
