/* A kernel failed an assertion, which a later call reports. */
#include "causes/causes.h"

#include "base/text.h"
#include "causes/common/faults.h"

/* From: FILE:LINE: FUNCTION: block: [0,0,0], thread: [0,0,0] Assertion `EXPRESSION` failed. */
static bool quote_assertion(struct diagnosis *diagnosis, const struct snapshot *snapshot)
{
    const char *expression = text_between(snapshot->kernels.assertion, "Assertion `", "` failed");
    const char *function = text_between(snapshot->kernels.assertion, ": ", ": block: [");

    if (!expression || !function)
        return false;
    add_evidence(diagnosis, "assert", "%s", expression);
    add_evidence(diagnosis, "source", "%s", text_between(snapshot->kernels.assertion, "", ": "));
    /* Not every compiler of kernels gives the function's name. */
    if (text_equal(function, "unknown"))
        return false;
    add_evidence(diagnosis, "kernel", "%.200s", function);
    return true;
}

void earlier_assert(const struct snapshot *snapshot, struct findings *out)
{
    const struct call_record *inner = failed_with(snapshot, CUDA_ERROR_ASSERT);

    if (!inner)
        return;

    struct diagnosis *diagnosis =
        add_diagnosis(out, CERTAIN, "%s", fault_headline(snapshot, inner, "failed an assertion"));
    if (!quote_assertion(diagnosis, snapshot))
        list_suspect_kernels(diagnosis, snapshot, inner);
    advise_on_other_clients(diagnosis, snapshot);
    add_fix(diagnosis, "%s", framework_advice(snapshot, ADVICE_ASSERTION, "Check what that kernel was given."));
    add_framework_fix(diagnosis, snapshot, ADVICE_FIND_BAD_VALUE);
    if (!launches_block(snapshot))
        add_fix(diagnosis, "CUDA_LAUNCH_BLOCKING=1 stops the program at the line that launches it.");
}

const struct cause earlier_assert_cause = {.id = "earlier-assert"};

const struct cause_page earlier_assert_page = {
    .topic = TOPIC_FAULT,
    .summary = "An earlier kernel failed an assertion.",
    .details = "Kernels run after their launch has returned, so the call that failed only noticed it. The message "
               "gives the expression, the kernel, the file and the line. Under NVIDIA's Multi-Process Service "
               "(MPS), an assertion that this process did not print may be another client's, and the headline says "
               "so.",
    .fix = "In a framework such as PyTorch, look for an index or a label out of range; the same step on the CPU "
           "names it. The context is lost, so start the process again.",
    .evidence = "The status is 710, in the call or inside it.",
    .rank = 14,
    .how_to_tell = "Lines with \"Assertion ... failed\" come before the error, and on the CPU the same step names a "
                   "bad index.",
    .usual = {ON_CUBLAS_NOT_CREATED, ON_ALLOC_FAILED, ON_CUSOLVER_EXECUTION_FAILED, ON_EXECUTION_FAILED,
              ON_MAPPING_ERROR, ON_ASSERT},
    .rarer = {ON_CUSOLVER_NOT_CREATED, ON_CUDNN_NOT_INITIALIZED, ON_LIBRARY_NOT_INITIALIZED, ON_CUSOLVER_INTERNAL_ERROR,
              ON_CUFFT_INTERNAL_ERROR, ON_INTERNAL_ERROR, ON_NCCL_CUDA_ERROR},
    .decisive_phrases = "block: [*thread: [*assertion",
};
