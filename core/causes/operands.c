/* An operand is not where the call needs it. A library takes the address on trust, and its kernel faults later. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>

/* What is known when an operand is judged. */
struct trial {
    const struct facts *facts;
    const struct operation_fact *operation;
    const struct operand_fact *operand;
    bool after_fault;
    struct causes *causes;
};

/* The operand is wrong for sure, but after a fault some other kernel may be wrong too. */
static struct cause *blame(const struct trial *trial, const char *id, const char *finding)
{
    const struct facts *facts = trial->facts;
    const char *call = trial->operation->call.name;

    if (!trial->after_fault)
        return add_cause(trial->causes, id, CERTAIN, "%s: %s", call, finding);

    bool is_sure = *facts->culprit.kernel;
    struct cause *cause = add_cause(trial->causes, id, is_sure ? CERTAIN : LIKELY, "an earlier %s %sfaulted: %s", call,
                                    is_sure ? "" : "probably ", finding);
    add_evidence(cause, "earlier", "%s", with_place(call, trial->operation->called_at));
    return cause;
}

static void blame_side(const struct trial *trial)
{
    const struct operand_fact *operand = trial->operand;
    bool on_host = text_equal(operand->place, "host");
    bool by_mode = operand->is_scalar && starts_with(trial->operation->call.name, "cublas");
    struct cause *cause =
        blame(trial, "host-pointer",
              text_format("%s is %s%s", operand->name, on_host ? "in host memory" : "on the GPU",
                          by_mode   ? text_format(", but the pointer mode says %s", on_host ? "device" : "host")
                          : on_host ? ", which the GPU can't reach"
                                    : ", and this call reads it on the host"));

    if (by_mode)
        add_fix(cause, "Set the pointer mode to CUBLAS_POINTER_MODE_%s, or move the scalar.",
                on_host ? "HOST" : "DEVICE");
    else if (!on_host)
        add_fix(cause, "Pass the address of a variable on the host.");
    else if (ends_with(operand->name, "array") || ends_with(operand->name, "Array"))
        add_fix(cause, "The array of pointers must be on the GPU too, as the matrices are: copy it there.");
    else if (uses(trial->facts, PYTORCH))
        add_fix(
            cause,
            "Move that tensor to the GPU with .to(device). Look for a parameter or an input that stayed on the CPU.");
    else
        add_fix(
            cause,
            "Pass memory from cudaMalloc, and copy the data there first. Check too that no two arguments are swapped.");
}

static void blame_overrun(const struct trial *trial)
{
    const struct operand_fact *operand = trial->operand;
    int64_t left = operand->allocated - operand->offset;
    bool look_alike = text_equal(text_bytes(operand->bytes), text_bytes(left));
    struct cause *cause =
        blame(trial, "operand-overrun",
              text_format("%s needs %s, and its allocation has %s%s", operand->name,
                          look_alike ? text_format("%" PRId64 " bytes", operand->bytes) : text_bytes(operand->bytes),
                          look_alike ? text_format("%" PRId64, left) : text_bytes(left),
                          operand->offset > 0 ? " from there on" : ""));

    add_evidence(cause, "memory", "%" PRId64 " bytes from offset %" PRId64 " of %" PRId64 "%s", operand->bytes,
                 operand->offset, operand->allocated,
                 *operand->owner ? text_format(", allocated by %s", owner_title(operand->owner)) : "");
    if (framework_with_pool(operand->owner) != NO_FRAMEWORK)
        add_evidence(cause, "", "that is a block of its pool, so the array itself may end sooner still");
    add_fix(cause, "Check the sizes, leading dimension, stride and element type against what was allocated.");
}

static void blame_free(const struct trial *trial)
{
    const struct operand_fact *operand = trial->operand;
    struct cause *cause =
        blame(trial, "use-after-free", text_format("%s lies in memory that had been freed", operand->name));

    add_evidence(cause, "freed", "%s by %s", text_bytes(operand->allocated),
                 with_place(operand->freed_by, operand->freed_at));
    if (uses(trial->facts, PYTORCH) || uses(trial->facts, CUPY))
        add_fix(cause, "Keep a reference to the array for as long as its address is in use.");
    else
        add_fix(cause,
                "Free it once, after its last use. Look for a copy of the pointer, or of an object that frees it.");
}

static void blame_device(const struct trial *trial)
{
    const struct operand_fact *operand = trial->operand;
    struct cause *cause =
        blame(trial, "wrong-device",
              text_format("%s is on GPU %" PRId64 ", and the call runs on GPU %" PRId64 " with no peer access",
                          operand->name, operand->device, trial->operation->device));

    if (uses(trial->facts, PYTORCH))
        add_fix(cause, "Put all of its tensors on one GPU. In an extension, set a device guard from the input.");
    else
        add_fix(cause,
                "Copy it over, or call cudaSetDevice(%" PRId64 ") and use that GPU's handle, or enable peer access.",
                operand->device);
}

static bool judge(const struct trial *trial)
{
    const struct operand_fact *operand = trial->operand;
    const struct gpu_fact *gpu = gpu_numbered(trial->facts, trial->operation->device);
    bool for_device = text_equal(operand->side, "device");
    bool runs_kernel = !failed_with(trial->facts, CUDA_ERROR_INVALID_VALUE);

    if (operand->is_null)
        add_fix(blame(trial, "invalid-argument", text_format("%s is null", operand->name)),
                "Check that its allocation was made, and succeeded.");
    else if (text_equal(operand->place, "freed"))
        blame_free(trial);
    else if (text_equal(operand->place, "host")
                 ? for_device && gpu && !(gpu->reaches_host && runs_kernel)
                 : text_equal(operand->place, "device") && text_equal(operand->side, "host"))
        blame_side(trial);
    else if (operand->allocated > 0 && operand->offset >= 0 && operand->bytes > operand->allocated - operand->offset)
        blame_overrun(trial);
    else if (runs_kernel && gpu && !gpu->reaches_peers && operand->device != JSON_UNKNOWN &&
             operand->device != gpu->ordinal)
        blame_device(trial);
    else if (text_matches(trial->operation->call.name, "cu*Free*") && operand->offset > 0)
        add_fix(blame(trial, "invalid-argument",
                      text_format("%s is %" PRId64 " bytes into an allocation", operand->name, operand->offset)),
                "Free the very address that was allocated.");
    else
        return false;
    return true;
}

static bool judge_all(const struct facts *facts, const struct operation_fact *operation, bool after_fault,
                      struct causes *causes)
{
    EACH (operand, operation->operands) {
        if (judge(&(struct trial){facts, operation, operand, after_fault, causes}))
            return true;
    }
    return false;
}

/* A library that returns a status has not followed its operands, unless it failed in a copy. */
void bad_operand(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *refusal = failed_with(facts, CUDA_ERROR_INVALID_VALUE);

    if (facts->checking || (refusal && text_matches(refusal->name, "cu*Mem*,cudaFree*")))
        judge_all(facts, &facts->operation, false, causes);
}

/* The host can't read the GPU's memory. What is wrong with any other operand would show on the GPU, and later. */
void fatal_operand(const struct facts *facts, struct causes *causes)
{
    EACH (operand, facts->operation.operands) {
        if (text_equal(operand->side, "host") &&
            judge(&(struct trial){facts, &facts->operation, operand, false, causes}))
            return;
    }
}

static bool could_have_launched_culprit(const struct facts *facts, const struct operation_fact *operation)
{
    EACH (kernel, facts->kernels) {
        if (starts_with(facts->culprit.kernel, kernel->name) && *kernel->name &&
            text_equal(kernel->launched_by, operation->call.name))
            return true;
    }
    return !*facts->culprit.kernel;
}

void earlier_bad_operand(const struct facts *facts, struct causes *causes)
{
    if (!failed_with(facts, CUDA_ERROR_ILLEGAL_ADDRESS))
        return;
    EACH (operation, facts->suspects) {
        if (could_have_launched_culprit(facts, operation) && judge_all(facts, operation, true, causes))
            return;
    }
    /* With blocking launches, or a call that waits, the fault comes to light in the guilty call itself. */
    EACH (kernel, facts->kernels) {
        if (text_equal(kernel->launched_by, facts->call.name) &&
            could_have_launched_culprit(facts, &facts->operation)) {
            judge_all(facts, &facts->operation, false, causes);
            return;
        }
    }
    if (launches_block(facts))
        judge_all(facts, &facts->operation, false, causes);
}
