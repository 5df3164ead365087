#include "region/calls.h"

#include "cuda/statuses.h"
#include "region/ring.h"

int call_cuda_status(const struct call *call)
{
    enum enum_id statuses = api_status_enum(call->function);

    if (statuses != ENUM_CUresult && statuses != ENUM_cudaError)
        return NO_CUDA_STATUS;
    return call->old_runtime ? status_from_old_runtime(call_status(call)) : call_status(call);
}

uint64_t call_bytes_requested(const struct call *call)
{
    uint64_t bytes = operand(call, 1);

    switch (call->meaning.role) {
    case ROLE_REQUESTS_MEMORY:
        if (call->meaning.operands[2] != NO_OPERAND && __builtin_mul_overflow(bytes, operand(call, 2), &bytes))
            return UINT64_MAX;
        return bytes;
    case ROLE_ALLOCATES:
    case ROLE_ALLOCATES_PHYSICAL:
        return bytes;
    default:
        return 0;
    }
}

bool failed_with_any(const struct thread *thread, const struct call *call, bool (*in_family)(int status))
{
    for (int i = 0; i < thread->inside_count; i++) {
        if (in_family(call_cuda_status(&thread->inside[i])))
            return true;
    }
    return in_family(call_cuda_status(call));
}

int history_copy(const struct thread *thread, struct call *calls, int most)
{
    int count = 0;

    for (uint32_t back = 1; back <= ring_used(thread->next_slot, CALL_RING) && count < most; back++) {
        const struct call *call = &thread->calls[(thread->next_slot - back) % CALL_RING];

        if (call->state == CALL_EMPTY || !call->sequence)
            continue;
        calls[count] = *call;
        /* A mark or a traced call has the exact time, which is ahead of the coarse one. */
        if (count > 0 && calls[count].time > calls[count - 1].time)
            calls[count].time = calls[count - 1].time;
        count++;
    }
    return count;
}

bool handle_given_to(const struct call *call, uint64_t *value)
{
    if (call->meaning.handle == NO_OPERAND)
        return false;
    *value = call->words[call->meaning.handle];
    if (call->meaning.library == LIBRARY_CUFFT)
        *value = (uint32_t)*value;
    return true;
}

uint64_t call_argument(const struct call *call, const char *names)
{
    struct signature signature;

    api_signature(call->function, &signature);

    const struct parameter *parameter = api_parameter(&signature, names);
    return parameter && parameter->word < (int)COUNT(call->words) ? call->words[parameter->word] : 0;
}

const struct failed_launch *failed_launch_in(const struct thread *thread, const struct call *call)
{
    const struct failed_launch *launch = &thread->failed_launch;

    return launch->inside_call == call->sequence && launch->is_measured ? launch : NULL;
}
