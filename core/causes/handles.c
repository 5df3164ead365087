/* A handle or stream is not one that this call can use. */
#include "causes/rules.h"

#include "base/text.h"
#include "cuda/libraries.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static bool refuses_resource(int status)
{
    return status == CUDA_ERROR_INVALID_HANDLE || status == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
           status == CUDA_ERROR_INVALID_CONTEXT;
}

static bool status_blames_handle(const struct facts *facts)
{
    return rejects_handle(facts) || text_equal(facts->call.status_name, "CUFFT_INVALID_PLAN");
}

static void blame_destroyer(const struct facts *facts, struct causes *causes, const struct resource_fact *resource,
                            const char *what)
{
    bool by_reset = ends_with(resource->destroyed_by, "Reset");
    struct cause *cause = add_cause(causes, "invalid-handle", CERTAIN, "%s was given %s that %s had destroyed",
                                    facts->call.name, what, resource->destroyed_by);

    add_evidence(cause, resource == &facts->stream ? "stream" : "handle", "%s%s", resource->value,
                 *resource->created_by ? text_format(", made by %s", resource->created_by) : "");
    if (by_reset)
        add_fix(
            cause,
            "A reset destroys everything on the GPU. Leave it out, or make every handle, stream and allocation again.");
    else if (resource == &facts->stream && *facts->handle.value)
        add_fix(cause, "Destroy the stream after the handle's last use, or give the handle another stream first.");
    else
        add_fix(cause, "Destroy it only after its last use. Look for a copy of an object whose destructor has run.");
}

/* A cuBLAS handle serves cuBLASLt too. */
static bool is_of_another_library(const struct facts *facts)
{
    const char *family = text_matches(facts->call.name, "cusolver*") ? "cusolver??"
                         : text_matches(facts->call.name, "cublas*") ? "cublas"
                                                                     : facts->call.library;
    size_t length = strlen(family);

    if (text_equal(facts->call.library, "cublas") && starts_with(facts->handle.created_by, "cublasLt"))
        return true;
    return *facts->handle.created_by && strncasecmp(facts->handle.created_by, facts->call.name, length) != 0;
}

void invalid_handle(const struct facts *facts, struct causes *causes)
{
    const struct resource_fact *handle = &facts->handle;
    const char *library = library_title(library_with_id(facts->call.library));
    bool blames_argument = text_matches(facts->call.status_name, "*_INVALID_VALUE,*_NOT_SUPPORTED*,*_BAD_PARAM*") &&
                           facts->inside.count == 0;
    bool is_null = text_equal(handle->value, "0x0") && !text_equal(facts->call.library, "cufft");

    if (is_null && (status_blames_handle(facts) || text_matches(facts->words, "*handle ==*,*comm argument is NULL*"))) {
        add_fix(add_cause(causes, "invalid-handle", CERTAIN, "%s was given a null handle", facts->call.name),
                "Create the %s handle before this call, and check that call's status.", library);
    } else if (*handle->destroyed_by && !(blames_argument && ends_with(handle->destroyed_by, "Reset"))) {
        blame_destroyer(facts, causes, handle, "a handle");
    } else if (*facts->stream.destroyed_by && failed_with_one_of(facts, refuses_resource)) {
        blame_destroyer(facts, causes, &facts->stream, *handle->value ? "a handle on a stream" : "a stream");
    } else if (facts->call.cuda_status == CUDA_ERROR_INVALID_CONTEXT && !facts->has_context &&
               !text_matches(facts->call.name, "*Ctx*")) {
        add_fix(add_cause(causes, "invalid-handle", CERTAIN, "%s was called on a thread that has no context",
                          facts->call.name),
                "Each thread needs one made current: call cudaSetDevice or cuCtxSetCurrent on this one first.");
    } else if (is_of_another_library(facts)) {
        add_fix(add_cause(causes, "invalid-handle", CERTAIN, "%s was given a handle from %s", facts->call.name,
                          handle->created_by),
                "Give it a handle of its own kind.");
    } else if (!*handle->created_by && !facts->ledger_has_gaps && status_blames_handle(facts) &&
               facts->inside.count == 0) {
        struct cause *cause = add_cause(causes, "invalid-handle", LIKELY,
                                        "%s was probably given a handle that was never created", facts->call.name);

        add_evidence(cause, "handle", "%s, which no call in this process returned", handle->value);
        add_fix(cause, "Create the %s handle before this call, in this process, and check that call's status.",
                library);
    }
}

/* The libraries and the driver follow a handle without asking whether it is one. */
void fatal_handle(const struct facts *facts, struct causes *causes)
{
    invalid_handle(facts, causes);
    if (!is_explained(causes) && *facts->stream.destroyed_by)
        blame_destroyer(facts, causes, &facts->stream, *facts->handle.value ? "a handle on a stream" : "a stream");
}

static void blame_device(const struct facts *facts, struct causes *causes, const struct resource_fact *resource,
                         const char *what, enum confidence confidence)
{
    struct cause *cause =
        add_cause(causes, "wrong-device", confidence,
                  "%s %sfailed because its %s belongs to GPU %" PRId64 ", and the thread is using GPU %" PRId64,
                  facts->call.name, hedge(confidence), what, resource->device, facts->device);

    add_evidence(cause, what, "%s, made by %s", resource->value, resource->created_by);
    add_fix(cause, "Call %s(%" PRId64 ") on this thread first, or keep a %s for each GPU.",
            uses(facts, PYTORCH) ? "torch.cuda.set_device" : "cudaSetDevice", resource->device, what);
}

static bool is_elsewhere(const struct facts *facts, const struct resource_fact *resource)
{
    return facts->has_context && facts->device != JSON_UNKNOWN && resource->device != JSON_UNKNOWN &&
           resource->device != facts->device;
}

/* NCCL switches to its communicator's GPU by itself, and cuBLASLt's handle belongs to none. */
void foreign_device(const struct facts *facts, struct causes *causes)
{
    bool refused = failed_with_one_of(facts, refuses_resource);

    if (text_equal(facts->call.library, "nccl"))
        return;
    if (refused && facts->launch.failed && is_elsewhere(facts, &facts->stream))
        blame_device(facts, causes, &facts->stream, "stream", CERTAIN);
    else if (is_elsewhere(facts, &facts->handle) && !text_equal(facts->call.library, "cublaslt") &&
             (refused || (!failed_inside_cuda(facts) &&
                          text_matches(facts->call.status_name, "*_EXEC*_FAILED*,*_MAPPING_ERROR,*_INTERNAL_ERROR"))))
        blame_device(facts, causes, &facts->handle, "handle", LIKELY);
}
