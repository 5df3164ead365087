#include "policy/printed.h"

#include "base/system.h"
#include "base/text.h"
#include "track/context.h"

enum {
    MOST_DIAGNOSTICS = 16
};

/* For this long after a diagnostic, what else goes wrong may be its consequence. */
#define AFTERMATH (10 * SECOND)

static struct {
    int count;
    struct diagnostic each[MOST_DIAGNOSTICS];
    struct diagnostic latest; /* that was not speculative; its time is 0 if there is none */
    int64_t last_explained_time;
    struct reminder reminder;
    bool reminds_of_error;
    int64_t reminded_time; /* 0 unless it is a failure that a program can recover from */
    uint64_t reminded_epoch;
} printed;

static bool is_unexplained(const struct diagnostic *diagnostic)
{
    return text_equal(diagnostic->cause, "unknown");
}

static bool says_the_same(const struct diagnostic *one, const struct diagnostic *other)
{
    return text_equal(one->cause, other->cause) && one->summary_hash == other->summary_hash;
}

static bool is_same_failure(const struct diagnostic *one, const struct diagnostic *other)
{
    return says_the_same(one, other) && one->function == other->function && one->place_hash == other->place_hash;
}

/* Unexplained failures differ by what failed; a warning leaves room for the error that it foretold. */
static bool repeats_cause(const struct diagnostic *new, const struct diagnostic *old)
{
    if (is_unexplained(new))
        return says_the_same(new, old) && new->is_error == old->is_error;
    return text_equal(new->cause, old->cause) && new->is_error <= old->is_error;
}

static bool was_printed(const struct diagnostic *new,
                        bool (*matches)(const struct diagnostic *new, const struct diagnostic *old))
{
    for (int i = 0; i < printed.count; i++) {
        if (matches(new, &printed.each[i]))
            return true;
    }
    return false;
}

static bool is_in_aftermath(const struct diagnostic *diagnostic)
{
    return printed.latest.time && diagnostic->time - printed.latest.time < AFTERMATH;
}

static bool follows_closely(const struct diagnostic *diagnostic)
{
    return is_in_aftermath(diagnostic) && !progress_since(printed.latest.epoch, NO_DEVICE);
}

bool comes_after_recovery(const struct diagnostic *diagnostic)
{
    return printed.latest.time && !diagnostic->is_speculative && !diagnostic->is_incidental &&
           diagnostic->epoch > printed.latest.epoch && progress_since(printed.latest.epoch, NO_DEVICE);
}

enum novelty novelty_now(const struct diagnostic *diagnostic)
{
    bool may_be_consequence = printed.last_explained_time && diagnostic->time - printed.last_explained_time < AFTERMATH;

    if (is_unexplained(diagnostic) && (diagnostic->is_speculative || may_be_consequence))
        return ONLY_COUNTED;
    /* The last places are kept for failures that have a cause. */
    if (printed.count >= (is_unexplained(diagnostic) ? MOST_DIAGNOSTICS / 2 : MOST_DIAGNOSTICS))
        return ONLY_COUNTED;
    return diagnostic->is_fault || !was_printed(diagnostic, repeats_cause) ? PRINTED : ONLY_COUNTED;
}

static enum novelty novelty_in_aftermath(const struct diagnostic *diagnostic)
{
    const struct diagnostic *latest = &printed.latest;

    if (is_same_failure(diagnostic, latest) || (latest->is_lasting && text_equal(diagnostic->cause, latest->cause)))
        return ONLY_COUNTED;
    /* A program that checks no status goes on to use the handle that it did not get. */
    if (is_unexplained(diagnostic) || diagnostic->is_incidental || latest->is_lasting || latest->is_creation ||
        (says_the_same(diagnostic, latest) && diagnostic->function != latest->function))
        return LOGGED;
    return PRINTED;
}

enum novelty novelty_at_end(const struct diagnostic *diagnostic)
{
    const struct diagnostic *latest = &printed.latest;

    if (diagnostic->is_speculative)
        return is_unexplained(diagnostic) || is_in_aftermath(diagnostic) ? ONLY_COUNTED : PRINTED;
    if (!latest->time)
        return PRINTED;
    if (latest->is_fault && region->faulted)
        return ONLY_COUNTED;
    /* Its own thread went on after it, and then failed again. */
    if (diagnostic->epoch < latest->epoch)
        return diagnostic->thread == latest->thread || diagnostic->is_incidental ? ONLY_COUNTED : LOGGED;
    if (follows_closely(diagnostic) || (diagnostic->is_incidental && is_in_aftermath(diagnostic)))
        return novelty_in_aftermath(diagnostic);
    return was_printed(diagnostic, is_same_failure) ? LOGGED : PRINTED;
}

static void remind_of(const struct diagnostic *diagnostic, bool stands_above)
{
    struct reminder *reminder = &printed.reminder;
    bool has_rival = reminder->above[0] && printed.latest.time &&
                     (diagnostic->is_speculative || diagnostic->is_incidental || follows_closely(diagnostic) ||
                      diagnostic->epoch < printed.latest.epoch);

    if (has_rival && (!stands_above || diagnostic->is_speculative || diagnostic->is_error < printed.reminds_of_error)) {
        if (!diagnostic->is_speculative && !says_the_same(diagnostic, &printed.latest))
            text_copy(reminder->also, sizeof reminder->also, diagnostic->headline);
        return;
    }
    text_copy(reminder->also, sizeof reminder->also,
              has_rival && !says_the_same(diagnostic, &printed.latest) ? reminder->above : "");
    text_copy(reminder->above, sizeof reminder->above, stands_above ? diagnostic->headline : "");
    text_copy(reminder->origin, sizeof reminder->origin, diagnostic->origin);
    printed.reminds_of_error = diagnostic->is_error;
    printed.reminded_time = diagnostic->is_speculative || diagnostic->is_fault ? 0 : diagnostic->time;
    printed.reminded_epoch = diagnostic->epoch;
}

void printed_add(const struct diagnostic *diagnostic, enum novelty novelty)
{
    remind_of(diagnostic, novelty == PRINTED || was_printed(diagnostic, is_same_failure));
    if (novelty != PRINTED)
        return;
    if (printed.count < MOST_DIAGNOSTICS)
        printed.each[printed.count++] = *diagnostic;
    if (!diagnostic->is_speculative)
        printed.latest = *diagnostic;
    if (!is_unexplained(diagnostic) && diagnostic->is_error)
        printed.last_explained_time = diagnostic->time;
}

void printed_forget(void)
{
    printed.count = 0;
    printed.latest.time = 0;
    printed.last_explained_time = 0;
    printed.reminder.above[0] = printed.reminder.also[0] = '\0';
}

struct reminder printed_take_reminder(void)
{
    struct reminder reminder = printed.reminder;
    int64_t age = clock_now(CLOCK_MONOTONIC) - printed.reminded_time;

    if (reminder.above[0] && printed.reminded_time && age > AFTERMATH &&
        progress_since(printed.reminded_epoch, NO_DEVICE))
        reminder.seconds_survived = age / SECOND;
    printed.reminder.above[0] = printed.reminder.also[0] = '\0';
    return reminder;
}
