#include "repro/subject.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "render/render.h"

#include <string.h>

enum {
    LAST_MODE = 32,
    LAST_DEFAULT_STREAM = 2 /* after 0 come the legacy stream and the thread's own */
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

static bool has_cause(const struct failure_record *failure, const char *ids)
{
    EACH (cause, failure->causes) {
        if (text_matches(cause->id, ids))
            return true;
    }
    return false;
}

static const char *object_to_cause(const struct failure_record *failure, const char *function)
{
    const char *id = best_diagnosis(failure)->id;
    const struct handle_info *handle = &failure->facts.handle;

    if (text_matches(id, in_arguments) || (text_equal(id, "invalid-handle") && handle->present && !handle->value))
        return NULL;
    if (text_equal(id, "bad-matrix"))
        return "the cause (bad-matrix) lies in the matrix's numbers, which a log does not hold";
    if (text_matches(id, in_pointers) && !has_cause(failure, "earlier-*"))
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

static void note_mode(struct subject *subject, const struct call_record *call)
{
    bool per_thread;
    struct mode mode = {.setter = api_find(call->function, &per_thread)};
    struct signature signature;
    int place = 0;

    if (mode.setter == NO_FUNCTION || api_library(mode.setter) != api_library(subject->request.function) ||
        !text_matches(api_name(mode.setter), "*SetMathMode,*SetAtomicsMode,*SetDeterministicMode"))
        return;
    api_signature(mode.setter, &signature);
    mode.value = mode_named(signature.parameters[1].type->enumeration,
                            call_value_text(argument_named(&call->arguments, signature.parameters[1].name)));
    while (place < subject->mode_count && subject->modes[place].setter != mode.setter)
        place++;
    if (!mode.value || place == MOST_MODES)
        return;
    subject->modes[place] = mode;
    subject->mode_count += place == subject->mode_count;
}

/* The history is oldest first, so the last setting stays. */
static void read_handle(struct subject *subject, const struct snapshot *facts)
{
    subject->has_stream = facts->handle.stream > LAST_DEFAULT_STREAM;
    EACH (entry, facts->history) {
        const struct call_record *call = &entry->call;
        struct call_value handle = argument_named(&call->arguments, "handle");

        if (call->status.value == 0 && call->depth == 0 && handle.kind == VALUE_ADDRESS &&
            handle.bits == facts->handle.value)
            note_mode(subject, call);
    }
}

static const char *if_numeric(const char *version)
{
    return version[strspn(version, "0123456789.")] ? "" : version;
}

static void read_machine(struct subject *subject, const struct snapshot *facts)
{
    subject->driver = if_numeric(facts->driver.version);
    subject->version = "";
    EACH (library, facts->libraries) {
        if (is_library(library->path, api_library(subject->request.function)) &&
            text_equal(base_name(library->path), facts->call.callee))
            subject->version = if_numeric(library->version);
    }
    EACH (gpu, facts->gpus) {
        if (gpu->ordinal == facts->device)
            subject->request.architecture = (int)gpu->architecture;
    }
}

const char *read_subject(struct subject *subject, const struct failure_record *failure)
{
    const struct snapshot *facts = &failure->facts;
    const struct call_record *call = &facts->call;
    const char *function = call->function;
    const char *objection = object_to_cause(failure, function);

    *subject = (struct subject){.status = (int)call->status.value};
    if (objection)
        return objection;
    if (!text_matches(call->library, "cublas,cublaslt,cusolver"))
        return text_format("%s is no call of cuBLAS, cuBLASLt or cuSOLVER", *function ? function : "the failure");
    if (subject->status <= 0)
        return text_format("%s returned no failing status to compare with", function);
    if (!request_from_call(&subject->request, call))
        return text_format("cudiag does not know the operands of %s well enough to make them", function);

    const char *types = parameter_types[subject->request.function];
    api_signature(subject->request.function, &subject->signature);
    for (int i = 0; i < subject->signature.count; i++)
        subject->types[i] = text_split(&types, ' ');
    read_handle(subject, facts);
    read_machine(subject, facts);
    return api_library(subject->request.function) == LIBRARY_CUBLASLT ? object_to_descriptors(subject) : NULL;
}
