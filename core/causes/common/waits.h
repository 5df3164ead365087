/* What the rules about hangs share: where a process waits, for what, and how ranks and their calls are named. */
#pragma once

#include "causes/common/cause.h"

/* What PyTorch prints on every rank that waited, whatever the reason was. */
#define TIMEOUT_PHRASES "watchdog caught collective operation timeout"

/* "240 s", or "35 min". */
const char *duration_text(int64_t duration);

/* Empty if no thread is in a call. */
const char *function_in_flight(const struct progress_info *progress);

/* "cudaMemcpy has made no progress for 240 s" */
const char *stuck_call_text(const struct progress_info *progress);

/* "rank 1", "ranks 0 and 2", or "ranks 0,2-63". */
const char *ranks_text(const struct rank_set *set);

/* "AllReduce 41", "Send 3 to rank 2", or "ncclCommInitRank". */
const char *collective_title(const struct rank_party *party);

/* "AllReduce of 1024 float32" */
const char *collective_text(const struct collective_info *collective);

/* The call that is so many before the series's latest; NULL if it was not kept. */
const struct collective_info *collective_before(const struct series_info *series, int64_t back);

/* Its call, with where that was made and where the process is now. */
void describe_party(struct rank_party *party, const struct progress_info *progress, const struct series_info *series,
                    int64_t number);

/* The one with the process's latest call; NULL if it has none. */
const struct series_info *latest_series(const struct progress_info *progress);

/* The series that a process is likeliest to be waiting in; NULL if it is likelier to wait for a kernel of its own. */
const struct series_info *series_awaited(const struct snapshot *snapshot);

/* Whether nothing but an unfinished call to NCCL is known to hold up its GPU. */
bool may_wait_in_collective(const struct snapshot *snapshot);

/* Whether a replay of a graph is among its unfinished launches. */
bool may_wait_in_graph(const struct snapshot *snapshot);

/* The unfinished launches of the program's own kernels, one for each kernel and stack. */
struct launched_kernel_list own_kernels(const struct snapshot *snapshot);

/* The first thread whose stack has a line of the program's; NULL if none has. */
const struct thread_place *telling_thread(const struct progress_info *progress);

/* Adds the stack as the diagnosis's origin, with `who` before it unless that is empty. Nothing if it has no place. */
void add_stack_as_origin(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *who,
                         const struct stack_trace *stack);

/* Adds where a party made its call, and where it is now. */
void add_party(struct diagnosis *diagnosis, const struct snapshot *snapshot, const char *label,
               const struct rank_party *party);

/* As by a launcher, a scheduler or a person. */
bool was_ended_from_outside(const struct snapshot *snapshot);

/* Adds the sub-group that a party's call is in, and the ranks that wait further off. */
void add_bystanders(struct diagnosis *diagnosis, const struct rank_comparison *comparison);
