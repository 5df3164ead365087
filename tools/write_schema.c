/* Prints docs/log.schema.json from the descriptions in core/model. */
#include "base/arena.h"
#include "base/text.h"
#include "model/model.h"

#include <stdio.h>

enum presence {
    OPTIONAL,
    ALWAYS,
    REQUIRED,
    NOT_EMPTY
};
#define WHEN(test) OPTIONAL

static struct json_writer *const out = &(struct json_writer){.is_indented = true};

/* Of the struct that is being described. */
static struct string_list required;
static const char *other_members;

static void text_member(const char *name, const char *text)
{
    if (*text)
        json_write_text(json_member(out, name), text);
}

static void raw_member(const char *name, const char *json)
{
    json_write_raw(json_member(out, name), json);
}

/* Each K_schema gives the members of the schema of a field of kind K. */
#define KIND(kind, members)                                        \
    __attribute__((unused)) static const char *kind##_schema(void) \
    {                                                              \
        return members;                                            \
    }
#define TYPE(name) "\"type\": \"" name "\""
#define REFERENCE(name) "\"$ref\": \"#/$defs/" name "\""

KIND(string, TYPE("string"))
KIND(identifier, TYPE("string") ", \"pattern\": \"^[a-z-]+$\"")
KIND(integer, TYPE("integer"))
KIND(wide_integer, TYPE("integer"))
KIND(any_integer, TYPE("integer"))
KIND(unsigned_integer, TYPE("integer"))
KIND(format, text_format("\"const\": %d", LOG_FORMAT))
KIND(seconds, TYPE("number"))
KIND(address, REFERENCE("address"))
KIND(flag, TYPE("boolean"))
KIND(any_flag, TYPE("boolean"))
KIND(call_value, "\"type\": [\"string\", \"number\", \"array\"]")
KIND(call_argument, "\"type\": [\"string\", \"number\", \"array\", \"null\"]")
KIND(named_string, TYPE("string"))
KIND(named_integer, TYPE("integer"))
KIND(history_entry, "\"oneOf\": [{" REFERENCE("call") "}, {" REFERENCE("history_mark") "}]")

#define ENUM(type, unknown)                                        \
    __attribute__((unused)) static const char *type##_schema(void) \
    {                                                              \
        const char *list = "";
#define WORD(constant, spelling) list = text_join(list, ", ", "\"" spelling "\"");
#define END_ENUM                                \
    return text_format("\"enum\": [%s]", list); \
    }
#include "model/enums.def"

#define LOG_ONLY
#define BEGIN(type, json_name, description) KIND(type, REFERENCE(json_name))
#define FIELD(...)
#define SEQUENCE(...)
#define END_STRUCT(type)
#include "model/fields.def"

static void describe_field(const char *name, const char *schema, enum presence presence, const char *description)
{
    struct json_writer quoted = {0};

    /* A moment and a duration are one kind in C, and a moment is always called "time". */
    if (text_equal(name, "time"))
        schema = REFERENCE("time");
    if (presence == NOT_EMPTY)
        schema = text_format("%s, \"minItems\": 1", schema);
    if (*description) {
        json_write_text(&quoted, description);
        schema = text_format("%s, \"description\": %s", schema, json_written(&quoted));
    }
    raw_member(name, text_format("{%s}", schema));
    if (presence >= REQUIRED)
        *APPEND(string, required) = name;
}

static void begin_struct(const char *name, const char *description)
{
    enum record_type type = record_type_named(name);

    required = (struct string_list){0};
    other_members = NULL;
    json_begin_object(json_member(out, name));
    text_member("type", "object");
    text_member("description", description);
    json_begin_object(json_member(out, "properties"));
    /* A call has no type where it is a part of another record. */
    if (type != RECORD_UNKNOWN)
        describe_field("type", text_format("\"const\": \"%s\"", name), type == RECORD_CALL ? OPTIONAL : REQUIRED, "");
}

static void end_struct(void)
{
    const char *names = "";

    json_end_object(out);
    for (int i = 0; i < required.count; i++)
        names = text_join(names, ", ", text_format("\"%s\"", required.items[i]));
    if (*names)
        raw_member("required", text_format("[%s]", names));
    if (other_members)
        raw_member("additionalProperties", text_format("{%s}", other_members));
    json_end_object(out);
}

static void describe_structs(void)
{
#define array_SCHEMA TYPE("array") ", \"items\": {%s}"
#define object_SCHEMA TYPE("object") ", \"additionalProperties\": {%s}"
#define BEGIN(type, json_name, description) begin_struct(json_name, description);
#define FIELD(kind, type, name, json_name, ...) describe_field(json_name, kind##_schema(), __VA_ARGS__);
#define SEQUENCE(kind, shape, name, json_name, ...) \
    describe_field(json_name, text_format(shape##_SCHEMA, kind##_schema()), __VA_ARGS__);
#define OTHERS(kind) other_members = kind##_schema();
#define END_STRUCT(type) end_struct();
#include "model/fields.def"

    begin_struct("history_mark", "");
    describe_field("mark", string_schema(), REQUIRED, "");
    describe_field("time", seconds_schema(), OPTIONAL, "");
    end_struct();
    raw_member("address", "{" TYPE("string") ", \"pattern\": \"^0x[0-9a-f]+$\"}");
    raw_member("time", "{" TYPE("number") ", \"description\": \"Seconds since 1970.\"}");
}

int main(void)
{
    arena_open();
    json_begin_object(out);
    text_member("$schema", "https://json-schema.org/draft/2020-12/schema");
    text_member("$comment", "Generated from core/model by `make schema`.");
    text_member("title", text_format("One line of a cudiag log, format %d", LOG_FORMAT));
    text_member("description", "Readers skip the record types and members that they don't know. Sizes are in bytes.");
    text_member("type", "object");
    raw_member("required", "[\"type\"]");
    json_begin_array(json_member(out, "allOf"));
#define RECORD(constant, name)                                                      \
    json_write_raw(out, "{\"if\": {\"properties\": {\"type\": {\"const\": \"" #name \
                        "\"}}}, \"then\": {" REFERENCE(#name) "}}");
#include "model/records.def"
    json_end_array(out);
    json_begin_object(json_member(out, "$defs"));
    describe_structs();
    json_end_object(out);
    json_end_object(out);
    return !*json_written(out) || puts(json_written(out)) == EOF;
}
