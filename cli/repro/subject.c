#include "repro/subject.h"

#include "base/text.h"
#include "causes/diagnose.h"
#include "cuda/libraries.h"

#include <string.h>

enum {
    LAST_MODE = 32
};

static const char *const parameter_types[] = {
    [NO_FUNCTION] = "",
#define ARG(type, name) #type " "
#define FUNCTION(name, since, result, arguments) "" arguments,
#include "cuda/tables/functions.def"
#undef FUNCTION
#undef ARG
};

static const char in_arguments[] = "invalid-argument,size-limit,misaligned-operand,unsupported-types,library-bug,"
                                   "gpu-too-new,gpu-too-old,unknown";
static const char in_pointers[] = "host-pointer,wrong-device,operand-overrun,use-after-free,invalid-handle";

static bool has_cause(const cJSON *record, const char *ids)
{
    JSON_EACH (cause, json_get(record, "causes")) {
        if (text_matches(json_get_text(cause, "id"), ids))
            return true;
    }
    return false;
}

static const char *object_to_cause(const cJSON *record, const char *function)
{
    const char *id = json_get_text(best_cause(record), "id");
    const char *handle = json_get_text(json_get(json_get(record, "facts"), "handle"), "value");

    if (text_matches(id, in_arguments) || (text_equal(id, "invalid-handle") && text_equal(handle, "0x0")))
        return NULL;
    if (text_equal(id, "bad-matrix"))
        return "the cause (bad-matrix) lies in the matrix's numbers, which a log does not hold";
    if (text_matches(id, in_pointers) && !has_cause(record, "earlier-*"))
        return text_format("the cause (%s) lies in where the pointers or handles of %s came from, and a new program "
                           "would make sound ones",
                           id, function);
    return text_format("the cause (%s) lies outside %s, so no program that makes only that call would show it", id,
                       *function ? function : "any call");
}

static const char *object_to_descriptors(const struct subject *subject)
{
    const struct request *request = &subject->request;
    const struct product *product = &request->matmul.product;
    bool is_lacking = request->values[AT_DESCRIPTION] && (!product->known || product->unusual);

    for (enum matrix matrix = MATRIX_A; matrix < MATRIX_COUNT; matrix++) {
        const struct layout *layout = &request->matmul.layouts[matrix];

        is_lacking |=
            request->values[layout_position(request->function, matrix)] && (!layout->known || layout->unusual);
    }
    return is_lacking ? "the log does not hold all that was set in the call's descriptors" : NULL;
}

static const char *mode_named(enum enum_id enumeration, const char *text)
{
    for (int value = 0; value <= LAST_MODE; value++) {
        if (text_equal(api_value_name(enumeration, value), text))
            return api_value_name(enumeration, value);
    }
    return NULL;
}

static void note_mode(struct subject *subject, const cJSON *call)
{
    bool per_thread;
    struct mode mode = {.setter = api_find(json_get_text(call, "function"), &per_thread)};
    struct signature signature;
    int place = 0;

    if (mode.setter == NO_FUNCTION || api_library(mode.setter) != api_library(subject->request.function) ||
        !text_matches(api_name(mode.setter), "*SetMathMode,*SetAtomicsMode,*SetDeterministicMode"))
        return;
    api_signature(mode.setter, &signature);
    mode.value = mode_named(signature.parameters[1].type->enumeration,
                            json_get_text(json_get(call, "args"), signature.parameters[1].name));
    while (place < subject->mode_count && subject->modes[place].setter != mode.setter)
        place++;
    if (!mode.value || place == MOST_MODES)
        return;
    subject->modes[place] = mode;
    subject->mode_count += place == subject->mode_count;
}

/* The history is oldest first, so the last setting stays. */
static void read_handle(struct subject *subject, const cJSON *facts)
{
    const cJSON *handle = json_get(facts, "handle");
    const char *stream = json_get_text(handle, "stream");

    subject->has_stream = *stream && !text_matches(stream, "0x0,0x1,0x2");
    JSON_EACH (call, json_get(facts, "history")) {
        if (json_get_integer(call, "status") == 0 && json_get_integer(call, "depth") == 0 &&
            text_equal(json_get_text(json_get(call, "args"), "handle"), json_get_text(handle, "value")))
            note_mode(subject, call);
    }
}

static const char *version_in(const cJSON *object)
{
    const char *version = json_get_text(object, "version");

    return version[strspn(version, "0123456789.")] ? "" : version;
}

static void read_machine(struct subject *subject, const cJSON *facts)
{
    subject->driver = version_in(json_get(facts, "driver"));
    subject->version = "";
    JSON_EACH (library, json_get(facts, "libraries")) {
        if (is_library(json_get_text(library, "path"), api_library(subject->request.function)) &&
            text_equal(base_name(json_get_text(library, "path")), json_get_text(json_get(facts, "call"), "callee")))
            subject->version = version_in(library);
    }
    JSON_EACH (gpu, json_get(facts, "gpus")) {
        if (json_get_integer(gpu, "ordinal") == json_get_integer(facts, "device"))
            subject->request.architecture = (int)json_get_integer(gpu, "architecture");
    }
}

const char *read_subject(struct subject *subject, const cJSON *record)
{
    const cJSON *facts = json_get(record, "facts");
    const cJSON *call = json_get(facts, "call");
    const char *function = json_get_text(call, "function");
    const char *objection = object_to_cause(record, function);

    *subject = (struct subject){.status = (int)json_get_integer(call, "status")};
    if (objection)
        return objection;
    if (!text_matches(json_get_text(call, "library"), "cublas,cublaslt,cusolver"))
        return text_format("%s is no call of cuBLAS, cuBLASLt or cuSOLVER", *function ? function : "the failure");
    if (subject->status <= 0)
        return text_format("%s returned no failing status to compare with", function);
    if (!request_from_call(&subject->request, call_record_of_json(call)))
        return text_format("cudiag does not know the operands of %s well enough to make them", function);

    const char *types = parameter_types[subject->request.function];
    api_signature(subject->request.function, &subject->signature);
    for (int i = 0; i < subject->signature.count; i++)
        subject->types[i] = text_split(&types, ' ');
    read_handle(subject, facts);
    read_machine(subject, facts);
    return api_library(subject->request.function) == LIBRARY_CUBLASLT ? object_to_descriptors(subject) : NULL;
}
