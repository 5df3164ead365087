#include "policy/workers.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/snapshot.h"
#include "policy/classify.h"
#include "track/context.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* A worker runs some batches ahead of its parent, which then gives each worker seconds to end. */
#define FAILURE_LIFE (60 * SECOND)

/* A worker may be killed at any point, so there is no lock: whoever moves `time` on writes, and `hash` shows whether
 * it finished. */
static struct shared_failure {
    _Atomic int64_t time;
    _Atomic bool is_probe;
    _Atomic uint64_t hash;
    char facts[256 * KIB];
} * shared;

void workers_prepare(void)
{
    void *pages = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (pages == MAP_FAILED)
        return;
    madvise(pages, sizeof *shared, MADV_DONTDUMP);
    shared = pages;
}

static int64_t life_of_failure(void)
{
    return shared->is_probe ? PROBE_LIFE : FAILURE_LIFE;
}

/* Gathering takes milliseconds, so it is done once a second at most. A probe gives way to a call that matters more. */
static bool claim(int64_t now, bool is_probe)
{
    int64_t before = shared->time;
    int64_t pause = is_probe == shared->is_probe ? SECOND : is_probe ? FAILURE_LIFE : 0;

    return (!before || now - before > pause) && atomic_compare_exchange_strong(&shared->time, &before, now);
}

void worker_leave_failure(struct incident *incident)
{
    bool is_probe = incident->state.call.meaning.role == ROLE_PROBES;

    if (!shared || !claim(incident->time, is_probe))
        return;
    shared->is_probe = is_probe;
    devices_sample(&incident->devices, NULL, false);

    struct snapshot *facts = arena_allocate(sizeof *facts);
    if (!facts)
        return;
    capture_snapshot(facts, incident, NULL);
    facts->fork.worker = region->pid;

    const char *text = snapshot_to_text(facts);
    text_copy(shared->facts, sizeof shared->facts, text);
    shared->hash = text_hash(text);
}

void worker_take_back_failure(void)
{
    if (shared && driver_start.ancestor)
        shared->hash = 0;
}

struct snapshot *workers_take_failure(int64_t *time)
{
    if (!shared || driver_start.ancestor || !(*time = atomic_exchange(&shared->time, 0)) ||
        clock_now(CLOCK_MONOTONIC) - *time > life_of_failure())
        return NULL;

    const char *text = text_slice(shared->facts, strnlen(shared->facts, sizeof shared->facts));
    struct snapshot *facts = arena_allocate(sizeof *facts);
    return facts && text_hash(text) == shared->hash && snapshot_from_text(facts, text) ? facts : NULL;
}
