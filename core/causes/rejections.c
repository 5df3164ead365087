/* Calls that the checker does not know. Their status says that an argument is wrong, so it is enough to find which. */
#include "causes/rules.h"

#include "base/text.h"
#include "cuda/libraries.h"

#include <inttypes.h>
#include <string.h>

static const char bad_value[] =
    "*_INVALID_VALUE,cudaErrorInvalidValue,CUDNN_STATUS_BAD_PARAM*,CUFFT_INVALID_SIZE,ncclInvalidArgument";

/* Arguments that no call may leave out, make negative, or make zero. */
static const struct {
    char functions[56];
    char arguments[56];
    enum {
        NOT_NULL,
        NOT_NEGATIVE,
        POSITIVE
    } demand;
} demands[] = {
    {"cudaMalloc*,cudaHostAlloc,cuMemAlloc*,cuMemHostAlloc", "devPtr,ptr,pHost,dptr,pp", NOT_NULL},
    {"cu*StreamCreate*,cu*EventCreate*,*GetDeviceCount", "pStream,phStream,event,phEvent,count", NOT_NULL},
    {"cusparseCreate*Csr,cusparseCreate*Csc", "csrRowOffsets,cscColOffsets", NOT_NULL},
    {"cusparse*", "m,n,k,rows,cols,nnz*,size,ld*,batchCount", NOT_NEGATIVE},
    {"cufftPlan*,cufft*MakePlan*", "nx,ny,nz,batch,rank", POSITIVE},
    {"cudnnSet*4dDescriptor*", "n,c,h,w,k", POSITIVE},
    {"cudnnSet*NdDescriptor*", "nbDims", POSITIVE},
    {"cudnnSetConvolution2dDescriptor", "u,v,dilation_?", POSITIVE},
    {"ncclCommInit*", "nranks,ndev", POSITIVE},
};

static const char *fault_in(const struct call_fact *call, const cJSON *argument, int demand)
{
    int64_t value = json_get_integer(call->args, argument->string);

    if (demand == NOT_NULL)
        return text_equal(cJSON_GetStringValue(argument), "0x0") ? text_format("%s is null", argument->string) : NULL;
    if (!cJSON_IsNumber(argument) || value >= (demand == POSITIVE))
        return NULL;
    return text_format("%s is %" PRId64 ", and must be at least %d", argument->string, value, demand == POSITIVE);
}

static const char *broken_demand(const struct call_fact *call)
{
    for (size_t i = 0; i < COUNT(demands); i++) {
        JSON_EACH (argument, text_matches(call->name, demands[i].functions) ? call->args : NULL) {
            bool concerned = argument->string && text_matches(argument->string, demands[i].arguments);

            if (concerned && fault_in(call, argument, demands[i].demand))
                return fault_in(call, argument, demands[i].demand);
        }
    }
    return NULL;
}

static void blame_bad_value(const struct facts *facts, struct causes *causes)
{
    const char *fault = broken_demand(&facts->call);

    if (fault)
        add_fix(add_cause(causes, "invalid-argument", CERTAIN, "%s was rejected: %s", facts->call.name, fault), "%s",
                strstr(fault, " is 0,")
                    ? "Skip the call when there is nothing to do, and look for what made the size empty."
                : strstr(fault, " is -")
                    ? "Look at how it is computed. A size that has overflowed 32 bits turns negative."
                    : "Pass the address that the call needs.");
    else if (*facts->words && !failed_inside_cuda(facts))
        add_fix(add_cause(causes, "invalid-argument", CERTAIN, "%s rejected an argument of %s",
                          library_title(library_with_id(facts->call.library)), facts->call.name),
                "Correct what its own words, above, point to.");
}

static void quote_driver(const struct facts *facts, struct causes *causes)
{
    struct cause *cause = add_cause(causes, "invalid-argument", CERTAIN, "%s was given an argument that CUDA rejects",
                                    *facts->call.name ? facts->call.name : "a call of the runtime");

    add_evidence(cause, "driver", "%s", facts->driver_words);
    add_fix(cause, "Correct what the driver names.");
}

/* Statuses that mean one thing when these functions return them. The call's name goes before the finding. */
static const struct {
    char functions[48];
    char statuses[88];
    char id[20];
    enum confidence confidence;
    char finding[96];
    char fix[128];
} readings[] = {
    {"*", "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER,CUFFT_UNALIGNED_DATA", "misaligned-operand", CERTAIN,
     "got a pointer that is not aligned as its plan needs",
     "Start each operand at a multiple of 16 bytes. A slice of a larger array may not: copy it first."},
    {"*", "CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE,CUFFT_INVALID_TYPE", "unsupported-types", CERTAIN,
     "does not support the types that it was given", "Convert the operands to float32."},
    {"curand*", "CURAND_STATUS_TYPE_ERROR", "unsupported-types", CERTAIN, "does not support this kind of generator",
     "Create a generator of the kind that this call needs."},
    {"curand*Normal*", "CURAND_STATUS_LENGTH_NOT_MULTIPLE", "invalid-argument", CERTAIN,
     "needs an even count, or for a quasirandom generator a multiple of its dimensions",
     "Round the count up, with room for it, and leave the rest unused."},
    {"curand*", "CURAND_STATUS_LENGTH_NOT_MULTIPLE", "invalid-argument", CERTAIN,
     "needs a count that is a multiple of the generator's dimensions",
     "Round the count up, with room for it, and leave the rest unused."},
    {"cusparse*", "CUSPARSE_STATUS_INVALID_VALUE", "invalid-argument", LIKELY,
     "got sizes or pointers that don't fit together",
     "cuSPARSE has printed which, in a line that starts with \"** On entry to\"."},
    {"cu*EventElapsedTime", "cudaErrorInvalidResourceHandle,CUDA_ERROR_INVALID_HANDLE", "invalid-argument", LIKELY,
     "got an event that was never recorded, or that keeps no time",
     "Record both events first, on one GPU, and create them with timing enabled."},
    {"cuda*Symbol*", "cudaErrorInvalidSymbol", "invalid-argument", LIKELY,
     "got a symbol that is no __device__ or __constant__ variable",
     "Pass the variable itself: not its name as a string, its address, or a pointer from cudaMalloc."},
    {"cuModuleGetFunction,cu*LibraryGetKernel", "CUDA_ERROR_NOT_FOUND,cudaErrorSymbolNotFound", "invalid-argument",
     LIKELY, "got a name that no kernel in the module has",
     "Check the spelling. A C++ kernel's name is mangled unless it is declared extern \"C\"."},
    {"cudaMemcpy*", "cudaErrorInvalidMemcpyDirection", "invalid-argument", CERTAIN,
     "got a direction that it does not take", "Pass cudaMemcpyDefault, which goes by the pointers."},
    {"cuda*", "cudaErrorInvalidPitchValue", "invalid-argument", CERTAIN,
     "got a pitch that is less than the width, or too large", "Give both pitches and the width in bytes."},
    {"cu*HostRegister", "cudaErrorHostMemoryAlreadyRegistered,CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
     "invalid-argument", CERTAIN, "got memory of which some is pinned already",
     "Register each range once, and unregister it before it is freed."},
};

static void read_status(const struct facts *facts, struct causes *causes)
{
    for (size_t i = 0; i < COUNT(readings) && !is_explained(causes); i++) {
        if (text_matches(facts->call.name, readings[i].functions) &&
            text_matches(facts->call.status_name, readings[i].statuses))
            add_fix(add_cause(causes, readings[i].id, readings[i].confidence, "%s %s%s", facts->call.name,
                              hedge(readings[i].confidence), readings[i].finding),
                    "%s", readings[i].fix);
    }
}

void rejected_argument(const struct facts *facts, struct causes *causes)
{
    bool is_cuda_call = facts->call.cuda_status != NO_CUDA_STATUS;

    if (text_matches(facts->call.status_name, bad_value) && !ends_with(facts->call.status_name, "_MISALIGNED_POINTER"))
        blame_bad_value(facts, causes);
    if (is_cuda_call || !failed_inside_cuda(facts))
        read_status(facts, causes);
    if (!is_explained(causes) && *facts->driver_words &&
        (*facts->call.name ? facts->call.cuda_status == CUDA_ERROR_INVALID_VALUE
                           : ends_with(facts->driver_words, " cannot be NULL")))
        quote_driver(facts, causes);
}
