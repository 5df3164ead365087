/* A process that crashed may have written anywhere first, and a live one was in the middle of something. */
#include "remains/remains.h"

#include "track/clock.h"
#include "track/ledger.h"

#include <string.h>

/* Each of these makes a value harmless if it is out of bounds. */
#define BELOW(value, bound) ((value) = (uint64_t)(value) < (uint64_t)(bound) ? (value) : 0)
#define UP_TO(count, most) ((count) = (uint64_t)(count) <= (uint64_t)(most) ? (count) : (most))
#define ENDED(text) ((text)[sizeof(text) - 1] = '\0')
#define FLAG(flag) (*(uint8_t *)&(flag) = *(uint8_t *)&(flag) != 0)

static void mend_word(int8_t *word)
{
    if (*word < 0 || *word >= REGISTER_WORDS + RECORDED_STACK_WORDS)
        *word = NO_OPERAND;
}

static void mend_call(struct call *call)
{
    BELOW(call->function, FUNCTION_COUNT);
    BELOW(call->state, CALL_MARK + 1);
    BELOW(call->meaning.library, LIBRARY_COUNT);
    FLAG(call->old_runtime);
    for (int i = 0; i < MOST_OPERANDS; i++)
        mend_word(&call->meaning.operands[i]);
    mend_word(&call->meaning.handle);
    if (call->time < 0)
        call->time = 0;
    if (call->state == CALL_MARK)
        ENDED(call->mark);
    else if (call->function == NO_FUNCTION)
        call->state = CALL_EMPTY;
    if (call->state != CALL_RETURNED)
        call->result[0] = 0;
}

/* A getter in flight has no record of its own yet. */
static void record_getters(struct thread *thread)
{
    BELOW(thread->getter_count, MOST_GETTERS + 1);
    for (const struct getter *getter = thread->getters;
         getter < thread->getters + thread->getter_count && thread->depth < MOST_DEPTH; getter++) {
        uint32_t slot = thread->next_slot++ % CALL_RING;

        thread->calls[slot] = (struct call){.sequence = ++thread->sequence,
                                            .time = clock_coarse(),
                                            .return_address = getter->return_address,
                                            .caller = getter->return_address,
                                            .function = getter->function,
                                            .state = CALL_IN_FLIGHT,
                                            .depth = (uint8_t)thread->depth,
                                            .meaning = getter->meaning};
        memcpy(thread->calls[slot].words, getter->words, sizeof getter->words);
        thread->open[thread->depth++].slot = slot;
    }
}

static void mend_thread(struct thread *thread)
{
    BELOW(thread->depth, MOST_DEPTH + 1);
    record_getters(thread);
    BELOW(thread->inside_count, MOST_INSIDE + 1);
    FLAG(thread->taken);
    FLAG(thread->context_known);
    FLAG(thread->failed_launch.is_measured);
    if ((unsigned)thread->device >= MOST_DEVICES)
        thread->device = NO_DEVICE;
    for (int i = 0; i < MOST_DEPTH; i++)
        BELOW(thread->open[i].slot, CALL_RING);
    for (int i = 0; i < CALL_RING; i++)
        mend_call(&thread->calls[i]);
    for (int i = 0; i < MOST_INSIDE; i++)
        mend_call(&thread->inside[i]);
    for (struct launch *launch = thread->launches; launch < thread->launches + LAUNCH_RING; launch++) {
        BELOW(launch->outermost, FUNCTION_COUNT);
        FLAG(launch->is_graph);
        if ((unsigned)launch->device >= MOST_DEVICES)
            launch->device = NO_DEVICE;
    }
}

static void mend_entry(struct entry *entry)
{
    if (entry->kind == ENTRY_MEMORY || entry->kind == ENTRY_PHYSICAL) {
        BELOW(entry->memory.account, MOST_ACCOUNTS);
    } else if (entry->kind == ENTRY_KERNEL) {
        BELOW(entry->kernel.name, sizeof region->names);
        BELOW(entry->kernel.named_by, FUNCTION_COUNT);
    } else if (entry->kind == ENTRY_STREAM) {
        BELOW(entry->stream.created_by, FUNCTION_COUNT);
        BELOW(entry->stream.destroyed_by, FUNCTION_COUNT);
    } else if (entry->kind == ENTRY_HANDLE) {
        BELOW(entry->handle.created_by, FUNCTION_COUNT);
        BELOW(entry->handle.destroyed_by, FUNCTION_COUNT);
    }
}

static void mend_lists(void)
{
    UP_TO(region->account_count, MOST_ACCOUNTS);
    UP_TO(region->object_count, MOST_MAPPED_OBJECTS);
    UP_TO(region->entries_used, MOST_ENTRIES);
    for (int i = 0; i < MOST_ACCOUNTS; i++)
        BELOW(region->accounts[i].owner, sizeof region->names);
    for (int i = 0; i < MOST_MAPPED_OBJECTS; i++) {
        BELOW(region->objects[i].path, sizeof region->names);
        BELOW(region->objects[i].name, sizeof region->names);
    }
    for (int i = 0; i < FREE_RING; i++)
        BELOW(region->freed[i].freed_by, FUNCTION_COUNT);
    for (int i = 0; i < GRAPH_RING; i++) {
        BELOW(region->graphs[i].count, MOST_GRAPH_KERNELS + 1);
        FLAG(region->graphs[i].more);
    }
    for (int i = 0; i < LOAD_RING; i++) {
        ENDED(region->loads[i].name);
        ENDED(region->loads[i].error);
        FLAG(region->loads[i].is_lookup);
    }
    LEDGER_EACH (entry)
        mend_entry(entry);
}

void remains_mend(void)
{
    ENDED(region->mark);
    ENDED(region->assertion);
    ENDED(region->log_path);
    ENDED(region->fixed_facts);
    ENDED(region->names);
    FLAG(region->has_printed);
    FLAG(region->incomplete);
    region->names[0] = '\0';
    mend_lists();
    for (uint32_t i = 0; i < region->threads_used; i++)
        mend_thread(&region->threads[i]);
}
