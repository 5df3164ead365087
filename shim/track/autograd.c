/* A node is known by the thread that made it and by its sequence number on that thread. Its constructor draws that
 * number, so the stack at that moment is the forward operation's. The stack of the next launch would not do: an
 * operation that only makes a view launches nothing. */
#include "track/autograd.h"

#include "base/arena.h"
#include "base/system.h"
#include "base/text.h"
#include "track/python_stack.h"
#include "track/region.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#define DRAW_SEQUENCE_NUMBER "_ZN2at15sequence_number17get_and_incrementEv"
#define CURRENT_THREAD_ID "_ZN2at14RecordFunction15currentThreadIdEv"
#define EVALUATE_FUNCTION                                                                                            \
    "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS" \
    "2_INS0_10ReadyQueueEE"

enum {
    NOT_YET_LOOKED = 0,
    UNKNOWN_RELEASE = -1,
    LONGEST_VERSION_FILE = 4 * KIB,
    /* An odd number that starts the threads far apart in the table of nodes. */
    THREAD_STRIDE = 6151,
};

/* The first members of torch::autograd::Node, which follow those of its base class. */
struct node_members {
    uint64_t sequence_number;
    uint64_t topological_number;
    bool has_parent;
    uint64_t thread;
};

/* The minor releases of PyTorch 2 whose headers have been checked, and the size of the table pointer and the base. */
static const struct {
    int first, last, members_offset;
} releases[] = {
    {4, 12, 24},  /* std::enable_shared_from_this */
    {13, 13, 16}, /* c10::intrusive_ptr_target */
};

THREAD_LOCAL uint32_t autograd_forward_stack;

static uint64_t (*draw_sequence_number)(void);
static uint64_t (*current_thread_id)(void);
static void (*evaluate_function)(void *engine, void *task, const char *node, void *inputs, void *queue);
static _Atomic int members_offset;

/* The library does not say what release it is, but the package around it does. A nightly build may differ from the
 * release whose number it bears, and has letters straight after that number. */
static int offset_in_this_release(void)
{
    /* Conda keeps the libraries outside the package, and only this one is loaded by a path that leads through it. */
    const struct object *anchor = object_matching("libtorch_global_deps.so");
    const char *path = anchor ? text_format("%s/../version.py", directory_name(anchor->path)) : NULL;
    size_t size;
    const char *file = path ? read_file(path, LONGEST_VERSION_FILE, &size) : NULL;
    const char *version = file ? text_between(file, "__version__ = '2.", "'") : NULL;

    if (!version)
        return UNKNOWN_RELEASE;

    const long minor = strtol(version, NULL, 10);
    const char *suffix = version + strspn(version, "0123456789.");
    for (size_t i = 0; i < COUNT(releases) && (!*suffix || *suffix == '+' || starts_with(suffix, "post")); i++) {
        if (minor >= releases[i].first && minor <= releases[i].last)
            return releases[i].members_offset;
    }
    return UNKNOWN_RELEASE;
}

static SELDOM void look_up_release(void)
{
    const int saved_errno = errno;

    arena_open();
    members_offset = offset_in_this_release();
    arena_close();
    errno = saved_errno;
}

static _Atomic uint64_t *slot_of(uint64_t thread, uint64_t sequence_number)
{
    return &region->stacks.forward[(sequence_number + thread * THREAD_STRIDE) % FORWARD_STACKS];
}

/* A slot has this in its upper half, and the id of a stack in its lower. */
static uint64_t tag_of(uint64_t thread, uint64_t sequence_number)
{
    return hash_pair(thread, sequence_number) << 32;
}

/* A program that has not used CUDA has no region, and pays for nothing. */
static OFTEN uint64_t on_new_node(void)
{
    const uint64_t number = draw_sequence_number();

    if (region && RARELY(members_offset == NOT_YET_LOOKED))
        look_up_release();
    if (region && members_offset > 0) {
        const uint64_t thread = current_thread_id();
        const uint64_t entry = tag_of(thread, number) | python_stack_note(0);

        atomic_store_explicit(slot_of(thread, number), entry, memory_order_relaxed);
    }
    return number;
}

static uint32_t forward_stack_of(const char *node)
{
    struct node_members members;

    memcpy(&members, node + members_offset, sizeof members);

    const uint64_t entry = atomic_load_explicit(slot_of(members.thread, members.sequence_number), memory_order_relaxed);
    return entry >> 32 << 32 == tag_of(members.thread, members.sequence_number) ? (uint32_t)entry : NO_STACK;
}

/* An exception passes through and leaves its node's stack behind, so a node within another does not restore the outer
 * one's when it returns: that may be such a leftover. */
static OFTEN void on_evaluation(void *engine, void *task, const char *node, void *inputs, void *queue)
{
    autograd_forward_stack = region && members_offset > 0 ? forward_stack_of(node) : NO_STACK;
    evaluate_function(engine, task, node, inputs, queue);
    autograd_forward_stack = NO_STACK;
}

/* The wrappers serve one copy of PyTorch, the first. */
bool autograd_is_in(const struct object *object)
{
    return text_equal(object->name, "libtorch_cpu.so") && object == object_matching(object->name) &&
           FIND_FUNCTION(draw_sequence_number, object, DRAW_SEQUENCE_NUMBER) &&
           FIND_FUNCTION(current_thread_id, object, CURRENT_THREAD_ID) &&
           FIND_FUNCTION(evaluate_function, object, EVALUATE_FUNCTION);
}

void *autograd_wrapper(const void *function)
{
    if (function == (const void *)draw_sequence_number)
        return (void *)on_new_node;
    return function == (const void *)evaluate_function ? (void *)on_evaluation : NULL;
}
