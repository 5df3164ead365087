#include "track/outcomes.h"

#include "base/system.h"
#include "base/text.h"
#include "checker/check.h"
#include "track/history.h"
#include "track/memory.h"
#include "track/plans.h"

enum {
    /* A pool soon gives the address to something else, so a copy from it much later means nothing. */
    MOST_LAUNCHES_BETWEEN = 32,
    VALUES_AT_ONCE = 512
};

#define EACH_OUTCOME(each, thread) \
    for (struct outcome *each = (thread)->outcomes; each < (thread)->outcomes + OUTCOME_RING; each++) // NOLINT

bool outcomes_concern(enum function function)
{
    struct signature signature;

    api_signature(function, &signature);
    return plan_of(function) && api_parameter(&signature, "*info*,*Info*");
}

/* An `info` counts rows or columns, and some routines add one. */
static int64_t largest_info(const struct request *request)
{
    struct signature signature;
    int64_t largest = 0;

    api_signature(request->function, &signature);
    for (int i = 0; i < signature.count; i++) {
        if (text_matches(signature.parameters[i].name, "m,n") && request->values[i] > largest)
            largest = request->values[i];
    }
    return 2 * largest + 1;
}

/* Some routines report a bad argument only there, and launch nothing. */
static bool outcome_of_rejected(const struct call *call, struct outcome *outcome)
{
    struct signature signature;

    api_signature(call->function, &signature);

    const struct parameter *info = api_parameter(&signature, "info,devInfo,d_info");
    if (call->meaning.library != LIBRARY_CUSOLVER || !info || info->word >= (int)COUNT(call->words))
        return false;
    *outcome = (struct outcome){call->words[info->word], 1, 0, 0, *call};
    return outcome->address;
}

bool outcome_of(const struct call *call, struct outcome *outcome)
{
    struct request request = {.pointer_mode = UNKNOWN_POINTER_MODE};
    struct operand operands[MOST_CHECKED_OPERANDS];

    request_from_words(&request, call->function, plan_of(call->function), call->words);
    if (check_constraints(&request, &(struct objection){0}))
        return outcome_of_rejected(call, outcome);
    for (int i = check_operands(&request, operands) - 1; i >= 0; i--) {
        if (operands[i].use != USE_INFO || operands[i].side != SIDE_DEVICE || !operands[i].address)
            continue;
        *outcome = (struct outcome){operands[i].address, operands[i].bytes / (int64_t)sizeof(int),
                                    largest_info(&request), 0, *call};
        return outcome->count > 0;
    }
    return false;
}

void outcomes_note(struct thread *thread, struct call *call)
{
    struct outcome *latest = &thread->outcomes[(thread->outcome_count - 1) % OUTCOME_RING];
    struct outcome noted;

    if (!outcome_of(call, &noted))
        return;
    noted.own_launches = thread->own_launches;
    thread->solved_at_launch = thread->launch_count;
    EACH_OUTCOME (outcome, thread) {
        if (noted.address - outcome->address < outcome->count * sizeof(int))
            outcome->address = 0;
    }
    /* Frameworks go through a batch one call at a time. */
    if (latest->address && latest->call.function == call->function && latest->largest == noted.largest &&
        latest->address + latest->count * sizeof(int) == noted.address)
        latest->count += noted.count;
    else
        thread->outcomes[thread->outcome_count++ % OUTCOME_RING] = noted;
}

static bool is_current(const struct thread *thread, const struct outcome *outcome)
{
    return outcome->address && thread->own_launches - outcome->own_launches <= MOST_LAUNCHES_BETWEEN;
}

static bool is_copied(const struct outcome *outcome, uint64_t source, uint64_t bytes)
{
    uint64_t size = outcome->count * sizeof(int);
    uint64_t offset = source - outcome->address;

    return (offset == 0 && bytes == size) || (offset < size && offset % sizeof(int) == 0 && bytes == sizeof(int));
}

/* PyTorch first asks on the device whether any `info` is set, and copies that one byte. */
static bool is_flag(uint64_t bytes)
{
    return bytes == 1;
}

void outcomes_see_write(struct thread *thread, uint64_t address, uint64_t bytes)
{
    if (!thread->outcome_count || open_call(thread, 0)->meaning.library > LIBRARY_RUNTIME)
        return;
    EACH_OUTCOME (outcome, thread) {
        if (outcome->address - address < bytes || address - outcome->address < outcome->count * sizeof(int))
            outcome->address = 0;
    }
}

void outcomes_see_copy(struct thread *thread, const struct call *call, uint64_t stream)
{
    uint64_t source = operand(call, 1);
    uint64_t bytes = operand(call, 2);

    if (!thread->outcome_count || open_call(thread, 0)->meaning.library > LIBRARY_RUNTIME)
        return;
    EACH_OUTCOME (outcome, thread) {
        if (is_current(thread, outcome) && (is_copied(outcome, source, bytes) || is_flag(bytes)))
            thread->copy_back = (struct copy_back){operand(call, 0), source, bytes, stream, false};
    }
}

void outcomes_see_wait(struct thread *thread, uint64_t stream, bool all_streams)
{
    if (thread->copy_back.destination && (all_streams || stream == thread->copy_back.stream))
        thread->copy_back.arrived = true;
}

bool outcome_find_failure(const struct outcome *outcome, const int *values, int64_t first, int64_t count,
                          struct bad_info *bad)
{
    for (int64_t i = 0; i < count; i++) {
        if (values[i] == 0)
            continue;
        *bad = (struct bad_info){&outcome->call, values[i], first + i, outcome->count, true};
        return outcome->largest ? values[i] > 0 && values[i] <= outcome->largest
                                : values[i] < 0 && values[i] >= -MOST_PARAMETERS;
    }
    return false;
}

static bool read_copy(const struct outcome *outcome, const struct copy_back *copy, struct bad_info *bad)
{
    int64_t first = (int64_t)((copy->source - outcome->address) / sizeof(int));
    int64_t total = (int64_t)(copy->bytes / sizeof(int));
    int values[VALUES_AT_ONCE];

    for (int64_t done = 0; done < total; done += VALUES_AT_ONCE) {
        int64_t count = total - done < VALUES_AT_ONCE ? total - done : VALUES_AT_ONCE;

        if (!peek(values, copy->destination + done * sizeof(int), count * sizeof(int)))
            return false;
        if (outcome_find_failure(outcome, values, first + done, count, bad))
            return true;
    }
    return false;
}

bool outcomes_read(struct thread *thread, struct bad_info *bad)
{
    struct copy_back copy = thread->copy_back;
    char flag = 1;
    bool failed = false;

    thread->copy_back = (struct copy_back){0};
    if (is_flag(copy.bytes))
        peek(&flag, copy.destination, sizeof flag);
    EACH_OUTCOME (outcome, thread) {
        bool copied = is_current(thread, outcome) && is_copied(outcome, copy.source, copy.bytes);

        if (copied && read_copy(outcome, &copy, bad) &&
            !memory_was_freed_since(outcome->address, outcome->call.epoch)) {
            bad->is_sure =
                thread->own_launches == outcome->own_launches && thread->launch_count == thread->solved_at_launch;
            failed = true;
        }
        if (!flag || (copied && copy.bytes == outcome->count * sizeof(int)))
            outcome->address = 0;
    }
    return failed;
}
