/* From structs to JSON. For each kind K of field, has_K says whether it is known, and K_write writes it. */
#include "model/model.h"

#include "base/text.h"

#include <inttypes.h>

#define OPTIONAL false
#define ALWAYS true
#define REQUIRED true
#define NOT_EMPTY true
#define WHEN(test) (self->test) // NOLINT(bugprone-macro-parentheses)

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define KIND(kind, type, is_known, write_function, written)                 \
    static inline bool has_##kind(type const *field)                        \
    {                                                                       \
        return is_known;                                                    \
    }                                                                       \
    static void kind##_write(struct json_writer *writer, type const *field) \
    {                                                                       \
        write_function(writer, written);                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

void json_write_call_value(struct json_writer *writer, const struct call_value *value) // NOLINT(misc-no-recursion)
{
    switch (value->kind) {
    case VALUE_TEXT:
        json_write_text(writer, value->text);
        break;
    case VALUE_SIGNED:
        json_write_integer(writer, value->integer);
        break;
    case VALUE_UNSIGNED:
        json_write_unsigned(writer, value->bits);
        break;
    case VALUE_FLOAT:
        json_write_float(writer, value->real);
        break;
    case VALUE_ADDRESS:
        json_write_address(writer, value->bits);
        break;
    case VALUE_ARRAY:
        json_begin_array(writer);
        EACH (item, *value)
            json_write_call_value(writer, item);
        json_end_array(writer);
        break;
    default:
        json_write_raw(writer, "null");
    }
}

const char *call_value_text(struct call_value value)
{
    struct json_writer writer = {0};

    if (value.kind == VALUE_TEXT)
        return value.text;
    if (value.kind == VALUE_ADDRESS)
        return text_format("0x%" PRIx64, value.bits);
    if (value.kind != VALUE_ABSENT)
        json_write_call_value(&writer, &value);
    return json_written(&writer);
}

/* Many producers pass on what a lookup gave them, so NULL is taken for an empty text. */
KIND(string, const char *, *field &&**field, json_write_text, *field ? *field : "")
KIND(identifier, const char *, has_string(field), string_write, field)
KIND(uncut_string, const char *, has_string(field), string_write, field)
KIND(logged_record, struct logged_record, field->typed, json_write_raw, field->typed ? field->json : "null")
KIND(integer, int64_t, *field != UNKNOWN, json_write_integer, *field)
KIND(wide_integer, int64_t, *field != UNKNOWN, json_write_integer, *field)
KIND(format, int64_t, *field != UNKNOWN, json_write_integer, *field)
KIND(seconds, int64_t, *field != UNKNOWN, json_write_seconds, *field)
KIND(any_integer, struct any_integer, field->present, json_write_integer, field->value)
KIND(unsigned_integer, uint64_t, *field != 0, json_write_unsigned, *field)
KIND(address, uint64_t, *field != 0, json_write_address, *field)
KIND(flag, bool, *field, json_write_flag, *field)
KIND(any_flag, struct any_flag, field->present, json_write_flag, field->value)
KIND(call_value, struct call_value, field->kind != VALUE_ABSENT, json_write_call_value, field)

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define ENUM(type, unknown) KIND(type, enum type, *field != (unknown), json_write_text, type##_name(*field))
#define WORD(constant, spelling)
#define END_ENUM
/* NOLINTEND(bugprone-macro-parentheses) */
#include "model/enums.def"

#define json_begin_uncut_array json_begin_array
#define json_end_uncut_array json_end_array
#define call_argument_write(writer, item) call_value_write(json_member(writer, (item)->name), &(item)->value)
#define named_string_write(writer, item) string_write(json_member(writer, (item)->name), &(item)->value)
#define named_integer_write(writer, item) integer_write(json_member(writer, (item)->name), &(item)->value)

static void history_entry_write(struct json_writer *writer, const struct history_entry *entry)
{
    if (!entry->is_mark) {
        call_record_write(writer, &entry->call);
        return;
    }
    json_begin_object(writer);
    string_write(json_member(writer, "mark"), &entry->mark);
    if (has_seconds(&entry->call.time))
        seconds_write(json_member(writer, "time"), &entry->call.time);
    json_end_object(writer);
}

#define BEGIN(type, json_name, description)                                               \
    __attribute__((unused)) static bool has_##type(const struct type *self)               \
    {                                                                                     \
        return self->present;                                                             \
    }                                                                                     \
    static void type##_write_members(struct json_writer *writer, const struct type *self) \
    {
#define FIELD(kind, type, name, json_name, presence, description) \
    if ((presence) || has_##kind(&self->name))                    \
        kind##_write(json_member(writer, json_name), &self->name);
#define SEQUENCE(kind, shape, name, json_name, presence, description) \
    writer->has_failed |= self->name.lost_item;                       \
    if ((presence) || self->name.present || self->name.count > 0) {   \
        json_begin_##shape(json_member(writer, json_name));           \
        for (int i = 0; i < self->name.count; i++)                    \
            kind##_write(writer, &self->name.items[i]);               \
        json_end_##shape(writer);                                     \
    }
#define END_STRUCT(type)                                                   \
    }                                                                      \
    void type##_write(struct json_writer *writer, const struct type *self) \
    {                                                                      \
        json_begin_object(writer);                                         \
        type##_write_members(writer, self);                                \
        json_end_object(writer);                                           \
    }                                                                      \
    const char *type##_to_text(const struct type *self)                    \
    {                                                                      \
        struct json_writer writer = {0};                                   \
                                                                           \
        type##_write(&writer, self);                                       \
        return json_written(&writer);                                      \
    }
#include "model/fields.def"

#define RECORD(constant, name)                                          \
    const char *name##_record_to_line(const struct name##_record *self) \
    {                                                                   \
        struct json_writer writer = {0};                                \
                                                                        \
        json_begin_object(&writer);                                     \
        json_write_text(json_member(&writer, "type"), #name);           \
        name##_record_write_members(&writer, self);                     \
        json_end_object(&writer);                                       \
        return json_written(&writer);                                   \
    }
#include "model/records.def"
#undef RECORD

const char *record_to_line(const struct any_record *record)
{
    switch (record->type) {
#define RECORD(constant, name) \
    case constant:             \
        return name##_record_to_line(&record->name);
#include "model/records.def"
    default:
        return "";
    }
}
