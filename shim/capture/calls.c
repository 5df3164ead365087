#include "capture/calls.h"

#include "base/system.h"
#include "base/text.h"
#include "cuda/abi.h"
#include "cuda/libraries.h"
#include "track/history.h"
#include "track/kernels.h"
#include "track/objects.h"

#include <math.h>
#include <string.h>

static double read_float(const char *bytes, size_t size)
{
    float single;
    double whole;

    memcpy(size == sizeof whole ? (void *)&whole : (void *)&single, bytes, size);
    return size == sizeof whole ? whole : single;
}

/* JSON has no word for these, and cJSON would write null. */
static cJSON *describe_float(const char *bytes, size_t size)
{
    double value = read_float(bytes, size);

    if (isnan(value))
        return json_text("nan");
    if (isinf(value))
        return json_text(value < 0 ? "-inf" : "inf");
    return cJSON_CreateNumber(value);
}

static cJSON *describe_parts(const struct type *type, const char *bytes)
{
    cJSON *parts = cJSON_CreateArray();
    size_t size = type->kind == KIND_COMPLEX ? type->size / 2 : sizeof(uint32_t);
    size_t stride = type->kind == KIND_COMPLEX ? abi_complex_stride(type) : size;

    for (const char *part = bytes; part < bytes + type->size / size * stride; part += stride) {
        uint32_t extent;

        memcpy(&extent, part, sizeof extent);
        json_append(parts, type->kind == KIND_COMPLEX ? describe_float(part, size) : json_integer(extent));
    }
    return parts;
}

static cJSON *describe_bytes(const char *bytes, size_t size)
{
    const char *hex = "";

    for (size_t i = 0; i < size; i++)
        hex = text_format("%s%02x", hex, (unsigned char)bytes[i]);
    return json_text(hex);
}

static cJSON *describe_value(const struct type *type, const uint64_t *words, bool fresh)
{
    /* The bits of a word above a narrow value are undefined. */
    int spare_bits = type->size < sizeof *words ? 64 - 8 * type->size : 0;
    uint64_t unsigned_value = words[0] << spare_bits >> spare_bits;
    int64_t value = (int64_t)(words[0] << spare_bits) >> spare_bits;
    const char *name;
    char text[LONGEST_NAME];

    switch (type->kind) {
    case KIND_CHAR:
        return value > 0 ? json_text(text_format("%c", (char)value)) : json_integer(value);
    case KIND_SIGNED:
        return json_integer(value);
    case KIND_UNSIGNED:
        return json_unsigned(unsigned_value);
    case KIND_ENUM:
        name = api_value_name(type->enumeration, value);
        return name ? json_text(name) : json_integer(value);
    case KIND_FLOAT:
        return describe_float((const char *)words, type->size);
    case KIND_COMPLEX:
    case KIND_DIM3:
        return describe_parts(type, (const char *)words);
    case KIND_STRUCT:
        return describe_bytes((const char *)words, type->size);
    case KIND_STRING:
        return fresh && peek_text(text, sizeof text, unsigned_value) ? json_text(text) : json_address(unsigned_value);
    default:
        return json_address(unsigned_value);
    }
}

static void describe_arguments(cJSON *object, const struct call *call, const struct signature *signature, bool fresh)
{
    cJSON *arguments = json_add(object, "args", cJSON_CreateObject());
    /* The runtime declares a host function's address as a string. */
    bool has_text = !starts_with(api_name(call->function), "__cuda");

    for (int i = 0; i < signature->count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        bool recorded = parameter->word * sizeof call->words[0] + parameter->type->size <= sizeof call->words;

        /* Whoever has NCCL's id may join the job. */
        recorded &= !text_equal(parameter->name, "commId");
        recorded &= !abi_is_by_reference(parameter->type);
        json_add(arguments, parameter->name,
                 recorded ? describe_value(parameter->type, &call->words[parameter->word], fresh && has_text)
                          : cJSON_CreateNull());
    }
}

static void describe_result(cJSON *object, const struct call *call, const struct type *type, bool fresh)
{
    if (call->state != CALL_RETURNED) {
        json_add_text(object, "unfinished", call->state == CALL_IN_FLIGHT ? "in flight" : "abandoned");
    } else if (api_status_enum(call->function) != ENUM_none) {
        json_add_integer(object, "status", call_status(call));
        json_add_text(
            object, "status_name",
            api_value_name(type->enumeration, call->old_runtime ? call_cuda_status(call) : call_status(call)));
        if (call->old_runtime)
            json_add_integer(object, "status_today", call_cuda_status(call));
    } else if (type->kind != KIND_VOID && type->kind != KIND_STRUCT) {
        json_add(object, "result", describe_value(type, call->result, fresh));
    }
    if (call->state == CALL_RETURNED && call->output)
        json_add(object, "created", json_address(call->output));
}

cJSON *describe_call(cJSON *object, const struct call *call, int thread, bool fresh)
{
    const struct object *caller = object_at(call->caller);
    const struct object *callee = object_at(call->callee);
    struct signature signature;

    api_signature(call->function, &signature);
    json_add_text(object, "function", api_name(call->function));
    json_add_text(object, "library", library_id(api_library(call->function)));
    describe_arguments(object, call, &signature, fresh);
    describe_result(object, call, signature.result, fresh);
    if (call_bytes_requested(call))
        json_add(object, "requested_bytes", json_unsigned(call_bytes_requested(call)));
    if (call->meaning.role == ROLE_LAUNCHES || call->meaning.role == ROLE_LAUNCHES_WITH) {
        if (region_lock()) {
            json_add_text(object, "kernel", kernel_name(operand(call, 0)));
            region_unlock();
        }
    }
    json_add_integer(object, "depth", call->depth);
    json_add_integer(object, "thread", thread);
    json_add_seconds(object, "time", call->time);
    json_add_text(object, "caller", caller ? caller->path : NULL);
    json_add_text(object, "callee", callee && callee != caller ? callee->name : NULL);
    return object;
}

cJSON *describe_history(const struct call *calls, int count, int thread)
{
    cJSON *history = cJSON_CreateArray();

    for (const struct call *call = calls + count; call-- > calls;) {
        cJSON *entry = json_append(history, cJSON_CreateObject());

        if (call->state == CALL_MARK) {
            json_add(entry, "mark", json_text(call->mark));
            json_add_seconds(entry, "time", call->time);
        } else {
            describe_call(entry, call, thread, false);
        }
    }
    return history;
}
