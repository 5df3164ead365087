/* The records of a log as structs. The .def files list their fields, and fields.def explains how to add one.
 * Texts are never NULL. Texts and lists are not copied: they live in the arena, or wherever their producer has them. */
#pragma once

#include "model/json_writer.h"
#include "model/values.h"

#define LOG_FORMAT 1

/* Each enum has E_name, which is "" for the unknown value, and E_named, its inverse. */
#define ENUM(type, unknown) \
    enum type {             \
        unknown,
#define WORD(constant, spelling) constant,
#define END_ENUM \
    }            \
    ;
#include "model/enums.def"
#undef ENUM
#undef WORD
#undef END_ENUM

#define ENUM(type, unknown)                   \
    const char *type##_name(enum type value); \
    enum type type##_named(const char *name);
#define WORD(constant, spelling)
#define END_ENUM
#include "model/enums.def"
#undef ENUM
#undef WORD
#undef END_ENUM

/* Each struct has a `present` flag before its fields, and a list type. The history holds calls and marks. */
#define BEGIN(type, json_name, description) \
    struct type {                           \
        bool present;
#define FIELD(kind, type, name, ...) type name;
#define SEQUENCE(kind, shape, name, ...) struct kind##_list name;
#define END_STRUCT(type) \
    }                    \
    ;                    \
    DECLARE_LIST(type, struct type);
#define AFTER_CALL                                              \
    struct history_entry {                                      \
        bool is_mark;                                           \
        const char *mark;                                       \
        struct call_record call; /* of a mark, only the time */ \
    };                                                          \
    DECLARE_LIST(history_entry, struct history_entry);
#include "model/fields.def"

/* Each struct S has these:
 *     S_init       makes it present, with every field unknown, and returns it
 *     S_write      writes it as a JSON object
 *     S_to_text    that object as one line in the arena; "" if memory ran out at any time since the arena was opened
 *     S_from_text  the inverse; false, with every field unknown, if the text is no object or memory ran out
 * The last two are also how a struct outlives its arena. Reading skips members that are unknown or of the wrong type,
 * and keeps 512 items of a list, 4 KiB of a text, 64 KiB of a search path and 128 bytes of a name. */
#define BEGIN(type, json_name, description)                                 \
    struct type *type##_init(struct type *self);                            \
    void type##_write(struct json_writer *writer, const struct type *self); \
    const char *type##_to_text(const struct type *self);                    \
    bool type##_from_text(struct type *self, const char *text);
#define FIELD(...)
#define SEQUENCE(...)
#define END_STRUCT(type)
#include "model/fields.def"

enum record_type {
    RECORD_UNKNOWN,
#define RECORD(constant, name) constant,
#include "model/records.def"
#undef RECORD
};

struct any_record {
    enum record_type type;
    union {
#define RECORD(constant, name) struct name##_record name;
#include "model/records.def"
#undef RECORD
    };
};

/* Each record R has R_to_line, which is R_to_text with "type" as the first member. Neither ends in a newline. */
#define RECORD(constant, name) const char *name##_record_to_line(const struct name##_record *self);
#include "model/records.def"
#undef RECORD

enum record_type record_type_named(const char *name);

/* "" for a record of unknown type. */
const char *record_to_line(const struct any_record *record);

/* False if the line is no JSON object or memory ran out. A type that is new to us reads as RECORD_UNKNOWN. */
bool record_from_line(struct any_record *record, const char *line);

/* Not present if `line` is NULL or no object. */
struct logged_record logged_record_from_line(const char *line);

/* Of a failure or a snapshot: its history, and why each fact could not be had. */
struct logged_record_list logged_history(const struct logged_record *record);
struct named_string_list logged_missing_facts(const struct logged_record *record);

void json_write_call_value(struct json_writer *writer, const struct call_value *value);
