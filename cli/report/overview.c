#include "report/overview.h"

#include "base/text.h"
#include "report/differences.h"
#include "report/ranges.h"

#include <stdlib.h>

enum {
    MOST_GROUPS = 32,
    MOST_MENTIONS = 16
};

struct group {
    const struct process *earliest;
    struct ranges ranks;
    int64_t count;
    bool words_vary;
    bool hosts_vary;
};

static bool failed_alike(const struct process *one, const struct process *other)
{
    return one->failure.standing == other->failure.standing && text_equal(one->failure.cause, other->failure.cause) &&
           text_equal(one->failure.signal, other->failure.signal);
}

static bool is_follower(const struct process *process)
{
    return process->failure.standing == STOPPED || process->failure.standing == PEER_FAILED;
}

static const char *role_of(const struct process *process, const struct process *first)
{
    enum standing standing = process->failure.standing;

    if (standing >= WARNED)
        return standing == WARNED ? "warned" : "no-failure";
    if (process == first && standing != PEER_FAILED)
        return "first";
    if (is_follower(process) || (standing == DIED && first->failure.standing < DIED))
        return "follower";
    return failed_alike(process, first) ? "same" : "other";
}

static cJSON *describe_process(const struct process *process)
{
    cJSON *object = cJSON_CreateObject();

    json_add_if_known(object, "rank", process->rank);
    json_add_if_known(object, "pid", process->pid);
    json_add_text(object, "host", process->host);
    json_add_text(object, "prefix", process->rank == JSON_UNKNOWN ? process->prefix : "");
    if (process->failure.time > 0)
        json_add(object, "time", cJSON_CreateNumber(process->failure.time));
    json_add_text(object, "cause", process->failure.cause);
    return object;
}

static cJSON *describe_with_headline(const struct process *process)
{
    cJSON *object = describe_process(process);

    json_add_text(object, "headline", process->failure.headline);
    return object;
}

static void join_group(struct group *group, const struct process *process)
{
    const struct process *before = group->earliest ? group->earliest : process;

    group->words_vary |= !text_equal(before->failure.headline, process->failure.headline);
    group->hosts_vary |= before->host != process->host;
    group->earliest = outranks(before, process) ? before : process;
    group->count++;
    ranges_add(&group->ranks, process->rank, process->rank + 1);
}

/* The better claim first, but followers in the order that they fell. */
static int compare_groups(const void *left, const void *right)
{
    const struct process *one = ((const struct group *)left)->earliest;
    const struct process *other = ((const struct group *)right)->earliest;

    if (is_follower(one) && is_follower(other) && one->failure.time != other->failure.time)
        return one->failure.time < other->failure.time ? -1 : 1;
    return outranks(one, other) ? -1 : 1;
}

static bool belongs(const struct process *process, const struct group *group)
{
    return failed_alike(process, group->earliest) &&
           (process->rank == JSON_UNKNOWN) == (group->earliest->rank == JSON_UNKNOWN);
}

/* Each rank counts once, by its most telling process. The last group takes what would not fit. */
static cJSON *describe_groups(const struct choice *choice)
{
    struct group groups[MOST_GROUPS] = {0};
    cJSON *list = cJSON_CreateArray();
    size_t count = 0;

    for (struct processes rest = choice->step, rank; take_alike(&rest, same_rank, &rank);) {
        size_t index = 0;

        if (same_rank(rank.items, choice->first))
            continue;
        while (index < count && index < MOST_GROUPS - 1 && !belongs(rank.items, &groups[index]))
            index++;
        count += index == count;
        join_group(&groups[index], rank.items);
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    for (struct group *group = groups; group < groups + count; group++) {
        cJSON *object = json_append(list, cJSON_CreateObject());

        json_add_text(object, "role", role_of(group->earliest, choice->first));
        json_add_text(object, "ranks", ranges_finish(&group->ranks));
        json_add_integer(object, "count", group->count);
        json_add_text(object, "host", group->hosts_vary ? "" : group->earliest->host);
        json_add(object, "headlines_vary", cJSON_CreateBool(group->words_vary));
        json_add(object, "earliest", describe_with_headline(group->earliest));
    }
    return list;
}

static int64_t add_missing(cJSON *report, struct processes rest)
{
    int64_t size = world_size(rest);
    struct ranges missing = {0};
    int64_t next = 0;

    for (struct processes rank; take_alike(&rest, same_rank, &rank);) {
        ranges_add(&missing, next, rank.items->rank);
        next = rank.items->rank + 1;
    }
    if (next > 0)
        ranges_add(&missing, next, size);

    cJSON *object = json_add(report, "no_log", cJSON_CreateObject());
    json_add_text(object, "ranks", ranges_finish(&missing));
    json_add_integer(object, "count", missing.count);
    return missing.count;
}

static const char *verdict(const struct choice *choice, bool lacks_logs)
{
    enum standing standing = choice->first->failure.standing;
    int64_t ranks = 0;
    int64_t alike = 0;

    for (struct processes rest = choice->step, rank; take_alike(&rest, same_rank, &rank); ranks++)
        alike += failed_alike(rank.items, choice->first);
    if (standing >= WARNED)
        return standing == WARNED ? "warned" : "no-failure";
    if (standing == PEER_FAILED)
        return "unseen";
    if (standing == STOPPED)
        return "stopped";
    if (alike > 1 && alike == ranks && !lacks_logs)
        return "all-alike";
    return standing == DOUBTFUL ? "possibly-first" : "first";
}

/* The next best claim, where only two nodes' clocks decided against it. */
static void add_rival(cJSON *report, const struct choice *choice)
{
    const struct process *first = choice->first;
    const struct process *rival = NULL;

    for (const struct process *other = choice->step.items; other < choice->step.items + choice->step.count; other++)
        if (other->failure.standing == first->failure.standing && other->host != first->host &&
            (!rival || outranks(other, rival)))
            rival = other;
    if (rival && first->failure.standing <= STOPPED)
        json_add(report, "rival", describe_process(rival));
}

static cJSON *describe_part(struct processes part)
{
    cJSON *object = cJSON_CreateObject();

    json_add_text(object, "id", part.items->job);
    json_add_text(object, "array_task", part.items->array_task);
    json_add_integer(object, "restart", part.items->restart);
    json_add_text(object, "step", first_of(part)->step);
    json_add_integer(object, "logs", (int64_t)part.count);
    return object;
}

/* The last few of the parts that the report is not about. */
static cJSON *describe_others(struct processes rest, likeness *alike, const struct process *first)
{
    cJSON *others = cJSON_CreateObject();
    cJSON *last = cJSON_CreateArray();
    int64_t count = 0;

    for (struct processes part; take_alike(&rest, alike, &part);) {
        if (alike(part.items, first))
            continue;
        json_add(json_append(last, describe_part(part)), "first", describe_with_headline(first_of(part)));
        if (++count > MOST_MENTIONS)
            cJSON_DeleteItemFromArray(last, 0);
    }
    json_add_integer(others, "count", count);
    json_add(others, "last", last);
    return others;
}

static cJSON *describe_processes(const struct choice *choice)
{
    cJSON *list = cJSON_CreateArray();

    for (const struct process *process = choice->step.items; process < choice->step.items + choice->step.count;
         process++)
        json_add_text(json_append(list, describe_process(process)), "role", role_of(process, choice->first));
    return list;
}

void describe_job(cJSON *report, const struct choice *choice, bool is_whole)
{
    int64_t size = world_size(choice->step);
    cJSON *job = json_add(report, "job", describe_part(choice->step));
    bool lacks_logs = !is_whole || add_missing(report, choice->step) > 0;

    json_add_if_known(job, "ranks", size);
    json_add_text(report, "verdict", verdict(choice, lacks_logs));
    json_add(report, "first", describe_with_headline(choice->first));
    add_rival(report, choice);
    json_add(report, "groups", describe_groups(choice));
    json_add(report, "differences",
             choice->first->failure.standing < STOPPED ? describe_differences(choice->first, choice->step)
                                                       : cJSON_CreateArray());
    json_add(report, "other_steps", describe_others(choice->attempt, same_step, choice->first));
    json_add(report, "other_attempts", describe_others(choice->job, same_attempt, choice->first));
    json_add(report, "other_jobs", describe_others(choice->all, same_job, choice->first));
    json_add(report, "processes", describe_processes(choice));
}
