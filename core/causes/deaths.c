/* The process died on a signal, and `cudiag run` has read its black box. */
#include "causes/rules.h"

#include "base/text.h"

#include <inttypes.h>

enum {
    THREADS_SHOWN = 6,
    /* Slurm looks at time limits twice a minute, and clocks differ. */
    SECONDS_NEAR_LIMIT = 60
};

static void list_threads(struct cause *cause, const struct facts *facts)
{
    const struct call_fact *last = &facts->death.last_call;
    int shown = 0;

    EACH (thread, facts->death.threads) {
        if (shown < THREADS_SHOWN)
            add_evidence(cause, shown++ ? "" : "threads", "%" PRId64 " was in %s%s", thread->id, thread->calls,
                         thread->seconds > 1 ? text_format(", for %" PRId64 " s", thread->seconds) : "");
    }
    if (facts->death.threads.count > THREADS_SHOWN)
        add_evidence(cause, "", "and %d more, in the log", facts->death.threads.count - THREADS_SHOWN);
    if (!shown)
        add_evidence(cause, "threads", "none was in a CUDA call");
    if (*last->name && (!shown || last->status != 0))
        add_evidence(cause, "last", "%s = %s", last->name, last->status_name);
}

static void explain_crash(const struct facts *facts, struct causes *causes)
{
    bool in_call = facts->death.threads.count > 0;
    struct cause *cause =
        add_cause(causes, "crash", CERTAIN, "the process died of %s %s", facts->death.signal,
                  in_call ? text_format("while %s was running", facts->call.name) : "outside any CUDA call");

    list_threads(cause, facts);
    if (in_call && !text_equal(facts->death.signal, "SIGABRT"))
        add_fix(cause, "Check the host pointers and handles that it was given. A thread that was not in CUDA may be "
                       "the one that crashed.");
    else if (text_equal(facts->death.signal, "SIGABRT"))
        add_fix(cause, "The program aborted itself. Its last words, above, should say why.");
    else if (text_equal(facts->death.signal, "SIGBUS"))
        add_fix(cause, "Look for a full /dev/shm, or a mapped file that was cut short or replaced.");
    else
        add_fix(cause,
                "Look for host code that follows a pointer to the GPU's memory, or for a fault that is not CUDA's.");
    add_fix(cause, "gdb --args, or python -X faulthandler, shows the stack.");
}

static const char *how_it_ended(const struct facts *facts)
{
    if (facts->death.is_foreseen)
        return text_format("was sent %s, and did not end in time", facts->death.signal);
    /* All that is known then is that it never called exit. */
    return *facts->death.signal ? text_format("was killed by %s", facts->death.signal)
                                : "probably died of a signal that is not known";
}

static bool is_stuck(const struct facts *facts)
{
    EACH (thread, facts->death.threads) {
        if (thread->seconds > SECONDS_NEAR_LIMIT)
            return true;
    }
    return false;
}

static void explain_killing(const struct facts *facts, struct causes *causes)
{
    bool could_be_for_memory = !*facts->death.signal || text_equal(facts->death.signal, "SIGKILL");
    bool by_slurm = variable_in(facts, "SLURM_JOB_ID") && facts->death.was_from_outside &&
                    text_equal(facts->death.signal, "SIGTERM");
    bool at_limit = facts->death.seconds_to_limit != JSON_UNKNOWN && facts->death.seconds_to_limit < SECONDS_NEAR_LIMIT;
    const char *ending = how_it_ended(facts);
    struct cause *cause;

    if (could_be_for_memory && *facts->death.memory_killer) {
        enum confidence confidence = text_equal(facts->death.memory_killer, "cgroup") ? LIKELY : POSSIBLE;

        cause = add_cause(causes, "killed", confidence, "the process %s, %sfor want of the host's memory", ending,
                          hedge(confidence));
        add_evidence(cause, "memory", "the kernel's out-of-memory killer struck in this %s at that time",
                     confidence == LIKELY ? "job" : "machine");
        add_fix(cause, "Ask for more of the host's memory%s, or use fewer data-loading workers.",
                variable_in(facts, "SLURM_JOB_ID") ? " (--mem)" : "");
    } else if (by_slurm && at_limit) {
        cause = add_cause(causes, "killed", LIKELY, "the process %s, probably at the job's time limit", ending);
        add_fix(cause, "Ask for more time (--time), or save a checkpoint before the end (--signal=USR1@120).");
    } else if (by_slurm) {
        cause = add_cause(
            causes, "killed", CERTAIN,
            "the process %s, as Slurm does at a time limit, a scancel, a requeue or another task's failure", ending);
        add_fix(cause, "sacct -j %s -o JobID,State,ExitCode says which.", variable_in(facts, "SLURM_JOB_ID"));
    } else {
        cause = add_cause(causes, "killed", *facts->death.signal ? CERTAIN : LIKELY, "the process %s", ending);
        add_fix(cause, "%s",
                !*facts->death.signal
                    ? "Its parent's output should name the signal. With cudiag run directly around it, cudiag would."
                : could_be_for_memory
                    ? "Look in dmesg and the scheduler's log for who killed it: the host's memory is the usual reason."
                    : "Look in the scheduler's or the launcher's log for who sent the signal.");
    }
    if (!*facts->death.signal)
        add_evidence(cause, "signal", "its parent was not watched, or did not wait for it");
    list_threads(cause, facts);
    if (is_stuck(facts))
        add_fix(cause, "It was waiting for the GPU: look for a kernel that never ends, or a collective that another "
                       "rank never joined.");
}

void death(const struct facts *facts, struct causes *causes)
{
    if (*facts->death.signal && crashed(facts))
        explain_crash(facts, causes);
    else
        explain_killing(facts, causes);
}
