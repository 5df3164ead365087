/* The call would have been fine at another time: outside a capture, or before a fork. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>

static const char *what_broke_the_capture(const struct facts *facts, int status)
{
    const char *call = facts->call.name;

    switch (status) {
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
        return text_format("%s is not allowed while a CUDA graph is being captured", call);
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
        return text_format("%s broke a CUDA graph capture; %s only noticed it",
                           *facts->capture.broken_by ? facts->capture.broken_by : "an earlier call", call);
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return text_format("%s used the default stream while a CUDA graph was being captured", call);
    case CUDA_ERROR_STREAM_CAPTURE_UNJOINED:
        return "a CUDA graph capture ended with a stream that had not been joined back";
    case CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD:
        return "a CUDA graph capture was ended by another thread than the one that began it";
    default:
        return text_format("%s broke the rules of a CUDA graph capture", call);
    }
}

static void advise_on_capture(struct cause *cause, const struct facts *facts, int status)
{
    const char *culprit = *facts->capture.broken_by ? facts->capture.broken_by : facts->call.name;

    if (status == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) {
        add_fix(cause,
                "Have the capturing stream wait for an event of each stream that it forked, before the capture ends.");
    } else if (status == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD) {
        add_fix(cause, "End the capture on the thread that began it, or begin it in relaxed mode.");
    } else if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) {
        add_fix(cause, "Give that work the capturing stream, or make that stream with cudaStreamNonBlocking.");
    } else if (*facts->capture.begun_by && !facts->capture.same_thread) {
        add_fix(cause, "Another thread is capturing. Wait for it, or have it capture in thread-local mode%s.",
                uses(facts, PYTORCH) ? " (capture_error_mode=\"thread_local\")" : "");
    } else if (uses(facts, PYTORCH) && text_matches(culprit, "*Create")) {
        add_fix(cause,
                "Run the same step once before torch.cuda.graph(), on this thread, so that its handles exist by then.");
    } else if (uses(facts, PYTORCH)) {
        add_fix(
            cause,
            "Move what waits for the GPU, such as .item(), .cpu() or printing a tensor, out of torch.cuda.graph().");
    } else {
        add_fix(cause, "Call %s before the capture begins, or after it ends.", culprit);
    }
}

void graph_capture(const struct facts *facts, struct causes *causes)
{
    const struct call_fact *inner = failed_with_one_of(facts, status_is_about_capture);

    if (!inner)
        return;

    struct cause *cause =
        add_cause(causes, "graph-capture", CERTAIN, "%s", what_broke_the_capture(facts, inner->cuda_status));
    if (*facts->capture.begun_by)
        add_evidence(cause, "capture", "begun by %s", with_place(facts->capture.begun_by, facts->capture.begun_at));
    if (*facts->capture.broken_by)
        add_evidence(cause, "", "broken by %s", facts->capture.broken_by);
    advise_on_capture(cause, facts, inner->cuda_status);
}

void fork_after_init(const struct facts *facts, struct causes *causes)
{
    if (facts->fork.ancestor == JSON_UNKNOWN || !failed_with(facts, CUDA_ERROR_NOT_INITIALIZED))
        return;

    const char *who = facts->fork.worker == JSON_UNKNOWN ? "this process"
                                                         : text_format("worker process %" PRId64, facts->fork.worker);
    struct cause *cause = add_cause(causes, "fork-after-init", CERTAIN,
                                    "%s was forked after CUDA had started, and CUDA does not survive a fork", who);
    add_evidence(cause, "started", "in process %" PRId64 " by %s", facts->fork.ancestor,
                 with_place(facts->fork.started_by, facts->fork.started_at));
    if (uses(facts, PYTORCH) || uses(facts, JAX) || uses(facts, CUPY) || uses(facts, TENSORFLOW)) {
        add_fix(cause, "Start workers with spawn: multiprocessing.set_start_method(\"spawn\")%s.",
                uses(facts, PYTORCH) ? ", or DataLoader(multiprocessing_context=\"spawn\")" : "");
        add_fix(cause, "Or fork before that first use of the GPU.");
    } else {
        add_fix(cause,
                "Fork before that first CUDA call, or spawn a new program (fork and exec) for the child's work.");
    }
}
