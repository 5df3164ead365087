/* A wrong cause is worse than none. */
#include "causes/rules.h"

#include "base/text.h"
#include "cuda/libraries.h"

static const struct {
    char statuses[72];
    char meaning[88];
    char next_step[104];
} meanings[] = {
    {"*_STATUS_INVALID_VALUE,*InvalidValue,CUDA_ERROR_INVALID_VALUE", "an argument was rejected",
     "Check the call's arguments, sizes and leading dimensions first, against its documentation."},
    {"*_NOT_SUPPORTED*,*NotSupported", "this combination of types, sizes or options is not implemented",
     "Check the call's types and alignment against those that its documentation lists."},
    {"*_STATUS_NOT_INITIALIZED", "the handle is not a valid one, or the library could not start",
     "Check that the handle was created, and not destroyed."},
    {"*_ALLOC_FAILED,*MemoryAllocation,CUDA_ERROR_OUT_OF_MEMORY", "memory was refused, on the host or on the GPU",
     "Check the host's memory too, and the limits that ulimit -a shows."},
    {"nccl*Error,ncclInvalidUsage,ncclTimeout", "NCCL keeps the reason for its own log",
     "NCCL_DEBUG=WARN prints it. Look at the other ranks too."},
    {"*_EXEC*_FAILED*", "the library could not launch one of its kernels", ""},
    {"*_ARCH_MISMATCH", "the call needs a feature that this GPU lacks", ""},
    {"*_MAPPING_ERROR", "a copy to or from the GPU failed", ""},
    {"*_INTERNAL_ERROR", "a call that the library made failed", ""},
    {"*NoDevice,CUDA_ERROR_NO_DEVICE", "the driver found no GPU for this process",
     "Check CUDA_VISIBLE_DEVICES, and that the job was given a GPU."},
    {"*InsufficientDriver", "the driver is older than this CUDA runtime",
     "Compare the CUDA version that nvidia-smi shows with the program's."},
    {"*InvalidResourceHandle,*_INVALID_HANDLE,*_CONTEXT_IS_DESTROYED", "a stream, event or context is not a live one",
     "Check that nothing the call uses has been destroyed."},
    {"*NoKernelImage*,CUDA_ERROR_NO_BINARY_FOR_GPU", "the kernel was not built for this GPU",
     "Compare the architectures that the program was built for with the GPU's."},
};

static const char *ruled_out(const struct facts *facts)
{
    const char *list = "";

    if (*facts->call.name)
        list = "no sign of an earlier kernel's fault or a graph capture";
    if (facts->fork.ancestor == JSON_UNKNOWN && *facts->call.name)
        list = text_join(list, "; ", "no fork after CUDA started");
    if (rejects_handle(facts) && handle_is_live(facts))
        list = text_join(list, "; ", "the handle is a live one");
    if (facts->gpu && facts->gpu->ordinal != JSON_UNKNOWN && facts->gpu->free != JSON_UNKNOWN)
        list =
            text_join(list, "; ", text_format("%s has %s free", gpu_label(facts->gpu), text_bytes(facts->gpu->free)));
    return list;
}

void unknown(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *innermost = innermost_failure(facts);
    const char *failure = *facts->call.name
                              ? text_format("%s failed with %s", facts->call.name, facts->call.status_name)
                              : text_format("%s did not load", base_name(facts->load.name));
    struct cause *cause = add_cause(causes, "unknown", POSSIBLE, "%s, and the evidence names no cause", failure);

    for (size_t i = 0; i < COUNT(meanings); i++) {
        if (!text_matches(innermost->status_name, meanings[i].statuses))
            continue;
        add_evidence(cause, "means", "%s: %s", innermost->status_name, meanings[i].meaning);
        if (meanings[i].next_step[0] && !(rejects_handle(facts) && handle_is_live(facts)))
            add_fix(cause, "%s", meanings[i].next_step);
    }
    if (facts->gpu && facts->gpu->may_be_under_mps && failed_with(facts, CUDA_ERROR_OUT_OF_MEMORY))
        add_fix(cause, "Under MPS the other clients share the GPU's memory, and the server may limit each one's.");
    if (*facts->driver_words)
        add_evidence(cause, "driver", "%s", facts->driver_words);
    if (*ruled_out(facts))
        add_evidence(cause, "checked", "%s", ruled_out(facts));
    if (*facts->call.name)
        add_fix(cause, "Attach the log to a bug report. With CUDIAG_TRACE=1 it has every call that led here.");
    else if (starts_with(facts->load.symbol, "__cudaRegisterLinkedBinary"))
        add_fix(cause, "Code built with -rdc=true or -dc needs a device link: add nvcc -dlink, or link with nvcc.");
    else if (*facts->load.symbol && !*facts->load.symbol_version && !facts->load.is_lookup &&
             !is_cuda_library(facts->load.needed_by))
        add_fix(cause, "Link %s with the library or object file that defines %s.", base_name(facts->load.needed_by),
                facts->load.symbol);
    else
        add_fix(cause,
                "Run ldd on the file, and install it again if it is damaged. LD_DEBUG=libs shows the loader's search.");
}
