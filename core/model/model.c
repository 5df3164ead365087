/* Initialisers, lists and the names of enums. */
#include "model/model.h"

#include "base/text.h"

#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define ENUM(type, unknown)                  \
    const char *type##_name(enum type value) \
    {                                        \
        switch (value) {
#define WORD(constant, spelling) \
    case constant:               \
        return spelling;
#define END_ENUM   \
    default:       \
        return ""; \
        }          \
        }
/* NOLINTEND(bugprone-macro-parentheses) */
#include "model/enums.def"
#undef ENUM
#undef WORD
#undef END_ENUM

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define ENUM(type, unknown)                  \
    enum type type##_named(const char *name) \
    {
#define WORD(constant, spelling)    \
    if (text_equal(name, spelling)) \
        return constant;
#define END_ENUM \
    return 0;    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#include "model/enums.def"
#undef ENUM
#undef WORD
#undef END_ENUM

enum record_type record_type_named(const char *name)
{
#define RECORD(constant, type)   \
    if (text_equal(name, #type)) \
        return constant;
#include "model/records.def"
#undef RECORD
    return RECORD_UNKNOWN;
}

/* Each clear_K turns a field of kind K that is all zero into one that is unknown. */
#define clear_string(field) (*(field) = "")
#define clear_uncut_string clear_string
#define clear_identifier clear_string
#define clear_integer(field) (*(field) = UNKNOWN)
#define clear_wide_integer clear_integer
#define clear_format clear_integer
#define clear_seconds clear_integer
#define clear_any_integer(field) ((field)->value = UNKNOWN)
#define clear_unsigned_integer(field)
#define clear_address(field)
#define clear_flag(field)
#define clear_any_flag(field)
#define clear_call_value(field)
#define clear_logged_record(field)

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define ENUM(type, unknown)                    \
    static void clear_##type(enum type *field) \
    {                                          \
        *field = unknown;                      \
    }
#define WORD(constant, spelling)
#define END_ENUM
/* NOLINTEND(bugprone-macro-parentheses) */
#include "model/enums.def"

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type */
#define BEGIN(type, json_name, description)     \
    static void clear_##type(struct type *self) \
    {                                           \
        (void)self;
#define FIELD(kind, type, name, ...) clear_##kind(&self->name);
#define SEQUENCE(...)
#define END_STRUCT(type)                             \
    }                                                \
    struct type *type##_init(struct type *self)      \
    {                                                \
        clear_##type(memset(self, 0, sizeof *self)); \
        self->present = true;                        \
        return self;                                 \
    }                                                \
    DEFINE_APPEND(type, struct type, type##_init(item))
/* NOLINTEND(bugprone-macro-parentheses) */
#include "model/fields.def"

static void history_entry_init(struct history_entry *entry)
{
    entry->is_mark = false;
    entry->mark = "";
    call_record_init(&entry->call);
}

DEFINE_APPEND(history_entry, struct history_entry, history_entry_init(item))
DEFINE_APPEND(logged_record, struct logged_record, *item = (struct logged_record){0})
DEFINE_APPEND(string, const char *, *item = "")
DEFINE_APPEND(integer, int64_t, *item = UNKNOWN)
DEFINE_APPEND(call_argument, struct call_argument, *item = ((struct call_argument){.name = ""}))
DEFINE_APPEND(named_string, struct named_string, *item = ((struct named_string){"", ""}))
DEFINE_APPEND(named_integer, struct named_integer, *item = ((struct named_integer){"", UNKNOWN}))
