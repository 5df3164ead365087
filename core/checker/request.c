#include "checker/request.h"

#include "base/text.h"
#include "checker/inquiry.h"
#include "checker/plan.h"

#include <stdlib.h>
#include <string.h>

/* The greatest value of any enum that a checked function takes. */
#define LAST_ENUM_VALUE CUSOLVER_EIG_RANGE_V

/* The bits of a word above a narrow value are undefined. */
static int64_t value_in(uint64_t word, enum passing passing)
{
    float single;

    switch (passing) {
    case PASSED_INT:
        return (int32_t)word;
    case PASSED_CHAR:
        return (uint8_t)word;
    case PASSED_FLOAT:
        memcpy(&single, &word, sizeof single);
        return (union number){.real = single}.bits;
    default:
        return (int64_t)word;
    }
}

void request_from_words(struct request *request, enum function function, const uint64_t *words)
{
    const struct plan *plan = plan_of(function);

    request->function = function;
    for (int i = 0; plan && i < plan->argument_count; i++)
        request->values[i] = value_in(words[plan->words[i]], plan->passing[i]);
}

/* JSON has "inf" and "nan" as text. */
static int64_t read_real(const cJSON *object, const char *name)
{
    const cJSON *item = json_get(object, name);

    return (union number){.real = cJSON_IsNumber(item) ? item->valuedouble : strtod(json_get_text(object, name), NULL)}
        .bits;
}

/* The member is a number, an address, a letter or an enum's name. */
static bool read_value(const cJSON *object, const char *name, enum enum_id enumeration, int64_t *value)
{
    const char *text = json_get_text(object, name);

    if (cJSON_IsNumber(json_get(object, name)))
        *value = json_get_integer(object, name);
    else if (starts_with(text, "0x"))
        *value = (int64_t)strtoull(text, NULL, 16);
    else if (strlen(text) == 1)
        *value = (unsigned char)text[0];
    else if (!*text || enumeration == ENUM_none)
        return false;
    else {
        for (*value = -1; *value <= LAST_ENUM_VALUE; ++*value) {
            const char *known = api_value_name(enumeration, *value);

            if (known && text_equal(known, text))
                return true;
        }
        return false;
    }
    return true;
}

static bool read_arguments(struct request *request, const cJSON *arguments)
{
    const struct plan *plan = plan_of(request->function);
    struct signature signature;

    api_signature(request->function, &signature);
    for (int i = 0; plan && i < signature.count; i++) {
        const struct parameter *parameter = &signature.parameters[i];

        if (parameter->type->kind == KIND_FLOAT)
            request->values[i] = read_real(arguments, parameter->name);
        else if (!read_value(arguments, parameter->name, parameter->type->enumeration, &request->values[i]))
            return false;
    }
    return plan;
}

static int64_t read_member(const cJSON *object, const char *name, enum enum_id enumeration, bool *known)
{
    int64_t value = 0;

    *known &= read_value(object, name, enumeration, &value);
    return value;
}

static void read_product(struct product *product, const cJSON *json)
{
    bool *known = &product->known;

    *known = true;
    product->compute_type = (int8_t)read_member(json, "computeType", ENUM_cublasComputeType, known);
    product->scale_type = (int8_t)read_member(json, "scaleType", ENUM_cudaDataType, known);
    product->transa = (int8_t)read_member(json, "transa", ENUM_cublasOperation, known);
    product->transb = (int8_t)read_member(json, "transb", ENUM_cublasOperation, known);
    product->pointer_mode = (int8_t)read_member(json, "pointerMode", ENUM_none, known);
    product->epilogue = (int32_t)read_member(json, "epilogue", ENUM_none, known);
    product->bias = (uint64_t)read_member(json, "bias", ENUM_none, known);
    product->unusual = json_get_flag(json, "unusual");
}

static void read_layout(struct layout *layout, const cJSON *json)
{
    bool *known = &layout->known;

    *known = true;
    layout->type = (int8_t)read_member(json, "type", ENUM_cudaDataType, known);
    layout->order = (int8_t)read_member(json, "order", ENUM_none, known);
    layout->rows = read_member(json, "rows", ENUM_none, known);
    layout->columns = read_member(json, "cols", ENUM_none, known);
    layout->leading = read_member(json, "ld", ENUM_none, known);
    layout->batch = (int32_t)read_member(json, "batch", ENUM_none, known);
    layout->stride = read_member(json, "stride", ENUM_none, known);
    layout->unusual = json_get_flag(json, "unusual");
}

bool request_from_json(struct request *request, const cJSON *call)
{
    const char *name = json_get_text(call, "function");
    const cJSON *matmul = json_get(call, "matmul");
    int64_t pointer_mode;
    bool per_thread;

    *request = (struct request){.function = api_find(name, &per_thread), .pointer_mode = UNKNOWN_POINTER_MODE};
    if (read_value(call, "pointer_mode", ENUM_cublasPointerMode, &pointer_mode))
        request->pointer_mode = (int)pointer_mode;
    read_product(&request->matmul.product, json_get(matmul, "computeDesc"));
    for (int i = 0; i < MATRIX_COUNT; i++)
        read_layout(&request->matmul.layouts[i], json_get(matmul, matrix_names[i].layout));

    /* A function's older signatures come just before its newest. */
    for (; request->function != NO_FUNCTION && text_equal(api_name(request->function), name); request->function--) {
        if (read_arguments(request, json_get(call, "args")))
            return true;
    }
    return false;
}
