#include "explain/statuses.h"

#include "base/text.h"

#include <strings.h>

/* Of every enum, and not only of the statuses. */
static const struct status values[] = {
#define VALUE(enumeration, name, value) {#name, ENUM_##enumeration, value},
#include "cuda/tables/values.def"
#undef VALUE
};

/* The runtime and the driver share their numbers, but each has some that the other lacks. */
static const struct {
    const char *word;
    enum enum_id enumeration;
} libraries[] = {
    {"cuda", ENUM_cudaError},          {"driver", ENUM_CUresult},           {"cuda", ENUM_CUresult},
    {"runtime", ENUM_cudaError},       {"cublas", ENUM_cublasStatus},       {"cublaslt", ENUM_cublasStatus},
    {"cusolver", ENUM_cusolverStatus}, {"cudnn", ENUM_cudnnStatus},         {"cusparse", ENUM_cusparseStatus},
    {"cufft", ENUM_cufftResult},       {"curand", ENUM_curandStatus},       {"nccl", ENUM_ncclResult},
    {"nvrtc", ENUM_nvrtcResult},       {"nvjitlink", ENUM_nvJitLinkResult},
};

const char *status_library(const struct status *status)
{
    for (size_t i = 0; i < COUNT(libraries); i++) {
        if (libraries[i].enumeration == status->enumeration)
            return libraries[i].word;
    }
    return NULL;
}

bool is_status_library(const char *word)
{
    return status_numbered(word, 0);
}

const struct status *status_named(const char *name)
{
    for (const struct status *status = values; status < values + COUNT(values); status++) {
        if (strcasecmp(status->name, name) == 0 && status_library(status))
            return status;
    }
    return NULL;
}

const struct status *status_numbered(const char *library, long value)
{
    for (size_t i = 0; i < COUNT(libraries); i++) {
        if (strcasecmp(libraries[i].word, library) != 0)
            continue;
        for (const struct status *status = values; status < values + COUNT(values); status++) {
            if (status->enumeration == libraries[i].enumeration && status->value == value)
                return status;
        }
    }
    return NULL;
}

bool status_matches(const struct status *status, const char *patterns)
{
    const char *other = status->enumeration == ENUM_cudaError ? api_value_name(ENUM_CUresult, status->value) : NULL;

    return text_matches(status->name, patterns) || (other && text_matches(other, patterns));
}

void suggest_status(struct suggestion *suggestion)
{
    for (const struct status *status = values; status < values + COUNT(values); status++) {
        if (status_library(status))
            consider_name(suggestion, status->name);
    }
}

void suggest_library(struct suggestion *suggestion)
{
    for (size_t i = 0; i < COUNT(libraries); i++)
        consider_name(suggestion, libraries[i].word);
}
