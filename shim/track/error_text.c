#include "track/error_text.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "cuda/libraries.h"
#include "track/history.h"
#include "track/objects.h"

#include <string.h>

enum {
    LARGEST_COMPILER_LOG = 16 * MIB
};

void error_text_add_driver_print(const char *piece)
{
    char *line = region->assertion;

    if (!region_lock())
        return;
    if (!strchr(line, '\n')) {
        text_copy(line + strlen(line), sizeof region->assertion - strlen(line), piece);
        if ((strchr(piece, '\n') || strlen(line) == sizeof region->assertion - 1) && !strstr(line, "Assertion"))
            line[0] = '\0';
    }
    region_unlock();
}

/* Any thread writes to this ring, so it steps over a slot in which another has been held up for a whole round. */
static struct driver_message *claim_message(uint64_t *number)
{
    for (int attempt = 0; attempt < DRIVER_LOG_RING; attempt++) {
        *number = region->driver_message_count++;

        struct driver_message *message = &region->driver_messages[*number % DRIVER_LOG_RING];
        if (__atomic_exchange_n(&message->stamp, STAMP_CLAIMED, __ATOMIC_ACQUIRE) != STAMP_CLAIMED) {
            __asm__ volatile(STORE_BARRIER ::: "memory");
            return message;
        }
    }
    return NULL;
}

void error_text_add_driver_log(const char *text, size_t length)
{
    const struct thread *thread = this_thread;
    uint64_t number;
    struct driver_message *message = claim_message(&number);

    if (!message)
        return;
    message->inside_call = thread && thread->depth > 0 ? open_call(thread, 0)->sequence : 0;
    message->thread = thread ? thread->id : 0;
    if (!message->inside_call) {
        message->epoch = ++region->epoch;
        message->time = clock_now(CLOCK_MONOTONIC_COARSE);
    }
    text_copy(message->text, length < sizeof message->text ? length + 1 : sizeof message->text, text);
    ring_publish(message, number + 1);
}

/* Until a first call through a lazy slot returns, we don't know where it leads. */
static const struct object *library_called(const struct call *call)
{
    const struct object *callee = object_at(call->callee);

    return callee && is_part_of(callee->name, call->meaning.library) ? callee
                                                                     : object_of_library(call->meaning.library);
}

static const char *nccl_text(const struct call *call)
{
    const char *(*last_error)(void *communicator);
    const char *text = FIND_FUNCTION(last_error, library_called(call), "ncclGetLastError") ? last_error(NULL) : NULL;

    return text ? text : "";
}

void error_text_note_nccl_before(struct thread *thread, struct call *call)
{
    thread->nccl_text_before = text_hash(nccl_text(call));
    if (call->meaning.role == ROLE_CREATES_HANDLE)
        region->nccl_text_at_creation = thread->nccl_text_before;
}

/* These two report what went wrong earlier: in the background, or in a call of the group. */
static const char *fresh_nccl_text(const struct thread *thread, const struct call *call)
{
    const char *text = nccl_text(call);
    bool reports_earlier = call->meaning.role == ROLE_POLLS || text_equal(api_name(call->function), "ncclGroupEnd");

    return text_hash(text) != (reports_earlier ? region->nccl_text_at_creation : thread->nccl_text_before) ? text : "";
}

/* The front library would load the part that keeps the text, if that were not loaded. */
void error_text_take_from_cudnn(struct thread *thread, struct call *call)
{
    void (*last_error)(char *text, size_t size);
    char text[LONGEST_ERROR_TEXT] = "";

    if (!FIND_FUNCTION(last_error, object_matching("libcudnn_graph*"), "cudnnGetLastErrorString"))
        return;

    last_error(text, sizeof text - 1);
    if (!text[0])
        return;
    text_copy(thread->cudnn_text, sizeof thread->cudnn_text, text);
    thread->cudnn_text_call = call->sequence;
}

void error_text_hand_back(struct thread *thread, const struct call *call)
{
    char *buffer = (char *)operand(call, 0);

    if (buffer && operand(call, 1) > 0 && !buffer[0])
        text_copy(buffer, operand(call, 1), thread->cudnn_text);
    thread->cudnn_text[0] = '\0';
}

/* nvJitLink 12.0 has its functions only under names that end with the release. */
static void *compiler_function(const struct object *compiler, const char *name)
{
    void *function = object_symbol(compiler, name);

    return function ? function : object_symbol(compiler, text_format("__%s_12_0", name));
}

static const char *compiler_log(const struct call *call, const char *getter)
{
    const struct object *compiler = library_called(call);
    int (*get_size)(uint64_t program, size_t * size) = compiler_function(compiler, text_format("%sSize", getter));
    int (*get_log)(uint64_t program, char *log) = compiler_function(compiler, getter);
    size_t size = 0;

    if (!get_size || !get_log || !call->words[0] || get_size(call->words[0], &size) != 0 || size > LARGEST_COMPILER_LOG)
        return "";

    char *log = arena_allocate(size + 1);
    if (!log || get_log(call->words[0], log) != 0)
        return "";

    /* Warnings may fill pages before the first error. */
    const char *start = strstr(log, "error:") ? strstr(log, "error:") : strstr(log, "error   :");
    while (start && start > log && start[-1] != '\n')
        start--;
    return start ? start : log;
}

const char *error_text_about(const struct thread *thread, const struct call *call)
{
    const char *function = api_name(call->function);

    if (call->meaning.library == LIBRARY_CUDNN)
        return thread->cudnn_text_call == call->sequence ? thread->cudnn_text : "";
    if (call->meaning.library == LIBRARY_NCCL)
        return fresh_nccl_text(thread, call);
    if (text_equal(function, "nvrtcCompileProgram") && call_status(call) != NVRTC_ERROR_INVALID_PROGRAM)
        return compiler_log(call, "nvrtcGetProgramLog");
    if (text_matches(function, "nvJitLinkAdd*,nvJitLinkComplete") && call_status(call) != NVJITLINK_ERROR_NULL_INPUT)
        return compiler_log(call, "nvJitLinkGetErrorLog");
    return "";
}
