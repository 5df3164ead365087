#include "region/describe.h"

#include "base/system.h"
#include "base/text.h"
#include "cuda/abi.h"
#include "cuda/libraries.h"
#include "region/calls.h"
#include "region/lookup.h"

#include <string.h>

const char *function_name(enum function function)
{
    return function == NO_FUNCTION ? "" : api_name(function);
}

const char *enum_value_name(enum enum_id enumeration, int64_t value)
{
    const char *name = api_value_name(enumeration, value);

    return name ? name : "";
}

struct call_value describe_enum(enum enum_id enumeration, int64_t value)
{
    const char *name = api_value_name(enumeration, value);

    return name ? TEXT_VALUE(name) : SIGNED_VALUE(value);
}

static double read_float(const char *bytes, size_t size)
{
    float single;
    double whole;

    memcpy(size == sizeof whole ? (void *)&whole : (void *)&single, bytes, size);
    return size == sizeof whole ? whole : single;
}

static struct call_value describe_parts(const struct type *type, const char *bytes)
{
    struct call_value parts[3];
    size_t size = type->kind == KIND_COMPLEX ? type->size / 2 : sizeof(uint32_t);
    size_t stride = type->kind == KIND_COMPLEX ? abi_complex_stride(type) : size;
    int count = type->kind == KIND_COMPLEX ? 2 : 3;

    for (int i = 0; i < count; i++, bytes += stride) {
        uint32_t extent;

        memcpy(&extent, bytes, sizeof extent);
        parts[i] = type->kind == KIND_COMPLEX ? FLOAT_VALUE(read_float(bytes, size)) : SIGNED_VALUE(extent);
    }
    return array_value(parts, count);
}

static struct call_value describe_bytes(const char *bytes, size_t size)
{
    const char *hex = "";

    for (size_t i = 0; i < size; i++)
        hex = text_format("%s%02x", hex, (unsigned char)bytes[i]);
    return TEXT_VALUE(hex);
}

static struct call_value describe_value(const struct type *type, const uint64_t *words, bool fresh)
{
    /* The bits of a word above a narrow value are undefined. */
    int spare_bits = type->size < sizeof *words ? 64 - 8 * type->size : 0;
    uint64_t unsigned_value = words[0] << spare_bits >> spare_bits;
    int64_t value = (int64_t)(words[0] << spare_bits) >> spare_bits;
    char text[LONGEST_NAME];

    switch (type->kind) {
    case KIND_CHAR:
        return value > 0 ? TEXT_VALUE(text_format("%c", (char)value)) : SIGNED_VALUE(value);
    case KIND_SIGNED:
        return SIGNED_VALUE(value);
    case KIND_UNSIGNED:
        return unsigned_value <= INT64_MAX ? SIGNED_VALUE((int64_t)unsigned_value) : UNSIGNED_VALUE(unsigned_value);
    case KIND_ENUM:
        return describe_enum(type->enumeration, value);
    case KIND_FLOAT:
        return FLOAT_VALUE(read_float((const char *)words, type->size));
    case KIND_COMPLEX:
    case KIND_DIM3:
        return describe_parts(type, (const char *)words);
    case KIND_STRUCT:
        return describe_bytes((const char *)words, type->size);
    case KIND_STRING:
        return fresh && peek_text(text, sizeof text, unsigned_value) ? TEXT_VALUE(text_format("%s", text))
                                                                     : ADDRESS_VALUE(unsigned_value);
    default:
        return ADDRESS_VALUE(unsigned_value);
    }
}

static void describe_arguments(struct call_record *record, const struct call *call, const struct signature *signature,
                               bool fresh)
{
    /* The runtime declares a host function's address as a string. */
    bool has_text = !starts_with(api_name(call->function), "__cuda");

    for (int i = 0; i < signature->count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        bool recorded = parameter->word * sizeof call->words[0] + parameter->type->size <= sizeof call->words;

        /* Whoever has NCCL's id may join the job. */
        recorded &= !text_equal(parameter->name, "commId");
        recorded &= !abi_is_by_reference(parameter->type);
        *APPEND(call_argument, record->arguments) = (struct call_argument){
            parameter->name, recorded
                                 ? describe_value(parameter->type, &call->words[parameter->word], fresh && has_text)
                                 : (struct call_value){.kind = VALUE_NOT_RECORDED}};
    }
}

static void describe_result(struct call_record *record, const struct call *call, const struct type *type, bool fresh)
{
    if (call->state != CALL_RETURNED) {
        record->unfinished = call->state == CALL_IN_FLIGHT ? UNFINISHED_IN_FLIGHT : UNFINISHED_ABANDONED;
        return;
    }
    record->created = call->output;
    if (api_status_enum(call->function) != ENUM_none) {
        record->status = KNOWN_INTEGER(call_status(call));
        record->status_name =
            enum_value_name(type->enumeration, call->old_runtime ? call_cuda_status(call) : call_status(call));
        if (call->old_runtime)
            record->status_today = KNOWN_INTEGER(call_cuda_status(call));
    } else if (type->kind != KIND_VOID && type->kind != KIND_STRUCT) {
        record->result = describe_value(type, call->result, fresh);
    }
}

void describe_call(struct call_record *record, const struct region_reader *reader, const struct call *call, int thread,
                   bool fresh)
{
    struct loaded_object caller = {.path = ""};
    struct loaded_object callee;
    struct signature signature;

    api_signature(call->function, &signature);
    call_record_init(record);
    record->function = api_name(call->function);
    record->library = library_id(api_library(call->function));
    describe_arguments(record, call, &signature, fresh && reader->live);
    describe_result(record, call, signature.result, fresh && reader->live);
    record->requested_bytes = call_bytes_requested(call);
    if ((call->meaning.role == ROLE_LAUNCHES || call->meaning.role == ROLE_LAUNCHES_WITH) && reader_lock(reader)) {
        record->kernel = kernel_name(reader->region, operand(call, 0));
        reader_unlock(reader);
    }
    record->depth = call->depth;
    record->thread = thread;
    record->time = call->time;
    reader_object_at(reader, call->caller, &caller);
    record->caller = caller.path;
    if (reader_object_at(reader, call->callee, &callee) && callee.start != caller.start)
        record->callee = callee.name;
}

void describe_history(struct history_entry_list *history, const struct region_reader *reader, const struct call *calls,
                      int count, int thread)
{
    for (int i = count - 1; i >= 0; i--) {
        struct history_entry *entry = APPEND(history_entry, *history);

        entry->is_mark = calls[i].state == CALL_MARK;
        entry->call.time = calls[i].time;
        if (entry->is_mark)
            entry->mark = text_format("%s", calls[i].mark);
        else
            describe_call(&entry->call, reader, &calls[i], thread, false);
    }
}
