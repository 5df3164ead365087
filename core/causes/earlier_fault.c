/* A kernel faulted, or something else poisoned the context, which a later call reports. */
#include "causes/causes.h"

#include "causes/common/faults.h"

#include <inttypes.h>

static const char *what_the_kernel_did(int status)
{
    switch (status) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
        return "read or wrote a bad address";
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return "used a misaligned address";
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        return "ran an illegal instruction";
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
        return "overflowed or corrupted its stack";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "ran past the GPU's time limit";
    case CUDA_ERROR_LAUNCH_FAILED:
        return "trapped or faulted";
    default:
        return "faulted";
    }
}

static void say_what_was_checked(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    const struct gpu_info *gpu = gpu_in_use(snapshot);
    bool pooled = false;

    EACH (owner, snapshot->owners)
        pooled |= framework_with_pool(owner->path) != NULL;
    if (snapshot->operations.checked > 0 && snapshot->operations.suspects.count == 0 &&
        !*snapshot->faulting_kernel.kernel)
        add_evidence(diagnosis, "checked", "no operand of %" PRId64 " library call%s is out of place%s",
                     snapshot->operations.checked, snapshot->operations.checked == 1 ? "" : "s",
                     pooled ? ", though a pool hides the bounds of its arrays" : "");
    if (gpu && gpu->ecc_errors > 0)
        add_evidence(diagnosis, "ecc", "this GPU has had uncorrected memory errors, so try another one too");
    if (*snapshot->missing.faulting_kernel)
        add_evidence(diagnosis, "pinpoint", "%s", snapshot->missing.faulting_kernel);
}

/* These poison the context too, but may be no kernel's doing. */
static bool blame_outsider(const struct snapshot *snapshot, struct findings *out, int status)
{
    static const struct {
        int status;
        char event[72];
        char fix[104];
    } outsiders[] = {
        {CUDA_ERROR_MPS_CLIENT_TERMINATED, "the MPS server ended this client",
         "Look in the MPS server's log for why, and start the process again."},
        {CUDA_ERROR_EXTERNAL_DEVICE, "a device that shares data with the GPU had an error",
         "Look at the device whose signal CUDA was waiting for, and start the process again."},
        {CUDA_ERROR_CONTAINED, "the GPU contained an error, of its hardware or of an access to a peer",
         "Look for Xid lines in dmesg, and for another rank that ended while its memory was in use here."},
    };

    for (size_t i = 0; i < COUNT(outsiders); i++) {
        if (outsiders[i].status != status)
            continue;
        add_fix(add_diagnosis(out, CERTAIN, "%s; %s only noticed it", outsiders[i].event, failed_function(snapshot)),
                "%s", outsiders[i].fix);
        return true;
    }
    return false;
}

void earlier_fault(const struct snapshot *snapshot, struct findings *out)
{
    const struct call_record *inner = failed_with_one_of(snapshot, status_is_sticky);

    if (!inner || failed_with(snapshot, CUDA_ERROR_ASSERT) || blame_outsider(snapshot, out, cuda_status(inner)))
        return;

    struct diagnosis *diagnosis =
        add_diagnosis(out, CERTAIN, "%s", fault_headline(snapshot, inner, what_the_kernel_did(cuda_status(inner))));
    list_suspect_kernels(diagnosis, snapshot, inner);
    say_what_was_checked(diagnosis, snapshot);
    advise_on_other_clients(diagnosis, snapshot);
    if (cuda_status(inner) == CUDA_ERROR_LAUNCH_TIMEOUT) {
        add_fix(diagnosis, "Split the work into shorter kernels, or use a GPU that drives no display.");
    } else if (cuda_status(inner) == CUDA_ERROR_MISALIGNED_ADDRESS) {
        add_fix(diagnosis, "Look for a pointer that is cast to a wider type, such as float4, at an offset that is no "
                           "multiple of its size.");
        add_fix(diagnosis, "compute-sanitizer names the access.");
    } else if (launches_block(snapshot) || *snapshot->faulting_kernel.kernel) {
        add_fix(diagnosis,
                "Check the indices, sizes and pointers that it was given. compute-sanitizer names the access.");
    } else {
        add_fix(diagnosis, "Check the indices, sizes and pointers that these kernels were given.");
        add_fix(diagnosis, "%s, and compute-sanitizer the access.",
                *snapshot->missing.faulting_kernel ? "CUDA_LAUNCH_BLOCKING=1 names the launch"
                                                   : "CUDIAG_PINPOINT=1 names the guilty one");
    }
}

const struct cause earlier_fault_cause = {.id = "earlier-fault"};

const struct cause_page earlier_fault_page = {
    .topic = TOPIC_FAULT,
    .summary = "An earlier kernel faulted, most often on a bad address.",
    .details = "The message lists the kernels launched since the last good synchronisation, those in graphs too, "
               "and the code that launched each. NVIDIA's Multi-Process Service (MPS) reports one client's fault to "
               "all on that GPU, so there the headline says that it may be another's, and the server's log says "
               "whose.",
    .fix = "Check the indices, sizes and pointers that those kernels were given. `CUDIAG_PINPOINT=1` names the "
           "one that faulted, with its block and thread.",
    .evidence = "The status is one that poisons the context, and not an assertion. The operands of the library calls "
                "that launched those kernels are checked first, and one that is out of place takes the headline. No "
                "kernel is blamed when the MPS server ended the client (810), an external device failed (911), or "
                "the GPU contained an error (226).",
    .rank = 15,
    .how_to_tell = "Every later CUDA call fails too, and with CUDA_LAUNCH_BLOCKING=1 the error moves to an earlier "
                   "line.",
    .confirmation = CONFIRM_BY_PINPOINT,
    .usual = {ON_CUSOLVER_EXECUTION_FAILED, ON_EXECUTION_FAILED, ON_INTERNAL_ERROR, ON_MAPPING_ERROR,
              ON_ILLEGAL_ADDRESS, ON_MISALIGNED_ADDRESS, ON_KERNEL_FAULTED, ON_WORK_ENDED, ON_NCCL_CUDA_ERROR},
    .rarer = {ON_CUSOLVER_NOT_CREATED, ON_CUBLAS_NOT_CREATED, ON_CUDNN_NOT_INITIALIZED, ON_LIBRARY_NOT_INITIALIZED,
              ON_ALLOC_FAILED, ON_CUSOLVER_INTERNAL_ERROR, ON_CUFFT_INTERNAL_ERROR, ON_UNKNOWN_ERROR},
};
