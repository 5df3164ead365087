/* A solver that fails still returns success, and leaves the reason in `info`, on the device. We may not fetch that, but
 * we can look over the program's shoulder when it does. All of this is the thread's own, and takes no lock. */
#pragma once

#include "track/region.h"

struct bad_info {
    const struct call *solver;
    int value;
    int64_t index; /* in the batch */
    int64_t count;
    bool is_sure; /* no kernel of the program's has run since, which might have put something else there */
};

bool outcomes_concern(enum function function);

bool outcome_of(const struct call *call, struct outcome *outcome);

/* After an outermost call that they concern has succeeded. */
void outcomes_note(struct thread *thread, struct call *call);

/* The program has put something else on the device there. */
void outcomes_see_write(struct thread *thread, uint64_t address, uint64_t bytes);

/* After a copy has been made or queued, and after a wait for a stream, or for all of them. */
void outcomes_see_copy(struct thread *thread, const struct call *call, uint64_t stream);
void outcomes_see_wait(struct thread *thread, uint64_t stream, bool all_streams);

/* Reads the copy that has arrived, and says whether it holds a failure. */
bool outcomes_read(struct thread *thread, struct bad_info *bad);

/* The same for `count` values from the outcome's `first`. */
bool outcome_find_failure(const struct outcome *outcome, const int *values, int64_t first, int64_t count,
                          struct bad_info *bad);
