#include "policy/faults.h"

#include "capture/gpu_dump.h"
#include "track/context.h"
#include "track/history.h"

#include <stdatomic.h>

static struct {
    _Atomic int device;
    _Atomic uint64_t context;
    _Atomic uint64_t reset_epoch; /* when the last fault was cleared; 0 if none was */
} fault;

void faults_after_fork(void)
{
    fault.reset_epoch = 0;
}

/* After a reset some drivers go on giving the old status, but a new fault needs a new launch. */
bool is_new_fault(const struct thread *thread)
{
    if (atomic_exchange(&region->faulted, true))
        return false;
    fault.device = thread->device;
    fault.context = thread->context;
    return !fault.reset_epoch || progress_since(fault.reset_epoch, NO_DEVICE);
}

void faults_forget(const struct thread *thread, const struct call *call)
{
    int device = call->meaning.operands[0] == NO_OPERAND ? thread->device : (int)operand(call, 0);
    bool is_faulted_one = call->meaning.role == ROLE_DESTROYS_CONTEXT
                              ? !fault.context || fault.context == operand(call, 0)
                              : fault.device == NO_DEVICE || device == NO_DEVICE || fault.device == device;

    if (region->faulted && !is_faulted_one)
        return;
    gpu_dump_forget();
    region->assertion[0] = '\0';
    if (atomic_exchange(&region->faulted, false))
        fault.reset_epoch = ++region->epoch;
}
