#include "policy/in_progress.h"

#include "base/system.h"
#include "model/model.h"

#include <stdatomic.h>
#include <string.h>

enum {
    MOST_REPORTS = 64
};

struct report {
    _Atomic int64_t began; /* 0 while the slot is free */
    _Atomic int thread_id;
    struct thread *_Atomic thread;
};

static struct report reports[MOST_REPORTS];
static _Atomic int report_count;

struct report *report_begin(struct thread *thread)
{
    int64_t now = clock_now(CLOCK_MONOTONIC);

    for (struct report *report = reports; report < reports + MOST_REPORTS; report++) {
        if (!atomic_compare_exchange_strong(&report->began, &(int64_t){0}, now))
            continue;
        report->thread_id = thread ? thread->id : thread_id();
        report->thread = thread;
        report_count++;
        return report;
    }
    return NULL;
}

void report_finish(struct report *report)
{
    if (!report)
        return;
    report->thread = NULL;
    report->thread_id = 0;
    report->began = 0;
    report_count--;
}

void report_note_logged(int id)
{
    for (struct report *report = reports; report < reports + MOST_REPORTS; report++) {
        struct thread *thread = report->thread;

        if (thread && thread->id == id)
            thread->reporting_severity = SEVERITY_UNKNOWN;
    }
}

struct thread *reports_wait(int64_t longest)
{
    struct thread *unfinished = NULL;

    for (struct report *report = reports; report_count > 0 && report < reports + MOST_REPORTS; report++) {
        int64_t began = report->began;

        if (!began || report->thread_id == thread_id())
            continue;
        while (report->began == began && clock_now(CLOCK_MONOTONIC) - began < longest)
            sleep_briefly();
        if (report->began == began && !unfinished)
            unfinished = report->thread;
    }
    return unfinished;
}

void reports_after_fork(void)
{
    memset(reports, 0, sizeof reports);
    report_count = 0;
}
