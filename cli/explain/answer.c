#include "explain/answer.h"

#include "base/text.h"
#include "cuda/libraries.h"
#include "explain/manual.h"
#include "verbs.h"

#include <inttypes.h>

enum settling {
    BY_RUNNING,
    BY_DOCTOR,
    BY_PINPOINTING,
    BY_CHECKING,
    BY_REPORTING
};

static const char *const settlings[] = {
    [BY_RUNNING] = "cudiag run -- COMMAND",
    [BY_DOCTOR] = "cudiag doctor && cudiag run -- COMMAND",
    [BY_PINPOINTING] = "CUDIAG_PINPOINT=1 cudiag run -- COMMAND",
    [BY_CHECKING] = "CUDIAG_CHECK=1 cudiag run -- COMMAND",
    [BY_REPORTING] = "cudiag run -- COMMAND; cudiag report",
};

static const struct sign {
    const char *cause;
    enum settling settling;
    const char *text;
} signs[] = {
#define SIGN(cause, settling, text) {cause, settling, text},
#include "explain/signs.def"
#undef SIGN
};

static const struct fit {
    const char *statuses;
    const char *calls;
    const char *meaning;
    const char *usual;
    const char *rarer;
} fits[] = {
#define FIT(statuses, calls, meaning, usual, rarer) {statuses, calls, meaning, usual, rarer},
#include "explain/fits.def"
#undef FIT
};

struct candidate {
    enum standing standing;
    const struct quote *quote;
};

static const struct fit *fit_of(const struct status *status, enum function call)
{
    static const struct fit none = {.meaning = "", .usual = "", .rarer = ""};

    for (const struct fit *fit = fits; status && fit < fits + COUNT(fits); fit++) {
        if (status_matches(status, fit->statuses) && text_matches(call ? api_name(call) : "", fit->calls))
            return fit;
    }
    return &none;
}

static void promote(struct candidate *candidate, enum standing standing, const struct quote *quote)
{
    if (standing < candidate->standing)
        *candidate = (struct candidate){standing, quote};
}

static struct candidate weigh(const char *cause, const struct traceback *traceback)
{
    const struct fit *first = fit_of(traceback->statuses[0].status, failing_call(traceback));
    struct candidate candidate = {.standing = text_matches(cause, first->usual)   ? USUAL
                                              : text_matches(cause, first->rarer) ? RARER
                                                                                  : UNFITTING};
    bool fits_first = candidate.standing != UNFITTING;

    /* A later status that has one meaning, as a failed assertion's has, may be the plainer word for the same. */
    for (int i = 1; i < traceback->status_count; i++) {
        const char *usual = fit_of(traceback->statuses[i].status, NO_FUNCTION)->usual;

        if (text_matches(cause, usual))
            promote(&candidate, fits_first && text_equal(cause, usual) ? HINTED : RARER, &traceback->statuses[i].quote);
    }
    for (const struct clue *clue = traceback->clues; clue < traceback->clues + traceback->clue_count; clue++) {
        /* A death says how the program ended, and a status why. */
        bool is_death = traceback->status_count && text_matches(cause, "crash,killed");

        if (text_equal(clue->cause, cause) && (fits_first || clue->standing == SHOWN))
            promote(&candidate, is_death ? RARER : clue->standing, clue->standing < USUAL ? &clue->quote : NULL);
    }
    return candidate;
}

static void print_row(const char *label, const char *text)
{
    if (*text)
        print("  %-9s %s\n", label, text_printable(text));
}

static const char *status_title(const struct status *status)
{
    return text_format("%s (%s %d)", status->name, status_library(status), status->value);
}

static const char *joined(const struct mentions *mentions)
{
    const char *list = "";

    for (int i = 0; i < mentions->count; i++)
        list = text_join(list, ", ", mentions->texts[i]);
    return list;
}

static void print_findings(const struct traceback *traceback)
{
    enum function call = failing_call(traceback);

    print("The text shows:\n");
    print_row("from", joined(&traceback->setting.frameworks));
    print_row("call", call ? text_slice(api_name(call), unversioned_length(api_name(call))) : "");
    for (int i = 0; i < traceback->status_count; i++) {
        print_row(i ? "later" : "status", status_title(traceback->statuses[i].status));
        print_row("means", i ? "" : fit_of(traceback->statuses[i].status, call)->meaning);
    }
    print_row("status", traceback->status_count ? "" : "none");
    print_row("versions", joined(&traceback->setting.versions));
    for (int i = 0; i < traceback->setting.paths.count; i++)
        print_row(i ? "" : "paths", traceback->setting.paths.texts[i]);
}

static void print_candidate(int place, const struct sign *sign, const struct candidate *candidate)
{
    print("\n%d. %s%s: %s\n", place, sign->cause, candidate->standing == RARER ? " (rarer)" : "",
          manual_summary(sign->cause));
    if (candidate->quote)
        print_row(text_format("line %" PRId64, candidate->quote->line), candidate->quote->text);
    print_row("to tell", sign->text);
}

static void print_candidates(const struct traceback *traceback)
{
    enum settling settling = BY_RUNNING;
    int count = 0;

    for (enum standing standing = SHOWN; standing < UNFITTING; standing++) {
        for (const struct sign *sign = signs; sign < signs + COUNT(signs); sign++) {
            struct candidate candidate = weigh(sign->cause, traceback);

            if (candidate.standing != standing)
                continue;
            if (count++ == 0) {
                print("\nThat does not prove a cause. These fit, the commonest first%s:\n",
                      candidate.standing < USUAL ? " after those that a line points to" : "");
                settling = sign->settling;
            }
            print_candidate(count, sign, &candidate);
        }
    }
    if (count == 0)
        print("\nNo cause that cudiag knows goes with this status.\n");
    print("\nTo settle it, run the same command again, in the same place:\n  %s\n", settlings[settling]);
    if (count > 0)
        print("`cudiag explain ID` says more about a cause, and how to fix it.\n");
}

void answer_status(const struct status *status)
{
    struct traceback traceback = {.status_count = 1, .statuses = {{.status = status}}};
    const char *meaning = status->value == 0 ? "success" : fit_of(status, NO_FUNCTION)->meaning;

    print("%s%s%s\n", status_title(status), *meaning ? ": " : "", meaning);
    if (status->value != 0)
        print_candidates(&traceback);
}

bool answer_traceback(const struct traceback *traceback)
{
    bool shows_failure = traceback->status_count > 0;

    for (int i = 0; i < traceback->clue_count; i++)
        shows_failure |= traceback->clues[i].standing == SHOWN;
    if (shows_failure) {
        print_findings(traceback);
        print_candidates(traceback);
    }
    return shows_failure;
}
