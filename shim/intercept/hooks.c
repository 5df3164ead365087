#include "intercept/hooks.h"

#include "base/system.h"
#include "base/text.h"
#include "capture/gpu_dump.h"
#include "capture/kernel_module.h"
#include "cuda/libraries.h"
#include "intercept/bindings.h"
#include "intercept/crash_handler.h"
#include "intercept/life.h"
#include "intercept/loader.h"
#include "intercept/mlockall.h"
#include "intercept/patch.h"
#include "intercept/scan.h"
#include "intercept/signals_and_waits.h"
#include "intercept/start.h"
#include "support/settings.h"
#include "support/unloading.h"
#include "track/error_text.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

static long finish(struct frame *frame, const void *result)
{
    frame->result[0] = (uint64_t)result;
    return THUNK_RETURN;
}

static long on_other_loader_call(struct frame *frame)
{
    (void)frame;
    loader_begin_call();
    return THUNK_JUMP;
}

static long on_dlopen(struct frame *frame)
{
    loader_begin_call();
    loader_note((const char *)frame->words[0], (int)frame->words[1], false, frame->return_address);
    return THUNK_JUMP;
}

/* Another namespace has its own loader state and its own copies, which we leave alone. */
static long on_dlmopen(struct frame *frame)
{
    loader_begin_call();
    if ((Lmid_t)frame->words[0] == LM_ID_BASE)
        loader_note((const char *)frame->words[1], (int)frame->words[2], false, frame->return_address);
    return THUNK_JUMP;
}

/* RTLD_DEFAULT depends on who asks. Our answer is the caller's too if it comes from the only copy of its library. */
static bool is_only_copy(const void *target, enum library library)
{
    const struct object *found = object_at((uintptr_t)target);

    for (int i = 0; found && i < object_count(); i++) {
        const struct object *other = object_number(i);

        if (other->loaded && is_library(other->name, library) != (other == found))
            return false;
    }
    return found;
}

/* Hazard: another preload's dlsym would notice being asked twice, and may hand out a wrapper of its own. */
static bool is_dlsym_interposed(void)
{
    for (int i = 0; i < object_count(); i++) {
        if (object_symbol(object_number(i), "dlsym") && !text_matches(object_number(i)->name, "libc.so.*,libdl.so.*"))
            return true;
    }
    return false;
}

/* This serves dlvsym too: dlsym ignores the third argument. */
static long on_dlsym(struct frame *frame)
{
    void *(*look_up)(void *, const char *, uint64_t) = frame->target;
    void *handle = (void *)frame->words[0];
    const char *name = (const char *)frame->words[1];
    bool per_thread;
    enum function function = name ? api_find(name, &per_thread) : NO_FUNCTION;

    /* Another preload's dlopen looks for the real one on its way there: the load that we noted is still to come. */
    if (handle == RTLD_NEXT && name && text_matches(name, "dlopen,dlmopen"))
        return THUNK_JUMP;
    loader_begin_call();
    if (name && handle != RTLD_DEFAULT && handle != RTLD_NEXT && hook_find(name, "") >= HOOK_sigaction) {
        struct binding wanted = {.hook = (uint8_t)hook_find(name, ""),
                                 .target = look_up(handle, name, frame->words[2])};

        return finish(frame, wanted.target ? binding_stub(&wanted) : NULL);
    }
    if (function == NO_FUNCTION || handle == RTLD_NEXT || (handle == RTLD_DEFAULT && is_dlsym_interposed()))
        return THUNK_JUMP;

    void *target = look_up(handle, name, frame->words[2]);
    if (handle == RTLD_DEFAULT && !is_only_copy(target, api_library(function)))
        return THUNK_JUMP;
    /* Every runtime asks the driver for functions that it can do without. */
    if (!target && api_library(function) != LIBRARY_DRIVER) {
        loader_note(name, 0, true, frame->return_address);
        loader_settle();
    }
    return finish(frame, patch_address(function, per_thread, target));
}

static long on_dlerror(struct frame *frame)
{
    int error_number = 0;
    const char *error = loader_error_for_program(&error_number);

    if (error_number)
        errno = error_number;
    return finish(frame, error);
}

static long on_dlclose(struct frame *frame)
{
    int (*close_object)(void *) = frame->target;
    void *handle = (void *)frame->words[0];
    const void *within = NULL;

    /* To glibc a handle is a link_map, but the program may pass anything. */
    peek(&within, (uint64_t)handle + offsetof(struct link_map, l_ld), sizeof within);
    loader_begin_call();
    unloading_begin();
    frame->result[0] = (uint64_t)close_object(handle);
    scan_after_dlclose(within);
    unloading_end();
    notice_unloading();
    return THUNK_RETURN;
}

/* Programs find a library's folder from the address of one of its functions. */
static long on_dladdr(struct frame *frame)
{
    const struct binding *binding = binding_at((const void *)frame->words[0]);

    if (binding && binding->target)
        frame->words[0] = (uint64_t)binding->target;
    return THUNK_JUMP;
}

static long on_exit_now(struct frame *frame)
{
    notice_end((struct ending){.status = (int)frame->words[0] & 0xff});
    return THUNK_JUMP;
}

static long on_abort(struct frame *frame)
{
    (void)frame;
    crash_handler_remove(SIGABRT);
    notice_end((struct ending){.aborted = true});
    crash_handler_install(SIGABRT);
    return THUNK_JUMP;
}

/* libc allocates to print an assertion, so dlerror is as safe here. It may be `assert(handle)` that has failed. */
static long on_failed_assertion(struct frame *frame)
{
    if (has_noticed_cuda() && is_own_process())
        loader_settle();
    return on_abort(frame);
}

static long on_exec(struct frame *frame)
{
    (void)frame;
    notice_exec();
    return THUNK_JUMP;
}

/* The driver prints a kernel's assertion itself, in pieces, from a thread of its own. */
static long on_driver_print(struct frame *frame)
{
    char piece[1 * KIB];
    va_list arguments;

    if (!region || (FILE *)frame->words[0] != stderr)
        return THUNK_JUMP;
    va_copy(arguments, *(va_list *)frame->words[2]);
    if (vsnprintf(piece, sizeof piece, (const char *)frame->words[1], arguments) > 0)
        error_text_add_driver_print(piece);
    va_end(arguments);
    return THUNK_JUMP;
}

static long on_driver_ioctl(struct frame *frame)
{
    ioctl_function *ioctl = frame->target;
    const int descriptor = (int)frame->words[0];
    void *argument = (void *)frame->words[2];

    if (!kernel_module_watch(frame->words[1], argument))
        return THUNK_JUMP;

    const int result = ioctl(descriptor, frame->words[1], argument);
    if (result == 0)
        kernel_module_see_answer(ioctl, descriptor, frame->words[1], argument);
    frame->result[0] = (uint64_t)result;
    return THUNK_RETURN;
}

/* The driver's debugger library writes the core dump. */
static long on_debugger_open(struct frame *frame)
{
    FILE *stream = frame->words[0] ? gpu_dump_open((const char *)frame->words[0], (const char *)frame->words[1]) : NULL;

    return stream ? finish(frame, stream) : THUNK_JUMP;
}

static long on_debugger_write(struct frame *frame)
{
    bool is_ours = (FILE *)frame->words[3] == stderr &&
                   gpu_dump_hear((const char *)frame->words[0], frame->words[1] * frame->words[2]);

    return is_ours ? finish(frame, (const void *)frame->words[2]) : THUNK_JUMP;
}

#define HOOK(name, look) extern const char jump_##name[];
#include "intercept/hooks.def"
#undef HOOK

static const struct {
    char name[16];
    long (*look)(struct frame *frame);
    const void *through_our_slot;
} hooks[HOOK_COUNT] = {
#define HOOK(name, look) [HOOK_##name] = {#name, look, jump_##name},
#include "intercept/hooks.def"
#undef HOOK
};

static bool is_wanted_in(int hook, const char *object)
{
    if (hook == HOOK_vfprintf || hook == HOOK_ioctl)
        return is_library(object, LIBRARY_DRIVER);
    return (hook != HOOK_fopen && hook != HOOK_fwrite) || starts_with(object, "libcudadebugger.so");
}

/* Every symbol that any program imports comes this way. With the letters as constants, this compiles to a switch. */
static int hook_named(const char *symbol)
{
#define HOOK(name, look)                                                             \
    if (symbol[0] == #name[0] && symbol[1] == #name[1] && text_equal(symbol, #name)) \
        return HOOK_##name;
#include "intercept/hooks.def"
#undef HOOK
    return NO_HOOK;
}

int hook_find(const char *symbol, const char *object)
{
    int hook = hook_named(symbol);

    return hook != NO_HOOK && (hook < HOOK_wait || origin.black_box[0]) && is_wanted_in(hook, object) ? hook : NO_HOOK;
}

/* Hazard: our own slot leads to any preload that defines the name, which RTLD_DEEPBIND would have passed over.
 * Hazard: glibc has two of quick_exit and of pthread_kill, and only the caller's own slot leads to the one that it was
 * built for. */
void *hook_resolve(int hook, void *lazy_target, bool deep)
{
    if (hook == HOOK_quick_exit || hook == HOOK_pthread_kill)
        return lazy_target;

    void *target = deep ? object_symbol(object_matching("libc.so.*"), hooks[hook].name) : NULL;

    if (deep && !target)
        target = object_symbol(object_matching("libdl.so.*"), hooks[hook].name);
    return target ? target : (void *)hooks[hook].through_our_slot;
}

long hook_enter(int hook, struct frame *frame)
{
    int program_errno = errno;
    long next = hooks[hook].look(frame);

    if (hook != HOOK_dlerror && hook != HOOK_ioctl && hook < HOOK_wait)
        errno = program_errno;
    return next;
}
