/* What the threads of a copied region were doing. The descriptions need the arena. */
#pragma once

#include "region/reader.h"

bool thread_is_in_call(const struct thread *thread);

/* Whether its outermost call had failed, and the report of that was still to be written. */
bool thread_was_reporting(const struct thread *thread);

/* The outermost first. */
void describe_calls_in_flight(struct call_record_list *calls, const struct region_reader *reader,
                              const struct thread *thread);

/* Each thread that has a call in flight, with those calls. */
void describe_threads(struct thread_in_flight_list *threads, const struct region_reader *reader);

/* The one that a report should be about: in a call that does more than wait, if any is. NULL if there is none. */
const struct thread *foremost_thread(const struct region *region);
