#include "intercept/loader.h"

#include "base/arena.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "intercept/guard.h"
#include "intercept/life.h"
#include "intercept/scan.h"
#include "policy/policy.h"
#include "policy/watchdog.h"
#include "support/signals.h"
#include "track/history.h"
#include "track/loads.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

/* Two buffers, since the program may still be reading the last error when we collect the next. */
struct notes {
    bool pending;
    bool is_inherited; /* the pending call was made before a fork */
    bool deep;
    char *unread;
    int unread_errno; /* what dlerror set errno to, or 0 */
    const char *last_given;
    struct load load;
    char errors[2][32 * KIB];
};

static THREAD_LOCAL struct notes *notes;
static THREAD_LOCAL bool is_paused;
static pthread_key_t thread_end;
static bool has_thread_end;

static void discard_notes(void *unused)
{
    (void)unused;
    pages_unmap(notes, sizeof *notes);
    notes = NULL;
}

void loader_start(void)
{
    has_thread_end = pthread_key_create(&thread_end, discard_notes) == 0;
}

static bool have_notes(void)
{
    if (!notes && (notes = pages_map(sizeof *notes)) && has_thread_end)
        pthread_setspecific(thread_end, notes);
    return notes;
}

void loader_note(const char *name, int flags, bool is_lookup, uint64_t caller)
{
    if (!name || (flags & RTLD_NOLOAD) || !have_notes())
        return;
    if (is_cuda_library(name))
        notice_cuda();
    notes->unread = NULL;
    notes->pending = true;
    notes->is_inherited = false;
    notes->deep = flags & RTLD_DEEPBIND;
    notes->load.is_lookup = is_lookup;
    notes->load.caller = caller;
    notes->load.inside_call = this_thread && this_thread->depth > 0 ? open_call(this_thread, 0)->sequence : 0;
    text_copy(notes->load.name, sizeof notes->load.name, name);
}

static void fail_load(struct load *load, const char *error)
{
    notice_cuda();

    struct guard guard = guard_enter();
    struct thread *thread = history_join();
    if (thread) {
        load->thread = thread->id;
        text_copy(load->error, sizeof load->error, error);
        loads_add(load);
        policy_failed_load(thread, load);
        watchdog_note_thread();
    }
    guard_leave(guard);
}

static bool may_call_dlerror(void)
{
    return !is_paused && !must_be_signal_safe;
}

void loader_settle(void)
{
    if (!may_call_dlerror() || !have_notes())
        return;

    int program_errno = errno;
    errno = 0;
    const char *error = dlerror();
    bool pending = notes->pending;

    notes->pending = false;
    if (error) {
        notes->unread = notes->errors[notes->last_given == notes->errors[0]];
        notes->unread_errno = errno;
        text_copy(notes->unread, sizeof notes->errors[0], error);
    }
    if (pending && error && (notes->load.is_lookup || load_concerns_cuda(notes->load.name, notes->unread)))
        fail_load(&notes->load, notes->unread);
    if (pending && !error) {
        scan_after_dlopen(notes->load.name);
        loads_supersede(notes->load.name);
    }
    errno = program_errno;
}

void loader_settle_at_end(void)
{
    if (!notes || !notes->pending || notes->is_inherited)
        return;
    if (scan_has_found(notes->load.name))
        loads_supersede(notes->load.name);
    else if (is_cuda_library(notes->load.name) || notes->load.inside_call)
        loader_settle();
}

void loader_discard_error(void)
{
    if (may_call_dlerror())
        dlerror();
}

void loader_pause(bool pause)
{
    is_paused = pause;
}

void loader_after_fork(void)
{
    if (notes)
        notes->is_inherited = true;
}

void loader_begin_call(void)
{
    if (!notes)
        return;
    if (notes->pending)
        loader_settle();
    notes->unread = NULL;
    notes->deep = false;
}

char *loader_error_for_program(int *error_number)
{
    if (!have_notes())
        return dlerror();
    loader_settle();

    char *error = notes->unread;
    notes->unread = NULL;
    if (error)
        notes->last_given = error;
    *error_number = error ? notes->unread_errno : 0;
    return error;
}

bool loader_is_binding_deep(void)
{
    return notes && notes->deep;
}
