/* A fault poisons the context, so the call that reports it is rarely the one that caused it. */
#include "causes/rules.h"

#include "base/text.h"
#include "causes/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    KERNELS_SHOWN = 6,
    LINE_WIDTH = 100
};

static bool is_library_call(const char *function)
{
    return text_matches(function, "cublas*,cusolver*,cudnn*,cusparse*,cufft*,curand*,nccl*");
}

static const char *graph_title(const struct kernel_fact *graph)
{
    const char *names = "";
    int left = cJSON_GetArraySize(graph->graph_kernels);

    JSON_EACH (kernel, graph->graph_kernels) {
        const char *name = kernel_for_people(cJSON_IsString(kernel) ? kernel->valuestring : "");

        if (*names && strlen(names) + strlen(name) > LINE_WIDTH)
            break;
        names = text_join(names, ", ", name);
        left--;
    }
    return text_format("a graph%s%s%s", *names ? " of " : "", names,
                       left ? text_format(" and %s%d more", graph->graph_has_more ? "at least " : "", left) : "");
}

static const char *origin_of(const struct kernel_fact *kernel)
{
    if (is_library_call(kernel->launched_by))
        return text_format(", from %s%s%s", kernel->launched_by, *kernel->launched_at ? " at " : "",
                           kernel->launched_at);
    return *kernel->launched_at ? text_format(", from %s", kernel->launched_at) : "";
}

/* Numbers the kernels that differ only in what a line has no room for, or in their parameters. */
static const char *name_among_kernels(const struct facts *facts, const struct kernel_fact *kernel)
{
    const char *name = kernel_for_people(kernel->name);
    const struct kernel_fact *kernels = facts->kernels.items;
    int variants = 0;
    int own = 0;

    for (int i = 0; i < facts->kernels.count && i < KERNELS_SHOWN; i++) {
        int first = 0;

        while (!text_equal(kernels[first].name, kernels[i].name))
            first++;
        variants += first == i && text_equal(kernel_for_people(kernels[i].name), name);
        if (!own && text_equal(kernels[i].name, kernel->name))
            own = variants;
    }
    return variants > 1 ? text_format("%s (variant %d)", name, own) : name;
}

static const char *kernel_title(const struct facts *facts, const struct kernel_fact *kernel)
{
    return text_format("%s%s%s", kernel->is_graph ? graph_title(kernel) : name_among_kernels(facts, kernel),
                       kernel->launches > 1 ? text_format(" (%" PRId64 " launches)", kernel->launches) : "",
                       origin_of(kernel));
}

static void list_kernels_since_sync(struct cause *cause, const struct facts *facts)
{
    if (facts->kernels.count == 0) {
        add_evidence(cause, "kernels", "cudiag saw no launch since the last good synchronisation");
        return;
    }
    add_evidence(cause, "kernels", "launched since the last good synchronisation, the latest first:");
    for (int i = 0; i < facts->kernels.count && i < KERNELS_SHOWN; i++)
        add_evidence(cause, "", "  %s", kernel_title(facts, &facts->kernels.items[i]));
    if (facts->kernels.count > KERNELS_SHOWN)
        add_evidence(cause, "", "  and %d more, in the log", facts->kernels.count - KERNELS_SHOWN);
    else if (facts->more_kernels)
        add_evidence(cause, "", "  and earlier ones, which were not kept");
}

/* From: FILE:LINE: FUNCTION: block: [0,0,0], thread: [0,0,0] Assertion `EXPRESSION` failed. */
static bool quote_assertion(struct cause *cause, const struct facts *facts)
{
    const char *expression = text_between(facts->assertion, "Assertion `", "` failed");
    const char *function = text_between(facts->assertion, ": ", ": block: [");

    if (!expression || !function)
        return false;
    add_evidence(cause, "assert", "%s", expression);
    add_evidence(cause, "source", "%s", text_between(facts->assertion, "", ": "));
    /* Triton does not say. */
    if (text_equal(function, "unknown"))
        return false;
    add_evidence(cause, "kernel", "%.200s", function);
    return true;
}

/* A library's call launches kernels of its own, so if the fault came in the middle of it, one of those may be to blame.
 */
static bool may_be_guilty(const struct facts *facts)
{
    EACH (kernel, facts->kernels) {
        if (text_equal(kernel->launched_by, facts->call.name) && is_library_call(kernel->launched_by))
            return true;
    }
    return false;
}

/* When each launch waits for its kernel, the launch that fails is the guilty one. */
static bool is_caught_in_the_act(const struct facts *facts, const struct call_fact *inner)
{
    return launches_block(facts) && text_matches(inner->name, "cuLaunch*Kernel*,cuGraphLaunch");
}

/* MPS reports one client's fault to all on that GPU, and does not say whose it was. */
static bool may_be_another_clients(const struct facts *facts)
{
    return facts->gpu && facts->gpu->may_be_under_mps && !*facts->assertion && !*facts->culprit.kernel;
}

static void advise_on_other_clients(struct cause *cause, const struct facts *facts)
{
    if (may_be_another_clients(facts))
        add_fix(cause,
                "First learn whose it was: read the MPS server's log, or run without MPS. If it was this one's:");
}

static const char *accuse(const struct facts *facts, const struct call_fact *inner, const char *deed)
{
    const char *call = facts->call.name;

    if (may_be_another_clients(facts))
        return text_format("a kernel of this process or of another MPS client %s; %s noticed it", deed, call);
    if (is_caught_in_the_act(facts, inner))
        return text_format("the kernel that was launched here %s", deed);
    if (may_be_guilty(facts) && !*facts->assertion)
        return text_format("an earlier kernel %s; this %s is where it came to light", deed, call);
    return text_format("an earlier kernel %s; %s only noticed it", deed, call);
}

/* The ledger cuts long names short. */
static void name_culprit(struct cause *cause, const struct facts *facts)
{
    const char *origin = "";

    EACH (kernel, facts->kernels) {
        if (!*origin && *kernel->name && starts_with(facts->culprit.kernel, kernel->name))
            origin = origin_of(kernel);
    }
    add_evidence(cause, "kernel", "%s%s", kernel_for_people(facts->culprit.kernel), origin);
    if (*facts->culprit.function)
        add_evidence(cause, "", "in %s", kernel_for_people(facts->culprit.function));
    if (*facts->culprit.block)
        add_evidence(cause, "", "block %s%s%s", facts->culprit.block, *facts->culprit.thread ? ", thread " : "",
                     facts->culprit.thread);
}

static void list_suspects(struct cause *cause, const struct facts *facts, const struct call_fact *inner)
{
    if (*facts->culprit.kernel)
        name_culprit(cause, facts);
    else if (!is_caught_in_the_act(facts, inner))
        list_kernels_since_sync(cause, facts);
    else if (*inner->kernel)
        add_evidence(cause, "kernel", "%s", kernel_for_people(inner->kernel));
}

/* PyTorch's checks of values: in sampling, and in binary cross-entropy. */
static const char *advice_on_pytorch_assertion(const char *assertion)
{
    if (text_matches(assertion,
                     "*probability tensor contains*,*invalid multinomial distribution*,*MultinomialKernel.cu*"))
        return "The probabilities to sample from have a NaN, an Inf or no positive value: check the logits, and try "
               "float32.";
    if (text_matches(assertion, "*input_val >= zero*,*target_val >= zero*"))
        return "Binary cross-entropy needs values from 0 to 1: look for a NaN or a missing sigmoid, or use "
               "BCEWithLogitsLoss.";
    return "This is usually an index or a label out of range: check embeddings, gathers and class labels.";
}

void earlier_assert(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *inner = failed_with(facts, CUDA_ERROR_ASSERT);

    if (!inner)
        return;

    struct cause *cause =
        add_cause(causes, "earlier-assert", CERTAIN, "%s", accuse(facts, inner, "failed an assertion"));
    if (!quote_assertion(cause, facts))
        list_suspects(cause, facts, inner);
    advise_on_other_clients(cause, facts);
    if (uses(facts, PYTORCH)) {
        add_fix(cause, "%s", advice_on_pytorch_assertion(facts->assertion));
        add_fix(cause, "On the CPU, the same step names the bad one.");
    } else {
        add_fix(cause, "Check what that kernel was given.");
    }
    if (!launches_block(facts))
        add_fix(cause, "CUDA_LAUNCH_BLOCKING=1 stops the program at the line that launches it.");
}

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

static void say_what_was_checked(struct cause *cause, const struct facts *facts)
{
    bool pooled = false;

    EACH (owner, facts->owners)
        pooled |= framework_with_pool(owner->path) != NO_FRAMEWORK;
    if (facts->operations_checked > 0 && facts->suspects.count == 0 && !*facts->culprit.kernel)
        add_evidence(cause, "checked", "no operand of %" PRId64 " library call%s is out of place%s",
                     facts->operations_checked, facts->operations_checked == 1 ? "" : "s",
                     pooled ? ", though a pool hides the bounds of its arrays" : "");
    if (facts->gpu && facts->gpu->ecc_errors > 0)
        add_evidence(cause, "ecc", "this GPU has had uncorrected memory errors, so try another one too");
    if (*facts->culprit.excuse)
        add_evidence(cause, "pinpoint", "%s", facts->culprit.excuse);
}

/* These poison the context too, but may be no kernel's doing. */
static bool blame_outsider(const struct facts *facts, struct causes *causes, int status)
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
        add_fix(
            add_cause(causes, "earlier-fault", CERTAIN, "%s; %s only noticed it", outsiders[i].event, facts->call.name),
            "%s", outsiders[i].fix);
        return true;
    }
    return false;
}

void earlier_fault(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *inner = failed_with_one_of(facts, status_is_sticky);

    if (!inner || failed_with(facts, CUDA_ERROR_ASSERT) || blame_outsider(facts, causes, inner->cuda_status))
        return;

    struct cause *cause = add_cause(causes, "earlier-fault", CERTAIN, "%s",
                                    accuse(facts, inner, what_the_kernel_did(inner->cuda_status)));
    list_suspects(cause, facts, inner);
    say_what_was_checked(cause, facts);
    advise_on_other_clients(cause, facts);
    if (inner->cuda_status == CUDA_ERROR_LAUNCH_TIMEOUT) {
        add_fix(cause, "Split the work into shorter kernels, or use a GPU that drives no display.");
    } else if (inner->cuda_status == CUDA_ERROR_MISALIGNED_ADDRESS) {
        add_fix(cause, "Look for a pointer that is cast to a wider type, such as float4, at an offset that is no "
                       "multiple of its size.");
        add_fix(cause, "compute-sanitizer names the access.");
    } else if (launches_block(facts) || *facts->culprit.kernel) {
        add_fix(cause, "Check the indices, sizes and pointers that it was given. compute-sanitizer names the access.");
    } else {
        add_fix(cause, "Check the indices, sizes and pointers that these kernels were given.");
        add_fix(cause, "%s, and compute-sanitizer the access.",
                *facts->culprit.excuse ? "CUDA_LAUNCH_BLOCKING=1 names the launch"
                                       : "CUDIAG_PINPOINT=1 names the guilty one");
    }
}
