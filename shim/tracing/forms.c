#include "tracing/forms.h"

#include "base/pages.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "region/lookup.h"
#include "track/history.h"
#include "track/kernels.h"
#include "track/learn.h"
#include "track/objects.h"

#include <string.h>

enum {
    PIECE = 32, /* each text has room for whole pieces */
    LONGEST_LABEL = 160,
    LONGEST_VALUE = 128,
    POOL_SIZE = 4 * MIB
};

enum spelling {
    AS_NOTHING,
    AS_SIGNED,
    AS_UNSIGNED,
    AS_ADDRESS,
    AS_ENUM,
    AS_STATUS,
    AS_TWO_HALVES
};

/* A label, and the value that came after it the last time. Most values come again, and need not be spelt again. */
struct blank {
    uint64_t value;
    uint16_t length; /* 0 before the first time */
    uint16_t enumeration;
    uint8_t label_length;
    uint8_t spelling;
    uint8_t spare_bits; /* those of a word above a narrow value are undefined */
    uint8_t word;
    char text[LONGEST_LABEL + LONGEST_VALUE];
};

/* A form also keeps the end of its last line, since most functions have one caller. */
struct form {
    int count;
    const struct object *caller;
    const struct object *callee;
    uint16_t end_length;
    char end[16 * PIECE];
    struct blank status;
    struct blank arguments[];
};

static struct form *forms[FUNCTION_COUNT];
static char *pool;
static size_t pool_used;
static struct {
    struct blank thread;
    struct blank time;
    struct blank seconds;
    struct blank device_bytes;
} common;

static enum spelling spelling_of(const struct parameter *parameter)
{
    static const uint8_t by_kind[] = {[KIND_SIGNED] = AS_SIGNED,
                                      [KIND_UNSIGNED] = AS_UNSIGNED,
                                      [KIND_ENUM] = AS_ENUM,
                                      [KIND_POINTER] = AS_ADDRESS,
                                      [KIND_DIM3] = AS_TWO_HALVES};
    bool is_recorded = parameter->word < REGISTER_WORDS + RECORDED_STACK_WORDS - 1;

    return is_recorded && parameter->type->kind < COUNT(by_kind) ? by_kind[parameter->type->kind] : AS_NOTHING;
}

static bool make_blank(struct blank *blank, const char *label, enum spelling spelling, size_t size, int word)
{
    size_t length = strlen(label);

    if (length == 0 || length > LONGEST_LABEL)
        return false;
    *blank = (struct blank){.label_length = (uint8_t)length,
                            .spelling = spelling,
                            .spare_bits = size < sizeof blank->value ? (uint8_t)(64 - 8 * size) : 0,
                            .word = (uint8_t)word};
    memcpy(blank->text, label, length);
    return true;
}

/* A dim3 fills two words, and so takes two blanks. Returns what must come next, or NULL if it can't be done. */
static const char *add_argument(struct form *form, const char *before, const struct parameter *parameter)
{
    struct blank *blank = &form->arguments[form->count++];
    enum spelling spelling = spelling_of(parameter);
    const char *label = text_format("%s\"%s\":%s", before, parameter->name, spelling == AS_TWO_HALVES ? "[" : "");

    if (spelling == AS_NOTHING || !make_blank(blank, label, spelling, parameter->type->size, parameter->word))
        return NULL;
    blank->enumeration = parameter->type->enumeration;
    if (spelling != AS_TWO_HALVES)
        return "";
    make_blank(&form->arguments[form->count++], ",", AS_UNSIGNED, sizeof(uint32_t), parameter->word + 1);
    return "]";
}

void forms_start(void)
{
    memset(forms, 0, sizeof forms);
    pool_used = 0;
    make_blank(&common.thread, ",\"thread\":", AS_SIGNED, sizeof(int), 0);
    make_blank(&common.time, ",\"time\":", AS_SIGNED, sizeof(int64_t), 0);
    make_blank(&common.seconds, ",\"seconds\":", AS_SIGNED, sizeof(int64_t), 0);
    make_blank(&common.device_bytes, ",\"device_bytes\":", AS_SIGNED, sizeof(int64_t), 0);
}

void form_prepare(enum function function)
{
    struct signature signature;

    if (forms[function] || api_status_enum(function) == ENUM_none)
        return;
    api_signature(function, &signature);
    if (sizeof(struct form) + sizeof(struct blank) * 2 * signature.count > POOL_SIZE - pool_used)
        return;
    if (!pool && !(pool = pages_map(POOL_SIZE)))
        return;

    struct form *form = (struct form *)(pool + pool_used);
    const char *before = text_format("{\"type\":\"call\",\"function\":\"%s\",\"library\":\"%s\",\"args\":{",
                                     api_name(function), library_id(api_library(function)));
    /* A form that could not be finished has left its blanks here. */
    memset(form, 0, sizeof *form);
    for (int i = 0; before && i < signature.count; i++)
        before = add_argument(form, text_format("%s%s", before, i > 0 ? "," : ""), &signature.parameters[i]);
    if (!before || !make_blank(&form->status, text_format("%s},\"status\":", before), AS_STATUS, sizeof(int), 0))
        return;
    form->status.enumeration = signature.result->enumeration;
    pool_used += sizeof *form + sizeof(struct blank) * form->count;
    forms[function] = form;
}

#define PUT(line, literal) ((char *)mempcpy(line, literal, sizeof(literal) - 1))

ALWAYS_INLINE void put_pair(char *place, unsigned below_100)
{
#define TEN(tens) #tens "0" #tens "1" #tens "2" #tens "3" #tens "4" #tens "5" #tens "6" #tens "7" #tens "8" #tens "9"
    static const char pairs[] = TEN(0) TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9);

    memcpy(place, &pairs[(size_t)2 * below_100], 2);
}

static char *put_unsigned(char *line, uint64_t value)
{
    int length = 1;

    for (uint64_t power = 10; length < 20 && value >= power; power *= 10)
        length++;
    char *digit = line + length;
    for (; value >= 100; value /= 100)
        put_pair(digit -= 2, value % 100);
    if (value >= 10)
        put_pair(line, value);
    else
        *line = (char)('0' + value);
    return line + length;
}

static char *put_signed(char *line, int64_t value)
{
    return value < 0 ? put_unsigned(PUT(line, "-"), -(uint64_t)value) : put_unsigned(line, (uint64_t)value);
}

static char *put_address(char *line, uint64_t address)
{
    int length = (64 - __builtin_clzll(address | 1) + 3) / 4;

    line = PUT(line, "\"0x");
    for (char *digit = line + length; digit > line; address >>= 4)
        *--digit = "0123456789abcdef"[address & 0xf];
    return PUT(line + length, "\"");
}

static char *put_name(char *line, const char *name)
{
    return PUT(stpcpy(PUT(line, "\""), name), "\"");
}

static char *put_enum(char *line, const struct blank *blank, int64_t value)
{
    const char *name = api_value_name(blank->enumeration, value);

    if (!name)
        return put_signed(line, value);
    return put_name(blank->spelling == AS_STATUS ? PUT(put_signed(line, value), ",\"status_name\":") : line, name);
}

static char *put_value(char *line, const struct blank *blank, uint64_t value)
{
    int64_t with_sign = (int64_t)(value << blank->spare_bits) >> blank->spare_bits;

    switch (blank->spelling) {
    case AS_SIGNED:
        return put_signed(line, with_sign);
    case AS_UNSIGNED:
        return put_unsigned(line, value);
    case AS_ADDRESS:
        return put_address(line, value);
    case AS_TWO_HALVES:
        return put_unsigned(PUT(put_unsigned(line, (uint32_t)value), ","), value >> 32);
    default:
        return put_enum(line, blank, with_sign);
    }
}

/* A copy of a fixed size needs no call, and what it writes past the text is written over. */
ALWAYS_INLINE char *put_pieces(char *line, const char *text, size_t length)
{
    for (size_t done = 0; done < length; done += PIECE) {
        memcpy(line + done, text + done, PIECE);
        /* Or the compiler makes one call of the loop. */
        __asm__("" : "+r"(done));
    }
    return line + length;
}

ALWAYS_INLINE char *put_blank(char *line, struct blank *blank, uint64_t word)
{
    uint64_t value = word << blank->spare_bits >> blank->spare_bits;

    if (value != blank->value || blank->length == 0) {
        blank->value = value;
        blank->length = (uint16_t)(put_value(blank->text + blank->label_length, blank, value) - blank->text);
    }
    return put_pieces(line, blank->text, blank->length);
}

ALWAYS_INLINE char *put_seconds(char *line, struct blank *whole, int64_t nanoseconds)
{
    uint64_t microseconds = nanoseconds < 0 ? 0 : (uint64_t)nanoseconds / 1000;
    uint32_t fraction = microseconds % 1000000;

    line = PUT(put_blank(line, whole, microseconds / 1000000), ".");
    put_pair(line, fraction / 10000);
    put_pair(line + 2, fraction / 100 % 100);
    put_pair(line + 4, fraction % 100);
    return line + 6;
}

static bool needs_no_escape(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static bool prepare_end(struct form *form, const struct call *call)
{
    if (object_holds(form->caller, call->caller) && object_holds(form->callee, call->callee))
        return true;

    const struct object *caller = object_at(call->caller);
    const struct object *callee = object_at(call->callee);
    if (!caller || !callee || !needs_no_escape(caller->path) || !needs_no_escape(callee->name) ||
        strlen(caller->path) + strlen(callee->name) > sizeof form->end - 32)
        return false;

    char *end = put_name(PUT(form->end, ",\"caller\":"), caller->path);
    if (callee != caller)
        end = put_name(PUT(end, ",\"callee\":"), callee->name);
    form->end_length = (uint16_t)(end - form->end);
    form->caller = caller;
    form->callee = callee;
    return true;
}

static char *put_kernel(char *line, const struct call *call)
{
    if (!region_lock())
        return NULL;

    const char *name = kernel_name(region, operand(call, 0));
    region_unlock();

    if (!needs_no_escape(name))
        return NULL;
    return *name ? put_name(PUT(line, ",\"kernel\":"), name) : line;
}

char *form_fill(char *line, const struct call *call, int thread, int64_t now)
{
    struct form *form = forms[call->function];

    if (!form || call->old_runtime || (is_traced_with_caller(call) && !prepare_end(form, call)))
        return NULL;
    for (struct blank *blank = form->arguments; blank < form->arguments + form->count; blank++)
        line = put_blank(line, blank, call->words[blank->word]);
    line = put_blank(line, &form->status, call->result[0]);
    if (call->output)
        line = put_address(PUT(line, ",\"created\":"), call->output);
    if (role_teaches(call->meaning.role) && call_bytes_requested(call))
        line = put_unsigned(PUT(line, ",\"requested_bytes\":"), call_bytes_requested(call));
    if ((call->meaning.role == ROLE_LAUNCHES || call->meaning.role == ROLE_LAUNCHES_WITH) &&
        !(line = put_kernel(line, call)))
        return NULL;
    line = put_unsigned(PUT(line, ",\"depth\":"), call->depth);
    line = put_blank(line, &common.thread, (uint64_t)thread);
    line = put_seconds(line, &common.time, call->time);
    line = put_pieces(line, form->end, form->end_length);
    line = put_seconds(line, &common.seconds, now - call->time);
    line = put_blank(line, &common.device_bytes, (uint64_t)region->device_bytes);
    return PUT(line, "}\n");
}
