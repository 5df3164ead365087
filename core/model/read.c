/* From JSON to structs. Each read_K is given a field of kind K that is unknown, and leaves it so if the JSON is
 * missing, of another type or absurd. */
#include "model/model.h"

#include "base/arena.h"
#include "base/text.h"

#include <cJSON.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LIST = 512,
    LONGEST_TEXT = 4 * KIB,
    LONGEST_SEARCH_PATH = 64 * KIB,
    LONGEST_KEY = 128,
    ADDRESS_DIGITS = 16
};

/* Small enough that a whole list of them can be added up. */
#define LARGEST_INTEGER 1000000000000000
#define DIGITS "0123456789"

/* In text that cJSON has accepted, the start of the next number outside a string. */
static const char *next_number(const char *text)
{
    while (*(text += strcspn(text, "\"-" DIGITS)) == '"') {
        for (text++; *text != '"'; text++)
            text += *text == '\\';
        text++;
    }
    return text;
}

/* cJSON's numbers are doubles, which round above 2^53, so each is pointed at its own digits in the text. */
static const char *attach_digits(cJSON *json, const char *text) // NOLINT(misc-no-recursion): cJSON limits the depth
{
    if (cJSON_IsNumber(json)) {
        text = next_number(text);
        json->valuestring = (char *)text;
        json->type |= cJSON_IsReference;
        return text + strspn(text, "+-.eE" DIGITS);
    }
    for (cJSON *child = json->child; child; child = child->next)
        text = attach_digits(child, text);
    return text;
}

static cJSON *parse(const char *text)
{
    cJSON *json = cJSON_Parse(text);

    if (json)
        attach_digits(json, text);
    return json;
}

/* Frees the tree, and says whether what was read from it is whole. */
static bool finish(cJSON *json)
{
    bool is_whole = cJSON_IsObject(json) && arena_allocate(1);

    cJSON_Delete(json);
    return is_whole;
}

static const cJSON *member(const cJSON *json, const char *name)
{
    return cJSON_IsObject(json) ? cJSON_GetObjectItemCaseSensitive(json, name) : NULL;
}

static const char *copy_text(const char *text, size_t longest)
{
    const char *copy = text_slice(text, strnlen(text, longest));

    for (const char *next = copy; *next; next++) {
        if (*next & 0x80)
            return text_valid(copy);
    }
    return copy;
}

static void read_string(const cJSON *json, const char **field)
{
    if (!cJSON_IsString(json))
        return;

    bool is_search_path =
        json->string && (text_equal(json->string, "LD_LIBRARY_PATH") || text_equal(json->string, "library_path"));

    *field = copy_text(json->valuestring, is_search_path ? LONGEST_SEARCH_PATH : LONGEST_TEXT);
}

static struct call_value number_in(const cJSON *json)
{
    bool is_negative = *json->valuestring == '-';
    int saved_errno = errno;
    char *end;

    errno = 0;
    uint64_t bits =
        is_negative ? (uint64_t)strtoll(json->valuestring, &end, 10) : strtoull(json->valuestring, &end, 10);
    bool is_exact = errno == 0 && *end != '.' && *end != 'e' && *end != 'E';

    errno = saved_errno;
    if (!is_exact)
        return FLOAT_VALUE(json->valuedouble);
    return is_negative || bits <= INT64_MAX ? SIGNED_VALUE((int64_t)bits) : UNSIGNED_VALUE(bits);
}

static void read_any_integer(const cJSON *json, struct any_integer *field)
{
    if (cJSON_IsNumber(json))
        *field = call_value_integer(number_in(json));
}

static void read_wide_integer(const cJSON *json, int64_t *field)
{
    struct any_integer number = {0};

    read_any_integer(json, &number);
    if (number.present && number.value >= -LARGEST_INTEGER)
        *field = number.value;
}

/* A call may well ask for an absurd size, and its rule must see that. Nothing that is measured or counted has one. */
static void read_integer(const cJSON *json, int64_t *field)
{
    read_wide_integer(json, field);
    if (*field < 0 || *field > LARGEST_INTEGER)
        *field = UNKNOWN;
}

static void read_unsigned_integer(const cJSON *json, uint64_t *field)
{
    if (!cJSON_IsNumber(json) || json->valuedouble < 0)
        return;

    struct call_value number = number_in(json);

    if (number.kind != VALUE_FLOAT)
        *field = number.bits;
    else
        *field = number.real < (double)UINT64_MAX ? (uint64_t)number.real : UINT64_MAX;
}

/* Logs have whole microseconds, which a double holds to well within a half. */
static void read_seconds(const cJSON *json, int64_t *field)
{
    const int64_t latest = INT64_MAX / SECOND;

    if (cJSON_IsNumber(json) && json->valuedouble >= 0 && json->valuedouble < (double)latest) {
        int64_t whole = (int64_t)json->valuedouble;
        double microseconds = (json->valuedouble - (double)whole) * 1e6;

        *field = whole * SECOND + (int64_t)(2 * microseconds + 1) / 2 * 1000;
    }
}

/* Only as the writer spells one, so that any other text comes back unchanged. */
static bool is_address(const cJSON *json)
{
    if (!cJSON_IsString(json) || !starts_with(json->valuestring, "0x"))
        return false;

    const char *digits = json->valuestring + strlen("0x");
    size_t length = strspn(digits, DIGITS "abcdef");

    return !digits[length] && length > 0 && length <= ADDRESS_DIGITS && (*digits != '0' || length == 1);
}

static void read_address(const cJSON *json, uint64_t *field)
{
    if (is_address(json))
        *field = strtoull(json->valuestring, NULL, 16);
}

static void read_flag(const cJSON *json, bool *field)
{
    *field = cJSON_IsTrue(json);
}

static void read_any_flag(const cJSON *json, struct any_flag *field)
{
    if (cJSON_IsBool(json))
        *field = KNOWN_FLAG(cJSON_IsTrue(json));
}

static struct call_value scalar_in(const cJSON *json)
{
    if (cJSON_IsNumber(json))
        return number_in(json);
    if (is_address(json))
        return ADDRESS_VALUE(strtoull(json->valuestring, NULL, 16));
    if (cJSON_IsString(json))
        return TEXT_VALUE(copy_text(json->valuestring, LONGEST_TEXT));
    return (struct call_value){.kind = cJSON_IsNull(json) ? VALUE_NOT_RECORDED : VALUE_ABSENT};
}

static void read_call_value(const cJSON *json, struct call_value *field)
{
    if (!cJSON_IsArray(json)) {
        *field = scalar_in(json);
        return;
    }

    int count = cJSON_GetArraySize(json) < LONGEST_LIST ? cJSON_GetArraySize(json) : LONGEST_LIST;
    struct call_value *items = arena_allocate(count * sizeof *items);

    *field = (struct call_value){.kind = VALUE_ARRAY, .items = items};
    for (const cJSON *item = json->child; items && field->count < count; item = item->next)
        items[field->count++] = scalar_in(item);
}

#define read_identifier read_string
#define read_format read_integer

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define ENUM(type, unknown)                                      \
    static void read_##type(const cJSON *json, enum type *field) \
    {                                                            \
        if (cJSON_IsString(json))                                \
            *field = type##_named(json->valuestring);            \
    }
#define WORD(constant, spelling)
#define END_ENUM
/* NOLINTEND(bugprone-macro-parentheses) */
#include "model/enums.def"

#define MAP_ITEM(type, kind)                                      \
    static void read_##type(const cJSON *json, struct type *item) \
    {                                                             \
        item->name = copy_text(json->string, LONGEST_KEY);        \
        read_##kind(json, &item->value);                          \
    }
MAP_ITEM(call_argument, call_value)
MAP_ITEM(named_string, string)
MAP_ITEM(named_integer, integer)

static void read_call_record(const cJSON *json, struct call_record *self);

static void read_history_entry(const cJSON *json, struct history_entry *entry)
{
    entry->is_mark = cJSON_IsString(member(json, "mark"));
    read_string(member(json, "mark"), &entry->mark);
    read_call_record(json, &entry->call);
}

#define is_array cJSON_IsArray
#define is_object cJSON_IsObject

#define BEGIN(type, json_name, description)                       \
    static void read_##type(const cJSON *json, struct type *self) \
    {                                                             \
        self->present = cJSON_IsObject(json);                     \
        if (!self->present)                                       \
            return;
#define FIELD(kind, type, name, json_name, ...) read_##kind(member(json, json_name), &self->name);
#define SEQUENCE(kind, shape, name, json_name, ...)                                      \
    self->name.present = is_##shape(member(json, json_name));                            \
    for (const cJSON *item = self->name.present ? member(json, json_name)->child : NULL; \
         item && self->name.count < LONGEST_LIST; item = item->next)                     \
        read_##kind(item, APPEND(kind, self->name));
#define END_STRUCT(type)                                       \
    }                                                          \
    bool type##_from_text(struct type *self, const char *text) \
    {                                                          \
        cJSON *json = parse(text);                             \
                                                               \
        read_##type(json, type##_init(self));                  \
        if (!finish(json))                                     \
            type##_init(self)->present = false;                \
        return self->present;                                  \
    }
#include "model/fields.def"

bool record_from_line(struct any_record *record, const char *line)
{
    cJSON *json = parse(line);
    const char *type = "";

    read_string(member(json, "type"), &type);
    record->type = record_type_named(type);
#define RECORD(constant, name)      \
    if (record->type == (constant)) \
        read_##name##_record(json, name##_record_init(&record->name));
#include "model/records.def"
    if (finish(json))
        return true;
    record->type = RECORD_UNKNOWN;
    return false;
}
